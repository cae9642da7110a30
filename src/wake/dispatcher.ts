// The only module that passes wakes to pi. It avoids pi's message queues, because Escape clears them and an RPC abort
// does not. An active run receives its wakes at turn boundaries, and `sendMessage` is called only while pi is idle.
import { coalesceCalls } from "../process/coalesce.ts";
import { AdviceTracker } from "./advice.ts";
import { buildBatchMessage, buildSingleMessage, type WakeGroup, type WakeMessage } from "./batch.ts";
import {
  type DeliveryMethod,
  DeliveryTracker,
  type DeliveryTrackerHost,
  type PendingWake,
  type QueuedState,
} from "./delivery-tracker.ts";
import { getAcknowledgedDirectory, type Wake } from "./mailbox.ts";
import { MailboxScanner, type ScannerHost } from "./scanner.ts";
import { type DueWakes, THROTTLE_ADVICE, WakeThrottle } from "./throttle.ts";

/** pi emits no event when it becomes idle or stores a message, so both are polled while a wake depends on them. */
const POLL_INTERVAL_MS = 50;
/** After a batch, the next one waits until no wake has arrived for this long. */
const DEBOUNCE_MS = 250;
/** The debounce ends at the latest this long after the previous batch. */
const MAX_DEBOUNCE_MS = 1000;
/** A sent message that an idle pi has not recorded within this time is sent again. */
const RESEND_TIMEOUT_MS = 30_000;

export interface DispatcherHost extends Omit<DeliveryTrackerHost, "onArrival">, Omit<ScannerHost, "onChange"> {
  /** False while pi is running, compacting, starting or about to receive a prompt, and in a print or JSON run. */
  canStartTurn(): boolean;
  sendMessage(message: WakeMessage, options: { triggerTurn: boolean }): void;
  notifyUser(text: string): void;
  /** Returns the current `content` and `details` of a wake that is about to be dispatched, if they have changed. */
  rebuildWake?(wake: Wake): Pick<Wake, "content" | "details"> | undefined;
}

