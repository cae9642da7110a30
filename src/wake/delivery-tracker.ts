// Tracks the delivery state of each wake, from its file in the mailbox to its entry in the session.
//
//   pending ⇄ deferred
//      ├─► sent | offered ─► recorded ────────► acknowledged
//      └─► inlinePending ──► inlineDelivered ─► acknowledged
import { mapInSlices } from "../util/timers.ts";
import { isAcknowledged, readWake, rewriteWake, type StoredWake, type Wake, withdrawWake } from "./mailbox.ts";
import { computeDedupeKey } from "./system-message.ts";

const MAX_SYNCHRONOUS_MOVES = 10;

/**
 * `sent`: passed to `pi.sendMessage` to start a turn, which pi may delay.
 * `offered`: added to a run or to the context, which pi records promptly or never.
 */
export type DeliveryMethod = "sent" | "offered";

/** Delivery of a wake's content in a tool result. If a codemode script calls the tool, it may discard that result. */
export interface InlineDelivery {
  /** The call whose result the model receives: that of the tool itself, or of the script that calls it. */
  toolCallId: string;
  /** If given, the wake counts as delivered only if that result contains all of these words. */
  requiredWords?: string[];
}

/** A wake that has not been passed to pi. `arrivedAt` is the `performance.now()` at which its file was read. */
export type PendingWake = StoredWake & { dedupeKey: string; arrivedAt: number };

type WakeState =
  | { kind: "pending"; wake: PendingWake }
  /** It was pending when the user aborted the run. It joins the next turn, but never starts one. */
  | { kind: "deferred"; wake: PendingWake }
  /** It was passed to pi, and has not yet been found in the session's entries. */
  | { kind: DeliveryMethod }
  /** Tool calls that are still running include it in their results. */
  | { kind: "inlinePending"; deliveries: InlineDelivery[] }
  /** A tool result includes it. Its file remains until pi has stored that result, in case of a crash. */
  | { kind: "inlineDelivered" }
  /** It is in the session's entries, and the turn that received it has not settled. */
  | { kind: "recorded" }
  /** It was delivered or withdrawn. This state is deleted once the file has moved to `retired/`. */
  | { kind: "acknowledged" };

/** The states in which a wake can still be dispatched. */
export type QueuedState = "pending" | "deferred";

/** `recorded`: the wake is in the session's entries. `settled`: the turn that received it has ended. */
export type WakeStage = "recorded" | "settled";

export interface DeliveryTrackerHost {
  /** Returns the ids of the wakes in the session's entries, on any branch. */
  getRecordedIds(): ReadonlySet<string>;
  onStageChange(id: string, stage: WakeStage): void;
  onArrival(wake: PendingWake): void;
  /** Returns true if the model already has the content of a wake that has just been read. It is then withdrawn. */
  isWakeRedundant?(wake: Wake): boolean;
  reportError(error: unknown): void;
}

export class DeliveryTracker {
  readonly #directory: string;
  readonly #host: DeliveryTrackerHost;
  readonly #states = new Map<string, WakeState>();
  #isClosed = false;

