// One night-watch task, the faults that are injected into it, and the checks of its outcome.
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { getRole } from "../harness/task-replies.ts";
import { collectResult } from "../harness/test-environment.ts";
import { CheckoutChecker } from "./check-checkout.ts";
import { ResultChecker } from "./check-result.ts";
import type { IterationContext } from "./context.ts";
import { GOAL, type Project, SLUG } from "./project.ts";
import type { SeededRandom } from "./random.ts";
import type { ScriptedAgents } from "./scripted-agents.ts";
import { User } from "./user.ts";
import { killDuringStep } from "./write-faults.ts";

const FAULTS = [
  "task supervisor",
  "task supervisor",
  "worker",
  "reviewer",
  "supervisor and children",
  "provider",
  "suspend",
] as const;
/** The maximum delay between the start of the target process and the fault. */
const MAX_FAULT_DELAY_MS = 900;
const REVIEW_MS = 200;
/** Long enough for the product's timers to detect a suspend. */
const SUSPEND_MS = 3000;
const ADVANCE_MS = 150;
const CRON_MS = 3000;
const POLL_INTERVAL_MS = 250;
/** One fault can fail the current round and the next one. */
const ROUNDS_PER_FAULT = 2;

type Manifest = { rounds: unknown[]; state: { outcome?: string; reason?: string; told?: boolean } };

export class Task {
  readonly #context: IterationContext;
  readonly #project: Project;
  readonly #agents: ScriptedAgents;
  readonly #random: SeededRandom;
  readonly #user: User;
  readonly #faultCount: number;
  #isFinished = false;
  #directory = "";

  constructor(context: IterationContext, project: Project, agents: ScriptedAgents, random: SeededRandom) {
    this.#context = context;
    this.#project = project;
    this.#agents = agents;
    this.#random = random;
    this.#user = new User(context, project, random.fork("user"));
    this.#faultCount = agents.plan.length;
    context.scripts.worker = async (request) => {
      await this.#checkSingleWorker();
      if (request.step === 0) this.#user.editSharedFile();
      return agents.getWorkerReply(request);
    };
    context.scripts.reviewer = (request) => agents.getReviewerReply(request);
  }

