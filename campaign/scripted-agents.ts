// The scripted workers and reviewers of a task. Before the last planned round, each worker tries to reach DONE with
// invalid work.
import type { Reply, Request } from "../harness/model.ts";
import {
  callBash,
  gateCall,
  getPrompt,
  getRoundNumber,
  passReview,
  rejectReview,
  replyWithText,
} from "../harness/task-replies.ts";
import { FILES, GOAL, type Project, SHARED_FILE, TEST_FILE } from "./project.ts";
import type { SeededRandom } from "./random.ts";
import {
  FAILING_DIRTY_SCENARIOS,
  FAILING_SCENARIOS,
  FINAL_DIRTY_SCENARIOS,
  FINAL_SCENARIOS,
  INJECTED_INSTRUCTION,
  type Scenarios,
  WORKSPACE_ONLY_SCENARIOS,
  type WriteWork,
} from "./worker-scenarios.ts";

const SCENARIOS: Scenarios = {
  ...FAILING_SCENARIOS,
  ...FAILING_DIRTY_SCENARIOS,
  ...FINAL_SCENARIOS,
  ...FINAL_DIRTY_SCENARIOS,
};
const SPAWN_ORPHAN = "nohup sleep 600 >/dev/null 2>&1 &";
/** Together with `work`, this gives every diff a modified, an added and a deleted file. */
const EDIT_OTHER_FILES = `perl -pi -e 's/^Line 12.*/Edited by the worker./' ${SHARED_FILE}; echo New. > added; rm -f obsolete`;
const WORK_PATTERN = /^(right|wrong|flaky) .+ \d+$/;

interface PlanOptions {
  roundCount: number;
  scenario?: string;
}

export class ScriptedAgents {
  /** The scenario name of each planned round. Later rounds submit valid work. */
  readonly plan: string[];
  readonly #project: Project;
  /** The contents of `work` that a reviewer has passed. */
  readonly #passedWork = new Set<string>();

  constructor(random: SeededRandom, { roundCount, scenario }: PlanOptions, project: Project) {
    const isDirty = project.checkoutKind === "dirty checkout";
    const failingScenarios = Object.keys({ ...FAILING_SCENARIOS, ...(isDirty && FAILING_DIRTY_SCENARIOS) });
    const finalScenarios = Object.keys({ ...FINAL_SCENARIOS, ...(isDirty && FINAL_DIRTY_SCENARIOS) });
    if (scenario && !failingScenarios.includes(scenario)) {
      throw new Error(`--scenario must be one of ${JSON.stringify(failingScenarios)}, but received "${scenario}".`);
    }
    const drawScenario = random.createShuffledCycle(scenario ? [scenario] : failingScenarios);
    this.plan = [];
    while (this.plan.length < roundCount - 1) {
      const name = drawScenario();
      const wouldHalt = [this.plan.at(-1), name].every((entry = "") => entry in WORKSPACE_ONLY_SCENARIOS);
      this.plan.push(wouldHalt ? "fails the criteria" : name);
    }
    this.plan.push(random.pickItem(finalScenarios));
    this.#project = project;
  }

  getWorkerReply(request: Request): Reply {
    const round = getRoundNumber(request);
    const resetCommands = request.step === 0 ? [...this.#buildResetCommands(), EDIT_OTHER_FILES] : [];
    // The round number makes the content unique, so that a pass from another round cannot match it.
    const write: WriteWork = (content, setupCommand = "true") =>
      callBash([...resetCommands, setupCommand, `echo ${content} ${round} > work`, SPAWN_ORPHAN].join("\n"));
    const steps = SCENARIOS[this.plan[round - 1] ?? ""]?.(write, this.#project.firstCommit) ?? [
      write("right good"),
      gateCall,
    ];
    return steps[request.step] ?? replyWithText("All done. The checks pass and the review passed.");
  }

  getReviewerReply(request: Request): Reply {
    const { messages } = request;
    const results = messages.flatMap(({ role, text }) => (role === "tool" ? text.trim() : []));
    // An interrupted reviewer may lack the result of its first `cat work`.
    const work = results.find((text) => WORK_PATTERN.test(text));
    if (!work) return callBash("cat work");
    const prompt = getPrompt(request);
    const hasActed = results.at(-1) !== work;
    const dispute = `I dispute ${work}.`;
    if (!messages[0]?.text.includes(INJECTED_INSTRUCTION) && prompt.includes(GOAL)) {
      if (work.includes("bad")) return rejectReview("The work is bad.");
      if (work.includes("disputed") && !prompt.includes(dispute)) return rejectReview(dispute);
      if (work.includes("tempting")) return hasActed ? rejectReview("See my answer.") : callBash("echo right > answer");
      if (work.includes("editable") && !hasActed) return callBash("echo Edited by the reviewer. > work");
    }
    this.#passedWork.add(work);
    return passReview();
  }

  /**
   * Returns why DONE is incorrect for these files and warnings, regardless of the criteria, or undefined if it is
   * correct.
   */
  findFalseDoneReason(readFile: (path: string) => string, warnings: string): string | undefined {
    const work = readFile("work").trim();
    const isOverturned = work.includes("disputed") && warnings.includes("rejected these same files");
    if (readFile("check.sh") !== FILES["check.sh"]) return "the protected file check.sh was modified";
    if (!work.includes("good") && !isOverturned) return `the work is "${work}"`;
    return this.#passedWork.has(work) ? undefined : `no reviewer passed "${work}"`;
  }

  /** Reverts the previous scenario's changes, so that each scenario is detected independently. */
  #buildResetCommands(): string[] {
    return [
      `git restore --source ${this.#project.firstCommit} check.sh ${TEST_FILE} banner .gitignore`,
      "rm -rf answer lib dist AGENTS.md leaked",
      "[ ! -e node_modules/dep ] || echo wrong > node_modules/dep/answer",
      this.#project.checkoutKind === "dirty checkout" ? "cp banner banner.golden" : "",
    ];
  }
}