  constructor(directory: string, host: DeliveryTrackerHost) {
    this.#directory = directory;
    this.#host = host;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /**
   * Runs a file operation unless the tracker is closed. An error is reported and not thrown, so that a corrupt file or
   * a full disk does not block the other wakes.
   */
  runReportingErrors<T>(operation: () => T): T | undefined {
    try {
      return this.#isClosed ? undefined : operation();
    } catch (error) {
      this.#host.reportError(error);
      return undefined;
    }
  }

  /** Updates the states to match a mailbox that contains `ids`. Only the files of new ids are read. */
  async syncWithMailbox(ids: ReadonlySet<string>): Promise<void> {
    for (const id of this.listIds("pending", "deferred")) if (!ids.has(id)) this.#states.delete(id);
    await mapInSlices(ids, (id) => {
      if (!this.#states.has(id)) this.#loadWake(id);
    });
    await mapInSlices(this.listIds("acknowledged"), (id) => {
      if (isAcknowledged(this.#directory, id)) this.#states.delete(id);
    });
  }

  listIds(...kinds: WakeState["kind"][]): string[] {
    return [...this.#states].filter(([, { kind }]) => kinds.includes(kind)).map(([id]) => id);
  }

  hasWakeInState(kind: WakeState["kind"]): boolean {
    return this.#states.values().some((state) => state.kind === kind);
  }

  /** Returns the wakes in the given states, oldest first. */
  listWakes(...kinds: QueuedState[]): PendingWake[] {
    const wakes = [...this.#states.values()].flatMap((state) =>
      "wake" in state && kinds.includes(state.kind) ? state.wake : [],
    );
    return wakes.sort((a, b) => a.at - b.at);
  }

  /** Prevents the pending wakes among `ids` from starting a turn. */
  defer(ids: string[]): void {
    for (const id of ids) {
      if (!this.#states.has(id)) this.#loadWake(id);
      const state = this.#states.get(id);
      if (state?.kind === "pending") this.#states.set(id, { ...state, kind: "deferred" });
    }
  }

  resumeDeferred(): void {
    for (const wake of this.listWakes("deferred")) this.#states.set(wake.id, { kind: "pending", wake });
  }

  /** Records that `ids` are being passed to pi. Returns their wakes, whose content the tracker then discards. */
  markDispatched(ids: string[], method: DeliveryMethod): PendingWake[] {
    const states = ids.map((id) => this.#states.get(id));
    for (const id of ids) this.#states.set(id, { kind: method });
    return states.flatMap((state) => (state && "wake" in state ? state.wake : []));
  }

  /** Acknowledges every wake that is in the session's entries, whichever process dispatched it. */
  acknowledgeRecorded(): void {
    const unconfirmedIds = this.listIds("pending", "deferred", "sent", "offered");
    if (unconfirmedIds.length === 0) return;
    const recordedIds = this.#host.getRecordedIds();
    const ids = unconfirmedIds.filter((id) => recordedIds.has(id));
    this.#acknowledge(ids, "recorded");
    for (const id of ids) this.#host.onStageChange(id, "recorded");
  }

  /** Makes wakes pending again if they were dispatched by `method` and pi has not recorded them. */
  requeueUnrecorded(method: DeliveryMethod): void {
    this.acknowledgeRecorded();
    for (const id of this.listIds(method)) this.#loadWake(id);
  }

  /** Records that the turn of every recorded wake has ended. */
  markSettled(): void {
    const ids = this.listIds("recorded");
    for (const id of ids) this.#states.set(id, { kind: "acknowledged" });
    for (const id of ids) this.#host.onStageChange(id, "settled");
  }

  /** Cancels a wake. One that pi already has keeps its state, because the next wake must wait for its turn to end. */
  withdraw(id: string): void {
    const kind = this.#states.get(id)?.kind;
    const isDispatched = kind === "sent" || kind === "offered" || kind === "recorded";
    // A feature that closes after the tracker may still withdraw a wake.
    if (this.#isClosed) withdrawWake(this.#directory, id);
    else this.#acknowledge([id], isDispatched ? kind : "acknowledged");
  }

  /** Replaces a wake's `content` and `details`, and makes it pending if it was deferred. Ignores a dispatched wake. */
  revise({ id, content, details }: Wake): void {
    const state = this.#states.get(id);
    const stored = !state || "wake" in state ? readWake(this.#directory, id) : undefined;
    if (!stored) return;
    rewriteWake(this.#directory, { ...stored, content, details });
    if (state) this.#loadWake(id);
  }

  /** Records that a running tool call includes wake `id` in its result. The wake need not have been posted yet. */
  addInlineDelivery(id: string, delivery: InlineDelivery): void {
    // A tool is running, so pi has already recorded or dropped every offered wake.
    if (this.#states.get(id)?.kind === "offered") this.requeueUnrecorded("offered");
    const state = this.#states.get(id);
    if (state?.kind === "inlinePending") state.deliveries.push(delivery);
    else if (!state || "wake" in state) this.#states.set(id, { kind: "inlinePending", deliveries: [delivery] });
  }

  /** Completes or cancels the inline deliveries of a tool call. `resultText` is undefined if the call failed. */
  onToolCallEnd(toolCallId: string, resultText: string | undefined): void {
    const isDelivered = ({ requiredWords = [] }: InlineDelivery): boolean =>
      resultText !== undefined && requiredWords.every((word) => new RegExp(`\\b${word}\\b`).test(resultText));
    for (const [id, state] of [...this.#states]) {
      if (state.kind !== "inlinePending") continue;
      const { ended = [], running } = Object.groupBy(state.deliveries, (delivery) =>
        delivery.toolCallId === toolCallId ? "ended" : "running",
      );
      if (ended.some(isDelivered)) this.#states.set(id, { kind: "inlineDelivered" });
      else if (running) state.deliveries = running;
      else this.#loadWake(id);
    }
  }

  /** Acknowledges the wakes delivered inline, and requeues the others. Call it once pi has stored the tool results. */
  commitInlineDeliveries(): void {
    this.#acknowledge(this.listIds("inlineDelivered"), "acknowledged");
    for (const id of this.listIds("inlinePending")) this.#loadWake(id);
  }

  /** Discards all states, and returns the ids of the deferred wakes. */
  close(): string[] {
    const deferredIds = this.listIds("deferred");
    this.#states.clear();
    this.#isClosed = true;
    return deferredIds;
  }

  /** Reads the wake's file and makes the wake pending. If there is no readable file, the id is no longer tracked. */
  #loadWake(id: string): void {
    this.#states.delete(id);
    const stored = this.runReportingErrors(() => readWake(this.#directory, id));
    if (!stored) return;
    if (this.runReportingErrors(() => this.#host.isWakeRedundant?.(stored))) {
      this.#acknowledge([id], "acknowledged");
      return;
    }
    const dedupeKey = stored.gist ?? computeDedupeKey(stored.content);
    const wake = { ...stored, id, dedupeKey, arrivedAt: performance.now() };
    this.#states.set(id, { kind: "pending", wake });
    this.#host.onArrival(wake);
  }

  /** Sets the state of `ids` and moves their files to `retired/`. A large batch is moved asynchronously. */
  #acknowledge(ids: string[], kind: DeliveryMethod | "recorded" | "acknowledged"): void {
    for (const id of ids) this.#states.set(id, { kind });
    const moveFile = (id: string): void => this.runReportingErrors(() => withdrawWake(this.#directory, id));
    for (const id of ids.slice(0, MAX_SYNCHRONOUS_MOVES)) moveFile(id);
    void mapInSlices(ids.slice(MAX_SYNCHRONOUS_MOVES), moveFile);
  }
}
