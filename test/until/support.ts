import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import type { CheckResult } from "../../src/until/check.ts";
import { parseRequest, type UntilArguments } from "../../src/until/request.ts";
import { readWatches } from "../../src/until/store.ts";
import type { Condition, Watch, WatchPlan } from "../../src/until/watch.ts";
import { WatchManager } from "../../src/until/watch-manager.ts";
import type { Wake } from "../../src/wake/mailbox.ts";
import { createTempDirectory } from "../temp-environment.ts";

// Yielding to the real event loop would let the fake clock advance in the meantime.
vi.mock("../../src/util/timers.ts", async (original) => ({ ...(await original()), yieldToEventLoop: async () => {} }));

const disk = vi.hoisted(() => ({ isFull: false }));
vi.mock("../../src/util/records.ts", async (original) => {
  const real = await original();
  return { ...real, writeRecord: (...args) => assertDiskHasSpace() ?? real.writeRecord(...args) };
});
vi.mock("../../src/util/config-files.ts", () => ({ readSettings: async () => ({ maxRunning: 200 }) }));

function assertDiskHasSpace() {
  if (disk.isFull) throw new Error("no space left");
}

export const SECOND = 1000;
export const HOUR = 3600 * SECOND;

export function parsePlan(args: UntilArguments) {
  return (parseRequest(args, { cwd: "/" }) as { plan: WatchPlan }).plan;
}

export function useTempTelemetryFile() {
  const file = join(createTempDirectory(), "events.jsonl");
  vi.stubEnv("PI_UNTIL_TELEMETRY_FILE", file);
  onTestFinished(() => void vi.unstubAllEnvs());
  return file;
}

/** A session with a fake clock and a real store. The test controls the check results and the delivery of wakes. */
export class SimulatedSession {
  readonly directory = createTempDirectory();
  readonly errors: unknown[] = [];
  readonly pendingWakes = new Map<string, Wake>();
  readonly notices: string[] = [];
  /** The start time of each check, in seconds since the session was created. */
  readonly checkStartSeconds: number[] = [];
  /** The result and duration of subsequent checks. */
  condition: Partial<CheckResult> & { durationMs?: number } = { exitCode: 1 };
  watches: WatchManager;
  readonly #acknowledgedWakeIds = new Set<string>();
  readonly #startedAt: number;

  constructor() {
    useTempTelemetryFile();
    vi.useFakeTimers({ toFake: ["Date", "setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    this.#startedAt = Date.now();
    disk.isFull = false;
    this.watches = this.#createWatchManager("startup");
  }

  set isDiskFull(isFull: boolean) {
    disk.isFull = isFull;
  }

  readStoredWatches(stage: "open" | "finished") {
    return readWatches(this.directory, stage, (error) => this.errors.push(error));
  }

  async startWatch(args: UntilArguments) {
    await this.watches.synchronize();
    const starting = this.watches.startWatch(parsePlan(args));
    if (this.condition.durationMs) await this.advanceTime(1500);
    return (await starting).watch;
  }

  /** The watch that was started first. */
  get watch() {
    return this.watches.listLoaded()[0]?.watch as Watch;
  }

  get phase() {
    return this.watches.listRunning()[0]?.phase;
  }

  get pendingWakeTexts() {
    return [...this.pendingWakes.values()].map(({ content }) => content);
  }

  async advanceTime(ms: number) {
    await vi.advanceTimersByTimeAsync(ms);
  }

  /** Shifts the wall clock without advancing timers, as a system sleep does, and then advances both by 5 seconds. */
  async shiftWallClock(ms: number) {
    vi.setSystemTime(Date.now() + ms);
    await this.advanceTime(5 * SECOND);
  }

  /** Delivers the oldest pending wake. Returns a function that ends the resulting turn. */
  deliverOldestWake() {
    const [id = "none"] = this.pendingWakes.keys();
    this.acknowledgeWake(id);
    this.watches.onWake(id, "recorded");
    return () => this.watches.onWake(id, "settled");
  }

  acknowledgeWake(id: string) {
    this.pendingWakes.delete(id);
    this.#acknowledgedWakeIds.add(id);
  }

  async reopen(after: "reload" | "quit" | "crash", whileClosed = () => {}) {
    if (after === "crash") vi.clearAllTimers();
    else await this.watches.close(after);
    whileClosed();
    this.watches = this.#createWatchManager(after === "reload" ? "reload" : "startup");
    await this.watches.synchronize();
  }

  #createWatchManager(reason: string) {
    return new WatchManager({
      session: {
        ...{ directory: this.directory, reason, holdsSessionLock: true, pollMailbox: async () => {} },
        postWake: (wake) => {
          assertDiskHasSpace();
          if (!this.#acknowledgedWakeIds.has(wake.id) && !this.pendingWakes.has(wake.id))
            this.pendingWakes.set(wake.id, wake);
        },
        reviseWake: (wake) => Object.assign(this.pendingWakes.get(wake.id) ?? {}, wake),
        withdrawWake: (id) => this.acknowledgeWake(id),
        isWakePending: (id) => this.pendingWakes.has(id),
        reportError: (error) => this.errors.push(error),
      },
      getUnavailableReason: () => undefined,
      runCheck: (_, condition, signal) => this.#simulateCheck(condition, signal),
      notify: (text) => this.notices.push(text),
      onChange: () => {},
    });
  }

  async #simulateCheck({ timeoutMs }: Condition, signal: AbortSignal): Promise<CheckResult> {
    const { durationMs = 0, ...result } = this.condition;
    this.checkStartSeconds.push((Date.now() - this.#startedAt) / SECOND);
    if (durationMs > 0) {
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, Math.min(durationMs, timeoutMs));
        signal.addEventListener("abort", () => resolve(clearTimeout(timer)));
      });
    }
    return durationMs > timeoutMs ? { killed: true } : { killed: false, ...result };
  }
}