export class WakeDispatcher {
  readonly tracker: DeliveryTracker;
  readonly scanner: MailboxScanner;
  readonly throttle: WakeThrottle;
  readonly adviceTracker = new AdviceTracker();
  /** Scans the mailbox, and delivers the due wakes if pi can start a turn. */
  readonly poll = coalesceCalls(() =>
    this.scanner
      .scan()
      .then(() => this.#deliverAndSchedulePoll())
      .catch(this.#host.reportError),
  );
  readonly #directory: string;
  readonly #host: DispatcherHost;
  #pollTimer: NodeJS.Timeout | undefined;
  /** When a message was last sent or a run last settled. All of these times are `performance.now()` values. */
  #lastActivityAt = Number.NEGATIVE_INFINITY;
  #lastArrivalAt = Number.NEGATIVE_INFINITY;
  #lastBatchAt = Number.NEGATIVE_INFINITY;
  #lastInterruptionAt = Number.NEGATIVE_INFINITY;
  /** Tracked here because pi reports that it is idle shortly before it reports whether the run was aborted. */
  #isRunActive = false;

  /** `deferredIds` is what `close` returned for this session before a reload. */
  constructor(directory: string, host: DispatcherHost, deferredIds: string[]) {
    this.#directory = directory;
    this.#host = host;
    this.throttle = new WakeThrottle(host.notifyUser);
    this.tracker = new DeliveryTracker(directory, {
      ...host,
      onArrival: (wake) => {
        this.#lastArrivalAt = wake.arrivedAt;
        this.throttle.onArrival(wake);
      },
    });
    this.scanner = new MailboxScanner(directory, this.tracker, { ...host, onChange: this.poll });
    if (this.scanner.tryAcquireLock()) this.tracker.defer(deferredIds);
  }

  /** Returns the message to add to a run that is starting. */
  async beforeRunStart(): Promise<WakeMessage | undefined> {
    // If a wake is starting the run, the mailbox has just been scanned.
    if (!this.tracker.hasWakeInState("sent")) await this.#refreshStates();
    this.tracker.resumeDeferred();
    this.#sendQuietMessages();
    return this.#offerMessages(this.#takeBatchMessage("offered"))[0];
  }

  onRunStart(): void {
    this.#isRunActive = true;
  }

  /** Returns the messages to add to a run that continues after a batch of tool calls. */
  async afterToolBatch(): Promise<WakeMessage[]> {
    await this.#refreshStates();
    return this.#offerMessages(...this.#takeQuietMessages(), this.#takeBatchMessage("offered"));
  }

  /** Returns the messages that extend a print or JSON run, which is never idle. */
  async beforeRunEnd(): Promise<WakeMessage[]> {
    await this.#refreshStates();
    this.tracker.markSettled();
    const [wake] = this.#listTriggeringWakes();
    return wake ? this.#offerMessages(...this.#takeQuietMessages(), this.#takeTriggerMessage(wake, "offered")) : [];
  }

  /** pi already reports that it is idle, so this completes synchronously unless the run was aborted. */
  async onRunSettled(aborted: boolean): Promise<void> {
    this.tracker.commitInlineDeliveries();
    this.tracker.requeueUnrecorded("offered");
    if (aborted) await this.#deferPendingWakes();
    this.#isRunActive = false;
    this.#lastActivityAt = performance.now();
    this.#schedulePoll(0);
    this.tracker.markSettled();
  }

  /** Returns the time until a wake should start a turn, or undefined if no due wake requires one. */
  getNextTurnDelayMs(): number | undefined {
    const [wake] = this.#listTriggeringWakes();
    if (!wake) return undefined;
    if (wake.urgency !== "afterTools") return 0;
    const debounceEnd = Math.min(this.#lastArrivalAt + DEBOUNCE_MS, this.#lastBatchAt + MAX_DEBOUNCE_MS);
    return Math.max(0, debounceEnd - performance.now());
  }

  /** Returns the `performance.now()` at which the next throttled wake is due, or undefined if none is throttled. */
  getThrottleDeadline(): number | undefined {
    return this.#selectDueWakes("pending").nextDueAt;
  }

  /** Returns whether a due wake should end the throttle's delay of a run. An `afterRun` wake does so only once. */
  consumeInterruption(): boolean {
    const shouldInterrupt = this.#listTriggeringWakes().some(
      (wake) => wake.urgency === "afterTools" || wake.arrivedAt > this.#lastInterruptionAt,
    );
    if (shouldInterrupt) this.#lastInterruptionAt = performance.now();
    return shouldInterrupt;
  }

  /** Stops polling, and returns the ids of the deferred wakes for the session's next dispatcher. */
  close(): string[] {
    clearTimeout(this.#pollTimer);
    return this.tracker.close();
  }

  /** Updates the tracker at a turn boundary, where pi has stored all earlier tool results and offered messages. */
  async #refreshStates(): Promise<void> {
    this.tracker.commitInlineDeliveries();
    await this.scanner.scan();
    // If the session closed during the scan, reading its entries would throw.
    if (!this.tracker.isClosed) this.tracker.requeueUnrecorded("offered");
  }

  async #deferPendingWakes(): Promise<void> {
    const deferAll = (): void => this.tracker.defer(this.tracker.listIds("pending"));
    // The first call covers a reload that interrupts the scan.
    deferAll();
    await this.#refreshStates();
    deferAll();
  }

  #deliverAndSchedulePoll(): void {
    const { tracker } = this;
    if (tracker.isClosed) return;
    tracker.acknowledgeRecorded();
    if (!this.#isRunActive && this.#host.canStartTurn()) this.#deliver();
    const throttleDeadline = this.getThrottleDeadline();
    // During a run, due wakes need no polling, because the next turn boundary delivers them.
    const hasDueWakes =
      !this.#isRunActive && this.#listDueWakes("quiet").length + this.#listTriggeringWakes().length > 0;
    const hasUnrecordedWakes = tracker.hasWakeInState("sent") || tracker.hasWakeInState("offered");
    if (hasDueWakes || hasUnrecordedWakes) this.#schedulePoll(POLL_INTERVAL_MS);
    else if (throttleDeadline) this.#schedulePoll(throttleDeadline - performance.now());
  }

  #deliver(): void {
    const now = performance.now();
    if (now - this.#lastActivityAt > RESEND_TIMEOUT_MS) this.tracker.requeueUnrecorded("sent");
    if (this.tracker.hasWakeInState("sent")) return;
    this.tracker.requeueUnrecorded("offered");
    this.#sendQuietMessages();
    this.tracker.acknowledgeRecorded();
    this.tracker.markSettled();
    const [wake] = this.#listTriggeringWakes();
    const message = wake && this.getNextTurnDelayMs() === 0 && this.#takeTriggerMessage(wake, "sent");
    if (!message) return;
    this.#lastActivityAt = now;
    this.#host.sendMessage(message, { triggerTurn: true });
  }

  #selectDueWakes(...states: QueuedState[]): DueWakes {
    return this.throttle.selectDueWakes(this.tracker.listWakes(...states));
  }

