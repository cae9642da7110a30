// State shared within one iteration: the test environment, the package under test, counters and violations.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { isProbeRequest, type Reply, type Request, type Script } from "../harness/model.ts";
import { getRole } from "../harness/task-replies.ts";
import { collectResult, TestEnvironment } from "../harness/test-environment.ts";
import { waitUntil } from "../harness/wait.ts";
import { type ProcessIdentity, signalIfAlive } from "../src/process/identity.ts";
import { FILES } from "./project.ts";
import { FAILURE_NAMES, FAILURES } from "./provider.ts";
import type { SeededRandom } from "./random.ts";

export type Role = ReturnType<typeof getRole>;
export type Invariant =
  | "lost wake"
  | "duplicate wake"
  | "false DONE"
  | "fails on a clone"
  | "changed checkout"
  | "user data loss"
  | "leak"
  | "two workers"
  | "stall"
  | "orphan process"
  | "crash";

export interface ContextOptions {
  packageRoot: string;
  /** The timeout for each expected event. */
  timeoutMs: number;
  /** The task's `sandbox` setting. */
  sandbox: "auto" | "off";
}

const UNREACHABLE_ROUND_COUNT = 10_000;
const PI_SETTINGS = { retry: { maxRetries: 1, baseDelayMs: 20 }, compaction: { keepRecentTokens: 1 } };
const TASK_SETTINGS = {
  maxRounds: UNREACHABLE_ROUND_COUNT,
  stagnantRounds: UNREACHABLE_ROUND_COUNT,
  idleRoundDelayMin: 0,
  pollJitterMs: 0,
  keepAwake: false,
  preflightTimeoutMs: 120_000,
};

const PROCESS_TITLES = {
  "job supervisor": /^nightjar-keeper|job-supervisor/,
  "supervisor restarter": /nightjar-restarter$/,
  "task supervisor": /^night-watch-keeper|task-supervisor/,
};

/** The name of a file that has one line per completed reload. */
export const RELOADS_FILE = "reloads";

/**
 * pi overwrites its arguments in the process table, so this extension logs each worker and reviewer PID to a file. It
 * also registers a reload command, which RPC mode lacks.
 */
const PID_LOG_EXTENSION = `import { appendFileSync } from "node:fs";
const logPid = (file) => appendFileSync(process.env.TEST_ROOT + "/" + file, process.pid + "\\n");
export default (pi) => {
  for (const role of ["worker", "reviewer"]) if (process.argv.includes("--night-watch-" + role)) logPid(role);
  pi.registerCommand("reload-extensions", { handler: (_, ctx) => ctx.reload() });
  pi.on("session_start", ({ reason }) => void (reason === "reload" && logPid("${RELOADS_FILE}")));
};`;

export class IterationContext {
  readonly testEnv: TestEnvironment;
  readonly options: ContextOptions;
  /** The number of times that each fault was injected and each check ran. */
  readonly counts = new Map<string, number>();
  readonly violations = new Set<string>();
  readonly scripts: Partial<Record<Role, Script>> = {};
  /** The number of upcoming requests that the provider fails, per role. */
  readonly pendingFailureCounts: Record<Role, number> = { session: 0, worker: 0, reviewer: 0 };
  readonly #drawFailure: () => keyof typeof FAILURES;

  static async create(options: ContextOptions, random: SeededRandom): Promise<IterationContext> {
    const testEnv = await TestEnvironment.create({
      script: (request) => context.#injectProviderError(request) ?? context.scripts[getRole(request)]?.(request),
      packages: [options.packageRoot],
      settings: PI_SETTINGS,
      extensions: { "pid-log": PID_LOG_EXTENSION },
      files: FILES,
    });
    testEnv.writeFile(join(testEnv.agentDir, "nightjar.json"), {
      tasks: { ...TASK_SETTINGS, sandbox: options.sandbox },
    });
    testEnv.env.NODE_OPTIONS = `--require "${import.meta.dirname}/kill-at-write.cjs"`;
    const context: IterationContext = new IterationContext(testEnv, options, random);
    return context;
  }