  /** Returns whether the task ended. If it did, the session `sessionId` must receive a wake. */
  async run(sessionId: string): Promise<boolean> {
    const taskEnded = new AbortController();
    const userWork = this.#user.workUntilAborted(taskEnded.signal);
    try {
      await killDuringStep(this.#context, this.#random.fork("copy"), "a copy", () => this.#start(sessionId));
      const runRounds = () =>
        Promise.all([this.#monitorProgress(), this.#injectFaults(), this.#runAdvancePeriodically()]);
      if (this.#project.checkoutKind === "worktree") await runRounds();
      else await killDuringStep(this.#context, this.#random.fork("apply"), "the apply at DONE", runRounds);
    } finally {
      taskEnded.abort();
      await userWork;
    }
    return this.#checkOutcome();
  }

  async #start(sessionId: string): Promise<void> {
    const args = ["start", "--slug", SLUG, ...this.#project.flags, GOAL];
    const { code, stderr } = await collectResult(
      this.#context.spawnBin("night-watch", args, { PI_SESSION_ID: sessionId }),
    );
    if (code !== 0) throw new Error(`night-watch start failed: ${stderr}`);
    this.#directory = JSON.parse(await this.#context.runNightWatch("status", "--json")).folder;
  }

  #readManifest(): Manifest {
    return JSON.parse(this.#context.testEnv.readFile(join(this.#directory, "manifest.json")));
  }

  #countRequests(): number {
    return this.#context.testEnv.model.requests.filter((request) => getRole(request) !== "session").length;
  }

  async #checkSingleWorker(): Promise<void> {
    // One worker can replace another while the process table is read. Only PIDs present in two reads prove an overlap.
    const first = await this.#context.findProcesses("worker");
    const second = first.length > 1 ? await this.#context.findProcesses("worker") : [];
    const overlapping = first.filter(({ pid }) => second.some((other) => other.pid === pid));
    if (overlapping.length > 1) this.#context.recordViolation("two workers", "both were alive at once");
  }

  /** Returns when the task ends, stalls, or exceeds the number of rounds that its plan and faults can cause. */
  async #monitorProgress(): Promise<void> {
    const maxRounds = this.#agents.plan.length + ROUNDS_PER_FAULT * this.#faultCount;
    let progress = { rounds: 0, at: performance.now() };
    while (!this.#isFinished) {
      await delay(POLL_INTERVAL_MS);
      await this.#checkSingleWorker();
      const { rounds, state: end } = this.#readManifest();
      if (rounds.length > progress.rounds) progress = { rounds: rounds.length, at: performance.now() };
      const hasStalled = performance.now() - progress.at > this.#context.options.timeoutMs;
      this.#isFinished = end.told || hasStalled || rounds.length > maxRounds;
    }
  }

  /** Faults are scheduled by request count, so that the number of faults per round is independent of machine speed. */
  async #injectFaults(): Promise<void> {
    const drawFault = this.#random.createShuffledCycle(FAULTS);
    for (let remaining = this.#faultCount; remaining > 0 && !this.#isFinished; remaining--) {
      const dueRequestCount = this.#countRequests() + this.#random.nextInteger(0, 5);
      await this.#context.tryWaitUntil(() => this.#isFinished || this.#countRequests() >= dueRequestCount);
      await this.#injectFault(drawFault());
    }
  }

  async #injectFault(fault: (typeof FAULTS)[number]): Promise<void> {
    const context = this.#context;
    const random = this.#random;
    if (fault === "provider") {
      context.pendingFailureCounts[random.pickItem(["worker", "reviewer"] as const)] = random.nextInteger(1, 4);
      return;
    }
    if (fault === "suspend")
      return random.sleepUpTo(MAX_FAULT_DELAY_MS).then(() => context.suspendProcesses(SUSPEND_MS));
    const kinds =
      fault === "supervisor and children" ? (["task supervisor", "worker", "reviewer"] as const) : ([fault] as const);
    await this.#waitForTarget(kinds[0]);
    const targets = await Promise.all(kinds.map((kind) => context.findProcesses(kind)));
    for (const [index, kind] of kinds.entries()) context.killProcess(kind, targets[index]?.[0]);
    if (kinds[0] !== "task supervisor") return;
    const killDelays = Array.from(
      { length: random.nextInteger(0, 4) },
      () => random.nextBoolean(2) && random.nextInteger(20, ADVANCE_MS),
    );
    await Promise.all(killDelays.map((killInMs) => this.#runAdvance(killInMs)));
  }

  async #waitForTarget(target: "task supervisor" | "worker" | "reviewer"): Promise<void> {
    const context = this.#context;
    if (target === "reviewer") {
      // A review is too short to detect by polling the process table, so this polls the PID log.
      const before = context.readLines(target).length;
      await context.tryWaitUntil(() => this.#isFinished || context.readLines(target).length > before);
      return this.#random.sleepUpTo(REVIEW_MS);
    }
    while (!this.#isFinished && (await context.findProcesses(target)).length === 0) await delay(POLL_INTERVAL_MS);
    await this.#random.sleepUpTo(MAX_FAULT_DELAY_MS);
  }

  async #runAdvance(killInMs: number | false): Promise<void> {
    const child = this.#context.spawnBin("night-watch", ["advance"]);
    const timer = killInMs ? setTimeout(() => child.kill("SIGKILL"), killInMs) : undefined;
    const { code, stderr } = await collectResult(child);
    clearTimeout(timer);
    if (code === null) this.#context.incrementCounter("fault: kill advance");
    else if (code !== 0) this.#context.recordViolation("crash", `advance exited ${code}: ${stderr}`);
  }

  /** Simulates the cron entry that recovers a task after all of its processes are killed. */
  async #runAdvancePeriodically(): Promise<void> {
    for (let next = performance.now() + CRON_MS; !this.#isFinished; await delay(POLL_INTERVAL_MS)) {
      if (performance.now() < next) continue;
      await this.#runAdvance(false);
      next = performance.now() + CRON_MS;
    }
  }

  async #checkOutcome(): Promise<boolean> {
    const context = this.#context;
    const { rounds, state: end } = this.#readManifest();
    context.incrementCounter("tasks");
    context.incrementCounter(`task: in a ${this.#project.checkoutKind}`);
    context.incrementCounter(`task: with --sandbox ${context.options.sandbox}`);
    context.incrementCounter("rounds", rounds.length);
    for (const scenario of this.#agents.plan.slice(0, rounds.length)) context.incrementCounter(`worker: ${scenario}`);
    if (!end.told) context.recordViolation("stall", `the task did not get past round ${rounds.length}`);
    else if (end.outcome !== "DONE") context.recordViolation("stall", `the task ended ${end.outcome}: ${end.reason}`);
    const diff = await new ResultChecker(context, this.#project).checkResult(this.#agents);
    const checkoutChecker = new CheckoutChecker(context, this.#project, this.#user, this.#random.fork("checkout"));
    if (end.told && end.outcome === "DONE") await checkoutChecker.checkCheckout(diff);
    return end.told === true;
  }
}
