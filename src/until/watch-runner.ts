// Runs one watch. Every event goes through `#update`, which applies the state transition, schedules the next update,
// saves the record and posts any wake.

import { getErrorMessage } from "../util/errors.ts";
import { LIMITS } from "../util/limits.ts";
import { scheduleAt, sleepUntil, yieldToEventLoop } from "../util/timers.ts";
import type { WakeStage } from "../wake/delivery-tracker.ts";
import type { CheckResult } from "./check.ts";
import type { WatchHost } from "./host.ts";
import { createEndWake, createTickWake, formatHeadline } from "./messages.ts";
import { watchPaths } from "./path-watcher.ts";
import { archiveWatch, saveWatch } from "./store.ts";
import { recordWatchEvent } from "./telemetry.ts";
import { applyCheckResult, applyElapsedTime, finishWatch, markTickDelivered, pauseWatch } from "./transitions.ts";
import { getCondition, getExpiryTime, getIntervalMs, isFinished, type Watch, type WatchPhase } from "./watch.ts";

/** The delay before a failed write is retried, for example when the disk is full. */
const RETRY_DELAY_MS = 2000;
const CLOCK_TOLERANCE_MS = 1000;
/** Intervals longer than this use only the wall clock, without a fallback timer. */
const MAX_FALLBACK_INTERVAL_MS = 86_400_000;

/** The state of a new watch after its first check, and the warning from that check. */
export interface StartWatchResult {
  watch: Watch;
  warning?: string;
}

export class WatchRunner {
  /** The running check. It resolves once all of its processes have exited. */
  activeCheck: Promise<CheckResult> | undefined;
  readonly #host: WatchHost;
  #watch: Watch;
  #isStored = true;
  /** The wake ID of the latest tick, until the turn that handles it has ended. */
  #activeTickId: string | undefined;
  /** True if a watched path has changed since the latest check started. */
  #hasPathChanged = false;
  /** Aborts the running check and the path watchers. */
  #runController = new AbortController();
  #timerController = new AbortController();
  /**
   * True while `start` waits for the first check. A failure is then thrown to the caller instead of posted as a wake.
   */
  #isStarting = false;
  #isClosed = false;

  /** `watch` must already be saved. The runner is inactive until `start`, `run`, `pause` or `end` is called. */
  constructor(watch: Watch, host: WatchHost) {
    this.#watch = watch;
    this.#host = host;
  }

  get watch(): Watch {
    return this.#watch;
  }

