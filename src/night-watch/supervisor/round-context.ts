// The in-memory state of a running round: its usage and its abort signal.

import { MINUTE_MS, scheduleAt } from "../../util/timers.ts";
import { watchDirectory } from "../../util/watch-directory.ts";
import type { GateRequest } from "../agent/protocol.ts";
import type { UsageTracker } from "../agent/usage-tracker.ts";
import { NESTED_USAGE_SUFFIX } from "../agent/usage-tracker.ts";
import { parseDescription } from "../report/change-description.ts";
import { findExceededBudget, getTaskDeadline } from "../state/budget.ts";
import type { Verdict } from "../state/directory.ts";
import { type Manifest, sumTaskUsage } from "../state/manifest.ts";
import { getSubmittedItems, listItemNumbers } from "../state/plan.ts";
import type { RoundFailure, RunningRound, Snapshot } from "../state/rounds.ts";
import { sumUsage, type Usage } from "../state/usage.ts";
import type { ReviewTarget } from "../state/verdicts.ts";
import { STOP_REASON } from "./next-step.ts";
import type { TaskContext } from "./task-context.ts";
import { findReviewFailure } from "./verdicts.ts";

export class RoundContext {
  readonly context: TaskContext;
  readonly usageTracker: UsageTracker;
  /** The message of the error that aborted the round, if any. Such a round does not count against `maxRounds`. */
  fault: string | undefined;
  readonly #abortController = new AbortController();
  readonly #disposeController = new AbortController();
  #round: RunningRound;
  #throttledMs = 0;

  constructor(context: TaskContext, round: RunningRound, usageTracker: UsageTracker) {
    this.context = context;
    this.#round = round;
    this.usageTracker = usageTracker;
    const { signal } = this.#disposeController;
    const onStop = (): void => this.#abortController.abort(STOP_REASON);
    context.stopSignal.addEventListener("abort", onStop, { signal });
    if (context.stopSignal.aborted) onStop();
    scheduleAt(getTaskDeadline(this.manifest), () => this.enforceBudgets(), signal);
    const onFileChange = (name: string): void => {
      if (!name.endsWith(NESTED_USAGE_SUFFIX)) return;
      usageTracker.readNestedUsage();
      this.enforceBudgets();
    };
    watchDirectory(context.task.getRoundFilePath(round.n), onFileChange, signal);
  }

  /** The round as stored in the manifest. Its base moves with the task's if the worker rebases. */
  get round(): RunningRound {
    return { ...this.#round, base: this.manifest.rounds[this.#round.n - 1]?.base ?? this.#round.base };
  }

  set round(round: RunningRound) {
    this.#round = round;
  }

  get manifest(): Manifest {
    return this.context.store.manifest;
  }

  /** Aborts on a stop request, an exceeded budget or an error. Its reason is a sentence that describes the first. */
  get signal(): AbortSignal {
    return this.#abortController.signal;
  }

  /** The usage of the whole task, including this round. */
  get usage(): Usage {
    const { worker, reviewer } = this.usageTracker.getRoundUsage(this.manifest.config);
    return sumUsage([sumTaskUsage({ rounds: this.manifest.rounds.slice(0, -1) }), worker, reviewer]);
  }

  /** Stores what a gate request says about the work, so that it outlives the worker's process. */
  recordSubmission({ summary, report }: Pick<GateRequest, "summary" | "report">): void {
    const previous = this.round.submission;
    const submission = {
      summary: parseDescription(summary) ? summary : previous?.summary,
      firstReport: previous?.firstReport ?? (parseDescription(report) && report),
    };
    this.round = { ...this.round, submission };
    this.context.store.saveRound(this.round);
  }

  readVerdicts(): Verdict[] {
    return this.context.task.verdicts.read().filter(({ round }) => round === this.round.n);
  }

  getReviewTarget(snapshot: Snapshot): ReviewTarget {
    return { snapshot, ownerNotes: this.context.task.notes.read().length, items: getSubmittedItems(this.manifest) };
  }

  /** Returns undefined if this round's last verdict is a valid pass of `snapshot`, and the failure otherwise. */
  findReviewFailure(snapshot: Snapshot): RoundFailure | undefined {
    const hasOpenItems = listItemNumbers(this.manifest, "open").length > 0;
    if (hasOpenItems && getSubmittedItems(this.manifest).length === 0) {
      return { cause: "unreviewed", reason: "The worker submitted no item." };
    }
    return findReviewFailure(this.readVerdicts(), this.getReviewTarget(snapshot));
  }

  /**
   * Adds `delayMs` to the time for which wakes have been throttled, and returns whether the deadline may be paused for
   * it. The total is limited to `maxOutageMin`, so that a crash loop still reaches the deadline.
   */
  chargeThrottleDelay(delayMs: number): boolean {
    this.#throttledMs += delayMs;
    return this.#throttledMs <= this.manifest.config.maxOutageMin * MINUTE_MS;
  }

  abortWithError(cause: string): void {
    if (!this.signal.aborted) this.fault = cause;
    this.#abortController.abort(cause);
  }

  enforceBudgets(): void {
    const exceeded = findExceededBudget(this.manifest, this.usage, Date.now());
    if (exceeded) this.#abortController.abort(exceeded.reason);
  }

  [Symbol.dispose](): void {
    this.#disposeController.abort();
  }
}
