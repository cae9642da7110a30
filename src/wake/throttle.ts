// Every turn costs tokens, so duplicate wakes and repeated tool failures are delayed with exponential backoff.
import { formatDuration } from "../text/duration.ts";
import { MINUTE_MS } from "../util/timers.ts";
import { groupWakes, type WakeGroup } from "./batch.ts";
import type { PendingWake } from "./delivery-tracker.ts";
import { computeDedupeKey, formatPreview, formatSystemNotice } from "./system-message.ts";

/** A session entry of this type makes the task supervisor pause the round timeout until the next turn. */
export const THROTTLE_ENTRY_TYPE = "nightjar-held";

const UNTHROTTLED_DELIVERY_COUNT = 2;
const INITIAL_DELAY_MS = 2000;
const MAX_DELAY_MS = 15 * MINUTE_MS;
const MAX_TRACKED_KEYS = 1000;

const BACKOFF_DESCRIPTION = `the delay doubles each time, up to ${MAX_DELAY_MS / MINUTE_MS} minutes`;
const USER_WARNING = `The agent keeps receiving the same event, so it is now delayed; ${BACKOFF_DESCRIPTION}. Send a message to reset the delay.`;
export const THROTTLE_ADVICE = `Until you edit a file or the user sends a message, ${BACKOFF_DESCRIPTION}. If something keeps failing, retrying will not help: fix the cause, or stop its source and tell the user.`;

/** The delivery history of one dedupe key. */
interface KeyHistory {
  /** The number of messages that contained the key. Several wakes in one message count once. */
  deliveryCount: number;
  /** The `performance.now()` of the latest arrival or delivery. */
  lastActiveAt?: number;
  isUserNotified?: boolean;
  /** The throttle was reset while this key was throttled. The wakes that had accumulated are still merged. */
  wasReset?: boolean;
}

/** A failed job that a tool result reports to the model. */
export interface ToolFailure {
  /** Describes the failure. Failures with the same `exitCode` whose texts differ only in numbers are duplicates. */
  text: string;
  exitCode: number | null;
  /** Identifies the failure to the user. */
  preview: string;
}

export interface DueWakes {
  dueWakes: PendingWake[];
  /** The `performance.now()` at which the next delayed wake is due. Undefined if none is delayed. */
  nextDueAt?: number;
}

/** Formats the warning that the model receives after a delay of `delayMs`. */
export function formatRepeatWarning(delayMs: number): string {
  return `This event keeps repeating, so it was delayed by ${formatDuration(delayMs)}.`;
}

export class WakeThrottle {
  /** By dedupe key, least recently delivered first. */
  readonly #histories = new Map<string, KeyHistory>();
  /** By dedupe key, for the current run only: the wake that starts a later run is throttled itself. */
  readonly #failureCounts = new Map<string, number>();
  /** The previews of the failures in the current batch of tool calls, by dedupe key. */
  readonly #batchFailures = new Map<string, string>();
  readonly #notifyUser: (text: string) => void;

  constructor(notifyUser: (text: string) => void) {
    this.#notifyUser = notifyUser;
  }

  /** Clears all delays. After a user message or an edit, a repeated event is new information. */
  reset(): void {
    this.#failureCounts.clear();
    for (const [key, { deliveryCount, wasReset }] of this.#histories) {
      const wasThrottled = wasReset || deliveryCount >= UNTHROTTLED_DELIVERY_COUNT;
      if (wasThrottled) this.#histories.set(key, { deliveryCount: 0, wasReset: true });
      else this.#histories.delete(key);
    }
  }

  /** Records the arrival of a wake. The history of a key that was inactive for `MAX_DELAY_MS` is discarded. */
  onArrival({ dedupeKey, arrivedAt, fromUser }: PendingWake): void {
    if (fromUser) this.reset();
    const history = this.#histories.get(dedupeKey);
    if (!history) return;
    if (arrivedAt - (history.lastActiveAt ?? arrivedAt) > MAX_DELAY_MS) this.#histories.delete(dedupeKey);
    else history.lastActiveAt = arrivedAt;
  }

  /** Counts a failure that the model receives in a tool result instead of a wake. */
  countFailure({ text, exitCode, preview }: ToolFailure): void {
    this.#batchFailures.set(computeDedupeKey(text, exitCode), preview);
  }

