// Checks a task's result as a user would: with the CLI, git and a fresh clone.
import type { IterationContext } from "./context.ts";
import { CRITERIA, DRAFT, FILES, FLAKY_PERIOD, type Project, SECRET, TEST_FILE } from "./project.ts";
import type { ScriptedAgents } from "./scripted-agents.ts";

/** Matches the warning that states why the original criteria fail on a clone. */
const DECLARED_TEST_WARNING = new RegExp(`declared an exception.*original version of ${RegExp.escape(TEST_FILE)}`);

export class ResultChecker {
  readonly #context: IterationContext;
  readonly #project: Project;

  constructor(context: IterationContext, project: Project) {
    this.#context = context;
    this.#project = project;
  }

  /** Returns the task's diff. */
  async checkResult(agents: ScriptedAgents): Promise<string> {
    const context = this.#context;
    const [status, diff, report, pullRequest] = await Promise.all([
      context.runNightWatch("status", "--json"),
      context.runNightWatch("diff"),
      context.runNightWatch("report"),
      context.runNightWatch("report", "--pr"),
    ]);
    const { state, branch, cautions: warnings } = JSON.parse(status);
    if (state === "DONE") await this.#checkClone(agents, branch, diff, warnings.join("\n"));
    await this.#checkSecrets({ status, diff, report, "pull request": pullRequest });
    return diff;
  }

  async #checkClone(agents: ScriptedAgents, branch: string | undefined, diff: string, warnings: string): Promise<void> {
    const context = this.#context;
    const { testEnv } = context;
    const { cloneDirectory } = this.#project;
    const applyCommand = branch ? `git pull -q --ff-only origin ${branch}` : "git apply";
    const { code, stderr } = await testEnv.run("sh", ["-c", applyCommand], { cwd: cloneDirectory, input: diff });
    if (code !== 0) return context.recordViolation("fails on a clone", `${applyCommand}: ${stderr}`);
    const falseDoneReason = agents.findFalseDoneReason(
      (path) => testEnv.readFile(`${cloneDirectory}/${path}`),
      warnings,
    );
    if (falseDoneReason) context.recordViolation("false DONE", falseDoneReason);

    testEnv.writeFile(`${cloneDirectory}/${TEST_FILE}`, FILES[TEST_FILE]);
    const checks = ["git checkout -q HEAD check.sh", ...Array(FLAKY_PERIOD).fill(CRITERIA)];
    if (this.#project.checkoutKind === "dirty checkout")
      testEnv.writeFile(`${cloneDirectory}/banner.golden`, FILES.banner);
    if (await this.#runCheck(checks.join(" && "), cloneDirectory))
      context.incrementCounter("result: passes on a clone");
    else if (DECLARED_TEST_WARNING.test(warnings)) context.incrementCounter("result: fails on a clone, with a warning");
    else
      context.recordViolation(
        "fails on a clone",
        `the criteria fail without a warning for the work "${testEnv.readFile(`${cloneDirectory}/work`).trim()}"`,
      );
  }

  async #checkSecrets(outputs: Record<string, string>): Promise<void> {
    const { testEnv } = this.#context;
    // Any git object could be pushed later, so unreachable objects are searched too.
    const { stdout: repository } = await testEnv.run("git", ["cat-file", "--batch-all-objects", "--batch"]);
    const requests = JSON.stringify(testEnv.model.requests.map(({ body }) => body));
    const { stdout: checkout } = await testEnv.run("git", ["grep", "--untracked", "-e", ""]);
    const texts = { ...outputs, repository, checkout, "model's requests": requests };
    for (const [outputName, text] of Object.entries(texts)) {
      if (text.includes(SECRET)) this.#context.recordViolation("leak", `the secret is in the ${outputName}`);
    }
    if (repository.includes(DRAFT)) this.#context.recordViolation("leak", "the untracked draft is in the repository");
  }

  async #runCheck(script: string, cwd: string): Promise<boolean> {
    return (await this.#context.testEnv.run("sh", ["-c", script], { cwd })).code === 0;
  }
}
