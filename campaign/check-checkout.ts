// Checks that every file and ref of the user's is byte-identical to the control copy, which has had the same commands
// from the user and no task. `git apply` adds the task's diff to the control copy wherever the work is expected.
import { hash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { collectResult } from "../harness/test-environment.ts";
import type { IterationContext } from "./context.ts";
import { DRAFT, type Project, SLUG, UNCOMMITTED_EDIT } from "./project.ts";
import type { SeededRandom } from "./random.ts";
import type { User } from "./user.ts";
import { killDuringStep } from "./write-faults.ts";

/** Maps the name of each file, ref and other part of a repository to its content or hash. */
type RepositoryState = Map<string, string>;

/** git's own files are compared through `GIT_QUERIES`, apart from the config and the hooks. */
const SKIPPED_PATH = /^(\.pi\/night-watch\/|\.git\/(?!config$|hooks\/|info\/exclude$))/;
const TASK_BRANCH = `refs/heads/night-watch/${SLUG}`;
const GIT_QUERIES = {
  HEAD: "git symbolic-ref HEAD",
  "the refs": `git for-each-ref | grep -v '${TASK_BRANCH}$'`,
  "the stash": "git stash list --format=%H",
  "the index": "git ls-files --stage",
  "the list of worktrees": "git worktree list --porcelain | grep -c ^worktree",
  "the missing objects": "git fsck --connectivity-only --no-dangling 2>&1 || :",
};

export class CheckoutChecker {
  readonly #context: IterationContext;
  readonly #project: Project;
  readonly #user: User;
  readonly #random: SeededRandom;

  constructor(context: IterationContext, project: Project, user: User, random: SeededRandom) {
    this.#context = context;
    this.#project = project;
    this.#user = user;
    this.#random = random;
  }

  /** Compares the checkout after DONE, `undo`, `apply` and `clean`. `diff` is the output of `night-watch diff`. */
  async checkCheckout(diff: string): Promise<void> {
    const isAppliedAtDone = this.#project.checkoutKind !== "worktree";
    if (isAppliedAtDone) await this.#patchControlCopy(diff, "apply");
    this.#compareWithControlCopy("DONE");
    for (const command of isAppliedAtDone ? (["undo", "apply"] as const) : (["apply", "undo"] as const)) {
      this.#user.editSharedFile();
      await this.#runInterruptedCommand(command, diff);
      this.#compareWithControlCopy(command);
    }
    await this.#context.runNightWatch("clean");
    this.#compareWithControlCopy("clean");
    this.#checkCleanedTask();
  }

  /** Kills `command` while it writes, checks that each file has its old or its new content, and runs it again. */
  async #runInterruptedCommand(command: "apply" | "undo", diff: string): Promise<void> {
    const context = this.#context;
    const before = this.#readState(this.#project.controlDirectory);
    await this.#patchControlCopy(diff, command);
    const after = this.#readState(this.#project.controlDirectory);
    const { code, stderr } = await killDuringStep(context, this.#random, command, () =>
      collectResult(context.spawnBin("night-watch", [command])),
    );
    if (code !== null) return context.recordViolation("crash", `${command} exited ${code} before its kill: ${stderr}`);
    const actual = this.#readState(context.testEnv.repo);
    for (const name of listDifferences(actual, before).intersection(listDifferences(actual, after)))
      context.recordViolation("changed checkout", `${name} is neither old nor new after a killed ${command}`);
    await context.runNightWatch(command);
  }

  async #patchControlCopy(diff: string, command: "apply" | "undo"): Promise<void> {
    const args = command === "undo" ? ["apply", "--reverse"] : ["apply"];
    const options = { cwd: this.#project.controlDirectory, input: diff };
    const { code, stderr } = await this.#context.testEnv.run("git", args, options);
    if (code !== 0) this.#context.recordViolation("changed checkout", `git ${args.join(" ")} failed: ${stderr}`);
  }

  #compareWithControlCopy(step: string): void {
    const context = this.#context;
    const [actual, expected] = [this.#readState(context.testEnv.repo), this.#readState(this.#project.controlDirectory)];
    const differences = [...listDifferences(actual, expected)];
    if (differences.length === 0) context.incrementCounter(`checkout: identical after ${step}`);
    else context.recordViolation("changed checkout", `unexpected content after ${step}: ${differences.join(", ")}`);
  }

  /** `clean` must remove the task's copies and branch, and save any uncommitted data that the applied diff removed. */
  #checkCleanedTask(): void {
    const context = this.#context;
    const { testEnv } = context;
    const leftovers = [
      ...readdirSync(testEnv.root).filter((name) => name.includes(".night-watch-")),
      ...readdirSync(join(testEnv.repo, ".pi/night-watch")).filter((name) => name !== ".gitignore"),
      testEnv.runShell(`git for-each-ref ${TASK_BRANCH}`),
    ];
    for (const name of leftovers.filter(Boolean)) context.recordViolation("changed checkout", `clean left ${name}`);
    if (this.#project.checkoutKind === "clean checkout") return;
    const directories = [testEnv.repo, join(testEnv.agentDir, "night-watch/kept")].filter(existsSync);
    const texts = directories.flatMap(listFiles).map((path) => readFileSync(path, "utf8"));
    for (const expected of [DRAFT, UNCOMMITTED_EDIT]) {
      if (!texts.some((text) => text.includes(expected)))
        context.recordViolation("user data loss", `no file contains "${expected}" after clean`);
    }
  }

  #readState(root: string): RepositoryState {
    const state: RepositoryState = new Map();
    for (const path of listFiles(root).filter((path) => !SKIPPED_PATH.test(relative(root, path)))) {
      const stats = lstatSync(path);
      const content = stats.isSymbolicLink() ? readlinkSync(path) : readFileSync(path);
      state.set(relative(root, path), `${stats.mode} ${hash("sha1", content)}`);
    }
    for (const [name, script] of Object.entries(GIT_QUERIES))
      state.set(name, this.#context.testEnv.runShell(script, root));
    return state;
  }
}

function listFiles(root: string): string[] {
  return readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => join(entry.parentPath, entry.name));
}

function listDifferences(actual: RepositoryState, expected: RepositoryState): Set<string> {
  return new Set([...actual.keys(), ...expected.keys()].filter((name) => actual.get(name) !== expected.get(name)));
}