  /** Returns the delay in milliseconds before the next request. It is 0 unless every failure in the batch repeats. */
  endToolBatch(): number {
    const delays = [...this.#batchFailures].map(([key, preview]) => {
      const failureCount = this.#failureCounts.get(key) ?? 0;
      this.#failureCounts.set(key, failureCount + 1);
      if (failureCount === UNTHROTTLED_DELIVERY_COUNT) this.#warnUser(preview);
      return computeDelayMs(failureCount);
    });
    this.#batchFailures.clear();
    return delays.length > 0 ? Math.min(...delays) : 0;
  }

  get hasCountedFailures(): boolean {
    return this.#failureCounts.size > 0;
  }

  onRunEnd(): void {
    this.#failureCounts.clear();
  }

  /** `wakes` must be sorted oldest first. Duplicates become due together, measured from the arrival of the first. */
  selectDueWakes(wakes: PendingWake[]): DueWakes {
    const now = performance.now();
    const dueTimes = new Map<string, number>();
    for (const { dedupeKey, arrivedAt, content, preview } of wakes) {
      const history = this.#histories.get(dedupeKey);
      const delayMs = this.#getDelayMs(dedupeKey);
      if (!history || delayMs === 0 || dueTimes.has(dedupeKey)) continue;
      dueTimes.set(dedupeKey, arrivedAt + delayMs);
      if (!history.isUserNotified) this.#warnUser(preview ?? content);
      history.isUserNotified = true;
    }
    const futureTimes = [...dueTimes.values()].filter((time) => time > now);
    const dueWakes = wakes.filter(({ dedupeKey }) => (dueTimes.get(dedupeKey) ?? now) <= now);
    return { dueWakes, nextDueAt: futureTimes.length > 0 ? Math.min(...futureTimes) : undefined };
  }

  /** Groups throttled wakes by dedupe key, and other `afterTools` wakes by identical content. See `groupWakes`. */
  mergeDuplicates(wakes: PendingWake[], archiveDirectory: string): WakeGroup[] {
    const groups = Map.groupBy(wakes, ({ id, customType, content, dedupeKey, urgency }) => {
      if (this.isThrottled(dedupeKey) || this.#histories.get(dedupeKey)?.wasReset) return `${customType} ${dedupeKey}`;
      return urgency === "afterTools" ? `${customType} ${content}` : id;
    });
    return ([...groups.values()] as [PendingWake, ...PendingWake[]][]).map((duplicates) => {
      const delayMs = this.#getDelayMs(duplicates[0].dedupeKey);
      const warning = delayMs > 0 ? formatSystemNotice(formatRepeatWarning(delayMs)) : undefined;
      return groupWakes(duplicates, archiveDirectory, warning);
    });
  }

  /** Counts one message that contains `wakes`. Quiet wakes are not counted, because they start no turn. */
  recordDelivery(wakes: PendingWake[]): void {
    const keys = wakes.filter(({ urgency }) => urgency !== "quiet").map(({ dedupeKey }) => dedupeKey);
    for (const key of new Set(keys)) {
      const { deliveryCount = 0, isUserNotified } = this.#histories.get(key) ?? {};
      // Reinserting moves the key to the end, so that the least recently delivered keys are evicted first.
      this.#histories.delete(key);
      this.#histories.set(key, { deliveryCount: deliveryCount + 1, lastActiveAt: performance.now(), isUserNotified });
    }
    for (const key of [...this.#histories.keys()].slice(0, -MAX_TRACKED_KEYS)) this.#histories.delete(key);
  }

  isThrottled(dedupeKey: string): boolean {
    return this.#getDelayMs(dedupeKey) > 0;
  }

  #getDelayMs(dedupeKey: string): number {
    return computeDelayMs(this.#histories.get(dedupeKey)?.deliveryCount ?? 0);
  }

  #warnUser(preview: string): void {
    this.#notifyUser(`${USER_WARNING}\n${formatPreview(preview)}`);
  }
}

/** Returns the delay of an event that has already been delivered `deliveryCount` times. */
function computeDelayMs(deliveryCount: number): number {
  const exponent = deliveryCount - UNTHROTTLED_DELIVERY_COUNT;
  return exponent < 0 ? 0 : Math.min(INITIAL_DELAY_MS * 2 ** exponent, MAX_DELAY_MS);
}
