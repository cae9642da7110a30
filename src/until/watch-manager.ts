// Starts and ends the watches of one session, and restores them after a reload, quit or crash. Only a pi process that
// can receive wakes loads the watches into runners. Any other process reads the files without modifying them.
import * as v from "valibot";
import { generateId } from "../process/environment-markers.ts";
import { formatSingleLine } from "../text/sanitize.ts";
import { readSettings } from "../util/config-files.ts";
import { PositiveInteger } from "../util/number-schemas.ts";
import { mapInSlices, yieldToEventLoop } from "../util/timers.ts";
import type { WakeStage } from "../wake/delivery-tracker.ts";
import { killOrphanedCheck } from "./check.ts";
import type { WatchView } from "./format.ts";
import type { WatchHost } from "./host.ts";
import { createEndWake } from "./messages.ts";
import { readWatches, saveWatch } from "./store.ts";
import { recordWatchEvent } from "./telemetry.ts";
import { applyElapsedTime, pauseWatch, resumeWatch } from "./transitions.ts";
import { createWatch, isFinished, type Watch, type WatchPlan } from "./watch.ts";
import { type StartWatchResult, WatchRunner } from "./watch-runner.ts";

const ID_DIGITS = 8;
const SETTINGS = { maxRunning: v.optional(PositiveInteger, 200) };

export class WatchManager {
  readonly #host: WatchHost;
  /** The runners by watch ID, including those of watches that have finished since they were loaded. */
  readonly #runners = new Map<string, WatchRunner>();
  /** Pending kills of checks that a crashed pi process left running. */
  readonly #orphanKills: Promise<void>[] = [];
  #loading: Promise<void> | undefined;
  #history: Promise<Watch[]> | undefined;
  #isClosed = false;

  constructor(host: WatchHost) {
    this.#host = host;
  }