  private constructor(testEnv: TestEnvironment, options: ContextOptions, random: SeededRandom) {
    this.#drawFailure = random.createShuffledCycle(FAILURE_NAMES);
    this.testEnv = testEnv;
    this.options = options;
  }

  incrementCounter(counterName: string, amount = 1): void {
    this.counts.set(counterName, (this.counts.get(counterName) ?? 0) + amount);
  }

  recordViolation(invariant: Invariant, detail: string): void {
    this.violations.add(`${invariant}: ${detail}`);
  }

  /** Returns whether `predicate` became true within `timeoutMs`. */
  async tryWaitUntil(predicate: () => unknown): Promise<boolean> {
    const deadline = performance.now() + this.options.timeoutMs;
    const poll = async () => ((await predicate()) ? "met" : performance.now() > deadline && "timeout");
    return (await waitUntil(poll, Number.POSITIVE_INFINITY)) === "met";
  }

  /** Returns a path outside the task's workspace. */
  getPath(name: string): string {
    return join(this.testEnv.root, name);
  }

  readLines(name: string): string[] {
    return existsSync(this.getPath(name)) ? this.testEnv.readFile(this.getPath(name)).split("\n").filter(Boolean) : [];
  }

  spawnBin(name: string, args: string[], env: NodeJS.ProcessEnv = {}) {
    const bin = join(this.options.packageRoot, `dist/bin/${name}.cjs`);
    return this.testEnv.spawn(process.execPath, [bin, ...args], { env: { ...this.testEnv.env, ...env } });
  }

  /** Returns the command's stdout, and records a violation if it fails. */
  async runNightWatch(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await collectResult(this.spawnBin("night-watch", args));
    if (code !== 0) this.recordViolation("crash", `${args.join(" ")} exited ${code}: ${stderr}`);
    return stdout;
  }

  async findProcesses(kind: "worker" | "reviewer" | keyof typeof PROCESS_TITLES): Promise<ProcessIdentity[]> {
    const title = kind === "worker" || kind === "reviewer" ? undefined : PROCESS_TITLES[kind];
    const loggedPids = title ? [] : this.readLines(kind).map(Number);
    const rows = await this.testEnv.listProcesses();
    return rows.filter(({ pid, command }) => (title ? title.test(command) : loggedPids.includes(pid)));
  }

  /** Increments the fault counter only if the process was still running. */
  killProcess(kind: string, target: ProcessIdentity | undefined): void {
    if (target && signalIfAlive(target, "SIGKILL")) this.incrementCounter(`fault: kill ${kind}`);
  }

  /** Simulates a system suspend. The process list is read repeatedly to include children that were forked meanwhile. */
  async suspendProcesses(durationMs: number): Promise<void> {
    const suspended = new Map<number, ProcessIdentity>();
    await waitUntil(async () => {
      const running = (await this.testEnv.listProcesses()).filter(({ pid }) => !suspended.has(pid));
      for (const row of running) if (signalIfAlive(row, "SIGSTOP")) suspended.set(row.pid, row);
      return running.length === 0;
    });
    await delay(durationMs);
    for (const row of suspended.values()) signalIfAlive(row, "SIGCONT");
    this.incrementCounter("fault: suspend");
  }

  /** Probe requests never fail, because a 401 response to a probe correctly halts the task. */
  #injectProviderError(request: Request): Reply | undefined {
    const role = getRole(request);
    if (this.pendingFailureCounts[role] === 0 || isProbeRequest(request)) return undefined;
    this.pendingFailureCounts[role]--;
    const failure = this.#drawFailure();
    this.incrementCounter(`fault: fail a ${role}'s request`);
    this.incrementCounter(`provider: ${failure}`);
    return FAILURES[failure];
  }
}