  /** Returns the due wakes that should start a turn, oldest first. */
  #listTriggeringWakes(): PendingWake[] {
    return this.#selectDueWakes("pending").dueWakes.filter(({ urgency }) => urgency !== "quiet");
  }

  /** Returns the due wakes of `urgency` that can be added to a turn, including deferred ones, oldest first. */
  #listDueWakes(urgency: Wake["urgency"]): PendingWake[] {
    return this.#selectDueWakes("pending", "deferred").dueWakes.filter((wake) => wake.urgency === urgency);
  }

  #mergeDuplicates(wakes: PendingWake[]): WakeGroup[] {
    const currentWakes = wakes.map((wake) => {
      const { content, details } = this.tracker.runReportingErrors(() => this.#host.rebuildWake?.(wake)) ?? wake;
      return { ...wake, content, details };
    });
    return this.throttle.mergeDuplicates(currentWakes, getAcknowledgedDirectory(this.#directory));
  }

  // Each `take` method builds messages and marks their wakes as dispatched. The caller must pass them to pi.
  #takeTriggerMessage({ urgency }: Wake, method: DeliveryMethod): WakeMessage | undefined {
    if (urgency === "afterTools") {
      this.#lastBatchAt = performance.now();
      return this.#takeBatchMessage(method);
    }
    const [group] = this.#mergeDuplicates(this.#listTriggeringWakes().filter((wake) => wake.urgency === "afterRun"));
    return group && this.#markDispatched(buildSingleMessage(group), method);
  }

  #takeBatchMessage(method: DeliveryMethod): WakeMessage | undefined {
    const message = buildBatchMessage(this.#mergeDuplicates(this.#listDueWakes("afterTools")));
    return message && this.#markDispatched(message, method);
  }

  #takeQuietMessages(): WakeMessage[] {
    const groups = this.#mergeDuplicates(this.#listDueWakes("quiet"));
    return groups.map((group) => this.#markDispatched(buildSingleMessage(group), "offered"));
  }

  /** Returns `message`, followed by the advice for its wakes that the model has not received yet. */
  #markDispatched(message: WakeMessage, method: DeliveryMethod): WakeMessage {
    const wakes = this.tracker.markDispatched(message.details.wakeIds, method);
    const newAdvice = wakes
      .flatMap(({ advice = "", dedupeKey }) => [advice, this.throttle.isThrottled(dedupeKey) ? THROTTLE_ADVICE : ""])
      .map((advice) => this.adviceTracker.takeAdvice(advice));
    this.throttle.recordDelivery(wakes);
    return { ...message, content: [message.content, ...newAdvice].filter(Boolean).join("\n") };
  }

  #sendQuietMessages(): void {
    for (const message of this.#takeQuietMessages()) this.#host.sendMessage(message, { triggerTurn: false });
  }

  /** Returns the defined `messages`, and schedules the poll that detects when pi has recorded them. */
  #offerMessages(...messages: (WakeMessage | undefined)[]): WakeMessage[] {
    if (this.tracker.hasWakeInState("offered")) this.#schedulePoll(POLL_INTERVAL_MS);
    return messages.filter((message) => message !== undefined);
  }

  #schedulePoll(delayMs: number): void {
    clearTimeout(this.#pollTimer);
    if (!this.tracker.isClosed) this.#pollTimer = setTimeout(this.poll, delayMs).unref();
  }
}