  /** Updates the delivery state of wakes, and loads the watches if this process is now able to run them. */
  async synchronize(): Promise<void> {
    const { session, getUnavailableReason } = this.#host;
    if (this.#loading || !session.holdsSessionLock) await session.pollMailbox();
    if (!getUnavailableReason() && !this.#isClosed) this.#loading ??= this.#loadWatches();
    await (this.#loading ?? this.#reconcileWakes());
  }

  listLoaded(): WatchView[] {
    return [...this.#runners.values()].map(({ watch, phase }) => ({ watch, phase }));
  }

  listRunning(): WatchView[] {
    return this.listLoaded().filter(({ phase }) => phase !== undefined);
  }

  /** Lists the loaded watches or, if this process has not loaded them, the watches in the open directory. */
  async listCurrent(): Promise<WatchView[]> {
    if (this.#loading) return this.listLoaded();
    const { holdsSessionLock } = this.#host.session;
    return (await this.#readWatches("open")).map((watch) => ({
      watch: holdsSessionLock ? toPausedWatch(watch) : watch,
    }));
  }

  /** Lists the unfinished watches oldest first, followed by the finished watches newest first. */
  async listAll(): Promise<WatchView[]> {
    // The history can be cached once the watches are loaded, because no other process can then add to it.
    if (this.#loading) this.#history ??= this.#readWatches("finished");
    const history = (await (this.#history ?? this.#readWatches("finished"))).map((watch) => ({ watch }));
    const byId = new Map([...history, ...(await this.listCurrent())].map((view) => [view.watch.id, view]));
    const getSortKey = ({ watch }: WatchView): number => watch.finishedAt ?? Number.MAX_SAFE_INTEGER;
    return [...byId.values()].sort((a, b) => getSortKey(b) - getSortKey(a));
  }

  async findWatch(id: string): Promise<WatchView> {
    const hasId = ({ watch }: WatchView): boolean => watch.id === id;
    const found = this.listLoaded().find(hasId) ?? (await this.listAll()).find(hasId);
    if (found) return found;
    throw new Error(
      `This session has no watch "${formatSingleLine(id, 40)}". Use the "list" action or /until-list to see the IDs.`,
    );
  }

  assertCanRunWatches(): void {
    const unavailableReason = this.#isClosed ? "The session has closed." : this.#host.getUnavailableReason();
    if (unavailableReason) throw new Error(unavailableReason);
  }

  /** Starts a watch. Throws with the shell's error message if the first check cannot be executed. */
  async startWatch(plan: WatchPlan, signal?: AbortSignal): Promise<StartWatchResult> {
    const { maxRunning } = await readSettings("watches", SETTINGS);
    // A model can start hundreds of watches in one batch, so yield to let pi handle the Escape key.
    await yieldToEventLoop();
    signal?.throwIfAborted();
    this.assertCanRunWatches();
    // Paused watches count towards the limit, because /until-resume resumes all of them.
    if (this.listLoaded().filter(({ watch }) => !isFinished(watch)).length >= maxRunning) {
      throw new Error(
        `The limit of ${maxRunning} running or paused watches is reached. Cancel one, or raise watches.maxRunning in nightjar.json.`,
      );
    }
    const watch = createWatch(generateId(ID_DIGITS), plan);
    saveWatch(this.#host.session.directory, watch);
    recordWatchEvent("started", watch);
    return this.#createRunner(watch).start(signal);
  }

  /** Ends a watch, and resolves once its check's processes have exited. A finished watch is returned unchanged. */
  async endWatch(id: string, outcome: "completed" | "cancelled"): Promise<Watch> {
    const { watch } = await this.findWatch(id);
    if (isFinished(watch)) return watch;
    this.assertCanRunWatches();
    if (outcome === "completed" && watch.definition.kind !== "recurring") {
      throw new Error(
        `Only a recurrence can be completed, but watch ${id} has kind "${watch.definition.kind}". Use cancel to stop it.`,
      );
    }
    const runner = this.#runners.get(id);
    runner?.end(outcome);
    await runner?.activeCheck;
    return runner?.watch ?? watch;
  }

  /** Resumes all paused watches and returns them. */
  async resumePausedWatches(): Promise<Watch[]> {
    this.assertCanRunWatches();
    const resumed = await mapInSlices(this.#runners.values(), (runner) => {
      if (applyElapsedTime(runner.watch, runner.phase).status !== "paused" || this.#isClosed) return [];
      recordWatchEvent("resumed", runner.watch, "command");
      runner.run(resumeWatch(runner.watch));
      return runner.watch;
    });
    return resumed.flat();
  }

  onWake(id: string, stage: WakeStage): void {
    for (const runner of this.#runners.values()) runner.onWake(id, stage);
  }

  /**
   * Stops all runners and waits for their checks to exit. Returns the watches that were cancelled by leaving the
   * session.
   */
  async close(reason: "reload" | "quit" | "left"): Promise<Watch[]> {
    this.#isClosed = true;
    await this.#loading;
    const cancelled = await mapInSlices(this.#runners.values(), (runner) => {
      const { watch, phase } = runner;
      if (phase && reason === "left") runner.end("cancelled");
      if (phase && reason === "quit") runner.pause();
      if (phase && reason !== "left") recordWatchEvent("suspended", watch, reason);
      runner.close();
      return phase && reason === "left" ? runner.watch : [];
    });
    await Promise.all([...this.#orphanKills, ...this.#runners.values().map(({ activeCheck }) => activeCheck)]);
    return cancelled.flat();
  }

  /** Creates a runner for each stored watch. Watches continue after a reload, and are paused after a quit or crash. */
  async #loadWatches(): Promise<void> {
    const { reason, reportError } = this.#host.session;
    await mapInSlices(await this.#readWatches("open"), (watch) => {
      const runner = this.#createRunner(watch);
      if (watch.status === "running" && reason === "reload" && watch.pid === process.pid) {
        recordWatchEvent("resumed", watch, "reload");
        return runner.run({ ...watch, reloads: watch.reloads + 1 });
      }
      if (watch.status === "running") {
        recordWatchEvent("suspended", watch, "crash");
        this.#orphanKills.push(killOrphanedCheck(watch.id).catch(reportError));
      }
      runner.pause();
    });
  }

  /**
   * Used when this process holds the session lock but cannot run watches. Withdraws the pending ticks of a crashed
   * process, so that they start no turn, and posts the wakes of watches that expired while paused.
   */
  async #reconcileWakes(): Promise<void> {
    const { session } = this.#host;
    if (!session.holdsSessionLock || this.#isClosed) return;
    for (const stored of await this.#readWatches("open")) {
      if (stored.pendingTick) session.withdrawWake(stored.pendingTick);
      const watch = toPausedWatch(stored);
      if (watch.lapsed && watch.definition.wake === "agent") session.postWake(createEndWake(watch));
    }
  }

  #createRunner(watch: Watch): WatchRunner {
    const runner = new WatchRunner(watch, this.#host);
    this.#runners.set(watch.id, runner);
    return runner;
  }

  #readWatches(stage: "open" | "finished"): Promise<Watch[]> {
    return readWatches(this.#host.session.directory, stage, this.#host.session.reportError);
  }
}

/**
 * Returns the current state of a stored watch that no process is running: paused, unless it has finished or expired.
 */
function toPausedWatch(watch: Watch): Watch {
  return applyElapsedTime(watch.status === "running" ? pauseWatch(watch) : watch);
}
