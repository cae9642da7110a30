// A user who keeps working in the checkout while a task runs.
import type { IterationContext } from "./context.ts";
import { type Project, SHARED_FILE, USER_DIRECTORY } from "./project.ts";
import type { SeededRandom } from "./random.ts";

const JOURNAL = `${USER_DIRECTORY}/journal`;
/**
 * Each function returns a shell script for the action with the number `n`. The scripts are limited to `USER_DIRECTORY`
 * and ignored files, so their result does not depend on when the task's work is applied.
 */
const ACTIONS = {
  edit: (n) => `echo ${n} >> ${JOURNAL}`,
  "create a file": (n) => `echo ${n} > ${USER_DIRECTORY}/file-${n}`,
  "write an ignored file": (n) => `echo ${n} >> local.db`,
  stage: (n) => `echo ${n} >> ${JOURNAL}; git add ${USER_DIRECTORY}`,
  commit: (n) => `echo ${n} >> ${JOURNAL}; git add ${USER_DIRECTORY}; git commit -qm ${n} -- ${USER_DIRECTORY}`,
  stash: (n) => `echo ${n} >> ${JOURNAL}; git stash push -qu -m ${n} -- ${USER_DIRECTORY}`,
  "create a branch and a tag": (n) => `git branch branch-${n}; git tag tag-${n}`,
  "collect garbage": () => "git gc --quiet --prune=now",
} satisfies Record<string, (n: number) => string>;
type ActionName = keyof typeof ACTIONS;

/** With fixed dates, a commit has the same ID in the checkout and in the control copy. */
const SCRIPT_PREFIX = "set -e; export GIT_AUTHOR_DATE=2027-01-01T00:00:00Z GIT_COMMITTER_DATE=2027-01-01T00:00:00Z";
/** The copy takes about a second, so the user acts more often until the first worker starts. */
const MAX_DELAY_MS = { duringCopy: 50, duringRounds: 3000 };

export class User {
  readonly #context: IterationContext;
  readonly #project: Project;
  readonly #random: SeededRandom;
  readonly #drawAction: () => ActionName;
  #actionCount = 0;
  #sharedEditCount = 0;

  constructor(context: IterationContext, project: Project, random: SeededRandom) {
    this.#context = context;
    this.#project = project;
    this.#random = random;
    this.#drawAction = random.createShuffledCycle(Object.keys(ACTIONS) as ActionName[]);
  }

  async workUntilAborted(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const name = this.#drawAction();
      await this.#runInBothDirectories(ACTIONS[name](++this.#actionCount));
      this.#context.incrementCounter(`user: ${name}`);
      const hasWorkerStarted = this.#context.readLines("worker").length > 0;
      await this.#random.sleepUpTo(hasWorkerStarted ? MAX_DELAY_MS.duringRounds : MAX_DELAY_MS.duringCopy);
    }
  }

  /** Replaces the first line of the file whose last line the worker edits. No apply or undo may be running. */
  editSharedFile(): void {
    const { testEnv } = this.#context;
    const line = `Edit ${++this.#sharedEditCount} by the user.`;
    for (const directory of [testEnv.repo, this.#project.controlDirectory]) {
      const path = `${directory}/${SHARED_FILE}`;
      testEnv.writeFile(path, testEnv.readFile(path).replace(/.*/, line));
    }
    this.#context.incrementCounter("user: edit a file that the worker edits");
  }

  async #runInBothDirectories(script: string): Promise<void> {
    const { testEnv } = this.#context;
    for (const cwd of [testEnv.repo, this.#project.controlDirectory]) {
      const { code, stderr } = await testEnv.run("sh", ["-c", `${SCRIPT_PREFIX}; ${script}`], { cwd });
      if (code !== 0) this.#context.recordViolation("changed checkout", `"${script}" failed in ${cwd}: ${stderr}`);
    }
  }
}