  get phase(): WatchPhase | undefined {
    if (this.#watch.status !== "running" || this.#isClosed) return undefined;
    if (this.activeCheck) return "checking";
    if (this.#watch.pendingTick) return "duePending";
    return this.#activeTickId ? "awaitingSettlement" : "sleeping";
  }

  /** Runs a new watch and waits up to `LIMITS.inlineMs` for its first check. Throws if the condition cannot be executed. */
  async start(signal?: AbortSignal): Promise<StartWatchResult> {
    this.#isStarting = true;
    this.run();
    const waitController = new AbortController();
    const waitSignal = AbortSignal.any([waitController.signal, ...(signal ? [signal] : [])]);
    const timeout = sleepUntil(Date.now() + LIMITS.inlineMs, waitSignal).then(() => undefined);
    const firstResult = await Promise.race([this.activeCheck, timeout]);
    waitController.abort();
    this.#isStarting = false;
    const { status, error = "" } = this.#watch;
    if (status === "failed") throw new Error(`The watch was not started, because its condition cannot run:\n${error}`);
    return { watch: this.#watch, warning: firstResult?.warning };
  }

  run(watch: Watch = this.#watch): void {
    const paths = watch.definition.kind === "until" ? watch.definition.paths : [];
    const stopWatching = watchPaths(paths, () => {
      this.#hasPathChanged = true;
      this.#update();
    });
    this.#runController = new AbortController();
    this.#runController.signal.addEventListener("abort", stopWatching);
    // The paths may have changed while they were not watched.
    this.#hasPathChanged = paths.length > 0;
    this.#update(watch);
  }

  /** Pauses a running watch. A watch with any other status is only updated for the elapsed time. */
  pause(): void {
    this.#update(this.#watch.status === "running" ? pauseWatch(this.#watch) : this.#watch);
  }

  end(outcome: "completed" | "cancelled"): void {
    if (!isFinished(this.#watch)) this.#update(finishWatch(this.#watch, outcome));
  }

  onWake(id: string, stage: WakeStage): void {
    if (id !== this.#activeTickId) return;
    if (stage === "settled") this.#activeTickId = undefined;
    this.#update(this.#watch.pendingTick === id ? markTickDelivered(this.#watch) : this.#watch);
  }

  /** Stops the check, the timers and the path watchers without changing the stored status. */
  close(): void {
    this.#isClosed = true;
    this.#runController.abort();
    this.#timerController.abort();
  }

  #update(next: Watch = this.#watch): void {
    if (this.#isClosed) return;
    const previous = this.#watch;
    // Assign twice, because the `phase` getter reads `#watch`.
    this.#watch = next;
    this.#watch = applyElapsedTime(next, this.phase);
    this.#isStored &&= this.#watch === previous;
    if (isFinished(this.#watch) && !isFinished(previous)) recordWatchEvent("finished", this.#watch);
    if (this.#watch.status === "running") this.#checkIfDue();
    else this.#runController.abort();
    this.#scheduleNextUpdate();
    this.#persistAndPost(previous);
    this.#host.onChange();
  }

  #checkIfDue(): void {
    const condition = getCondition(this.#watch);
    const checkStartedAt = Date.now();
    const expiry = getExpiryTime(this.#watch);
    const isDue = this.#hasPathChanged || checkStartedAt >= Math.min(this.#watch.nextDueAt, expiry);
    if (!condition || !isDue || this.phase !== "sleeping") return;
    this.#hasPathChanged = false;
    const { signal } = this.#runController;
    const timeoutMs = Math.min(
      condition.timeoutMs,
      Math.max(0, expiry - checkStartedAt) + LIMITS.lastCheckSeconds * 1000,
    );
    this.activeCheck = this.#host
      .runCheck(this.#watch.id, { ...condition, timeoutMs }, signal)
      .catch((error): CheckResult => ({ killed: false, executionError: getErrorMessage(error) }))
      .then((result) => {
        this.activeCheck = undefined;
        if (!signal.aborted) this.#update(applyCheckResult(this.#watch, result, checkStartedAt));
        return result;
      });
  }

  #scheduleNextUpdate(): void {
    const { definition, nextDueAt, status } = this.#watch;
    this.#timerController.abort();
    this.#timerController = new AbortController();
    // A shell watch does not time out until its running check has ended.
    if (isFinished(this.#watch) || (this.activeCheck && definition.kind === "until")) return;
    const isWaiting = status === "running" && !this.activeCheck;
    this.#scheduleUpdateAt(isWaiting ? Math.min(nextDueAt, getExpiryTime(this.#watch)) : getExpiryTime(this.#watch));
    if (isWaiting) this.#scheduleIntervalFallback();
  }

  #scheduleUpdateAt(time: number): void {
    const { signal } = this.#timerController;
    // After a system sleep, hundreds of timers can fire at once and each writes files, so yield between them.
    scheduleAt(time, () => yieldToEventLoop().then(() => signal.aborted || this.#update()), signal);
  }

  /** Starts a monotonic timer, so that setting the wall clock back does not extend the current interval. */
  #scheduleIntervalFallback(): void {
    const { nextDueAt } = this.#watch;
    const intervalMs = getIntervalMs(this.#watch);
    if (intervalMs === undefined || intervalMs > MAX_FALLBACK_INTERVAL_MS) return;
    const fallbackTimer = setTimeout(
      () => Date.now() < nextDueAt && this.#update({ ...this.#watch, nextDueAt: Date.now() }),
      Math.min(Math.max(0, nextDueAt - Date.now()), intervalMs) + CLOCK_TOLERANCE_MS,
    );
    this.#timerController.signal.addEventListener("abort", () => clearTimeout(fallbackTimer));
  }

  #persistAndPost(previous: Watch): void {
    const { session } = this.#host;
    const watch = this.#watch;
    if (watch.status !== "running") this.#activeTickId = undefined;
    const withdrawnTickId = watch.status === "running" ? undefined : previous.pendingTick;
    if (withdrawnTickId) this.#runWithRetry(() => session.withdrawWake(withdrawnTickId));
    // Save the record first, so that a crash cannot leave a wake that the record does not refer to.
    this.#runWithRetry(() => {
      if (!this.#isStored) saveWatch(session.directory, watch);
      this.#isStored = true;
    });
    if (isFinished(watch)) this.#runWithRetry(() => this.#reportFinished());
    else this.#runWithRetry(() => this.#postPendingTick(previous));
  }

  #postPendingTick(previous: Watch): void {
    const { session } = this.#host;
    const { pendingTick: id, missedTicks } = this.#watch;
    if (!id) return;
    const wake = createTickWake(this.#watch, id);
    this.#activeTickId = id;
    session.postWake(wake);
    // If the wake is not pending, it was delivered during a reload, while no listener was registered.
    if (!session.isWakePending(id)) this.onWake(id, "settled");
    else if (id === previous.pendingTick && missedTicks !== previous.missedTicks) session.reviseWake(wake);
  }

  #reportFinished(): void {
    const { session, notify } = this.#host;
    const watch = this.#watch;
    const { status, definition } = watch;
    const shouldReport = status !== "completed" && status !== "cancelled" && !(status === "failed" && this.#isStarting);
    if (shouldReport && definition.wake === "agent") session.postWake(createEndWake(watch));
    archiveWatch(session.directory, watch);
    if (shouldReport && definition.wake === "notify") notify(formatHeadline(watch), status === "succeeded");
    this.close();
  }

  /** Runs an idempotent step. If it throws, reports the error and schedules another update, which repeats the step. */
  #runWithRetry(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.#host.session.reportError(error);
      this.#scheduleUpdateAt(Date.now() + RETRY_DELAY_MS);
    }
  }
}
