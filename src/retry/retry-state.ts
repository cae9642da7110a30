// Computes the retry state of one model from its failures. A failed request is usually not billed, whereas a wrong halt
// stops an unattended task, so the rules prefer waiting.

import { formatDuration } from "../text/duration.ts";
import { formatSingleLine } from "../text/sanitize.ts";
import { MINUTE_MS } from "../util/timers.ts";
import { type FailedRequest, isRequestRejected, isSameError, requiresUserAction } from "./classify-error.ts";
import { parseResetTime, type RateLimitReset, ZONE_STEP_MS } from "./reset-time.ts";

const MAX_CAUSE_CHARS = 600;
const MAX_BACKOFF_MS = 2 * MINUTE_MS;
/** A later reset indicates an account limit, and does not count as a failure of the conversation. */
const LONG_RESET_MS = 2 * MINUTE_MS;
const RESET_MARGIN_MS = 500;
/** A limit can be lifted before its reset. With pi's three retries, this averages one request per 15 minutes. */
const MAX_RESET_WAIT_MS = 60 * MINUTE_MS;
const MAX_UNCONFIRMED_RESET_MS = 15 * MINUTE_MS;
/** After this many short reset times have proved wrong, the backoff grows as if there were none. */
const MAX_TRUSTED_RESETS = 3;
const NON_RETRYABLE_AFTER_MS = 10 * MINUTE_MS;
/** The attempt limit for a conversation whose failures are billed or rejected. */
const MAX_BILLED_ATTEMPTS = 3;
/**
 * Multiples of `firstDelayMs`. The defaults are 8 s and 10 minutes, so that the last attempt follows a short outage.
 */
const INTERRUPTED_RESPONSE_DELAY_FACTORS = [4, 300];
/** A multiple of `firstDelayMs`: how long an error that requires user action is retried. The default is one minute. */
const USER_ACTION_DELAY_FACTOR = 30;

export interface RetryContext {
  /** The wall-clock time in epoch milliseconds, for comparison with reset times. */
  now: number;
  /** The awake time since the first failure. All other durations are measured on this clock. */
  outageMs: number;
  maxOutageMs: number;
  endsAt?: number;
  /** pi's `retry.baseDelayMs`. */
  firstDelayMs: number;
}

/** Consecutive failures of the same request. The times are values of `outageMs`. */
interface FailureStreak {
  since: number;
  /** When the last probe request was sent. */
  probedAt: number;
  /** The start of the current run of successful probe requests. */
  probesPassingSince?: number;
  /** The start of the current run of failures that require user action. */
  userActionRequiredSince?: number;
  billedCount: number;
  rejectedCount: number;
  resetCount: number;
}

export interface BackoffState {
  kind: "waiting";
  /** `text` is the full error message, and `cause` is its single-line summary. */
  text: string;
  cause: string;
  retryAt: number;
  resetAt?: number;
  /** Whether to send a probe request first, to distinguish a provider outage from an error in the conversation. */
  probeFirst: boolean;
  streak?: FailureStreak;
}

export type ModelRetryState = BackoffState | { kind: "blamed" | "halted"; cause: string };

export function computeRetryState(
  failure: FailedRequest,
  previous: FailureStreak | undefined,
  context: RetryContext,
): ModelRetryState {
  const { now, outageMs, maxOutageMs, endsAt = Number.POSITIVE_INFINITY, firstDelayMs } = context;
  const cause = formatSingleLine(failure.text, MAX_CAUSE_CHARS);
  const reset = parseResetTime(failure, now);
  const isAccountLimit = reset && (!reset.exact || reset.at - now > LONG_RESET_MS) && !failure.billed;
  const streak = isAccountLimit ? undefined : extendStreak(previous, failure, reset, outageMs);
  const nonRetryableAfterMs = getNonRetryableAfterMs(context);
  const userActionDeadline =
    (streak?.userActionRequiredSince ?? Number.POSITIVE_INFINITY) + USER_ACTION_DELAY_FACTOR * firstDelayMs;
  const retryDeadline = Math.min(now + maxOutageMs - outageMs, endsAt);

  if (streak && isNonRetryable(streak, failure, outageMs, nonRetryableAfterMs)) return { kind: "blamed", cause };
  if (failure.probeResult === "failed" && outageMs >= userActionDeadline) {
    return { kind: "halted", cause: `The provider keeps refusing: ${cause}` };
  }
  // A time of day without a zone is always possible within 15 minutes, so only a date can exceed the second bound.
  if (failure.repeated && reset && reset.at > retryDeadline && (reset.exact || reset.at - now > ZONE_STEP_MS)) {
    const time = new Date(reset.at).toLocaleString("sv-SE", { dateStyle: "short", timeStyle: "short" });
    const duration = `${reset.exact ? "until" : "at least until"} ${time}`;
    return { kind: "halted", cause: `The provider's limit lasts ${duration}, which is too long to wait: ${cause}` };
  }
  if (failure.repeated && now >= retryDeadline) {
    return { kind: "halted", cause: `The provider has failed for ${formatDuration(outageMs)}: ${cause}` };
  }

  const resetMs = reset ? reset.at - now + RESET_MARGIN_MS : 0;
  // A single error must not cause a long wait or a halt, so a distant reset needs a second failure to confirm it.
  const isResetUnconfirmed =
    !failure.repeated && (reset?.exact === false || resetMs > Math.min(MAX_UNCONFIRMED_RESET_MS, retryDeadline - now));
  const waitMs = streak ? computeBackoffMs(streak, failure, resetMs, context) : Math.min(resetMs, MAX_RESET_WAIT_MS);
  const delayMs = isResetUnconfirmed ? firstDelayMs : waitMs;
  const retryAt = Math.ceil(Math.min(now + delayMs, Math.max(now, retryDeadline) + RESET_MARGIN_MS));
  const outageAtRetry = outageMs + retryAt - now;
  const probeFirst =
    streak !== undefined &&
    (streak.billedCount > 0 ||
      streak.rejectedCount >= MAX_BILLED_ATTEMPTS - 1 ||
      outageAtRetry >= Math.min(streak.probedAt + nonRetryableAfterMs / 2, userActionDeadline));
  const resetAt = reset?.exact ? Math.ceil(reset.at) : undefined;
  return { kind: "waiting", text: failure.text, cause, retryAt, resetAt, probeFirst, streak };
}

/**
 * Whether a failed probe request shows that the real request would fail too. A probe can fail for unrelated reasons, so
 * it must have the same error, or a transient error if failures of the real request are billed.
 */
export function isProbeFailureConclusive(probe: FailedRequest, { text, streak }: BackoffState): boolean {
  return isSameError(probe.text, text) || (probe.transient && Boolean(streak?.billedCount));
}

function getNonRetryableAfterMs({ maxOutageMs }: RetryContext): number {
  return Math.min(NON_RETRYABLE_AFTER_MS, maxOutageMs / 3);
}

function extendStreak(
  previous: FailureStreak | undefined,
  failure: FailedRequest,
  reset: RateLimitReset | undefined,
  at: number,
): FailureStreak {
  const streak = { since: at, probedAt: at, billedCount: 0, rejectedCount: 0, resetCount: 0, ...previous };
  if (failure.billed) streak.billedCount++;
  if (reset) streak.resetCount++;
  else if (isRequestRejected(failure)) streak.rejectedCount++;
  if (failure.probeResult) {
    streak.probedAt = at;
    streak.probesPassingSince = failure.probeResult === "passed" ? (streak.probesPassingSince ?? at) : undefined;
  }
  const isUserActionRequired = !reset && streak.probesPassingSince === undefined && requiresUserAction(failure);
  return {
    ...streak,
    userActionRequiredSince: isUserActionRequired ? (streak.userActionRequiredSince ?? at) : undefined,
  };
}

function isNonRetryable(
  streak: FailureStreak,
  { probeResult }: FailedRequest,
  outageMs: number,
  nonRetryableAfterMs: number,
): boolean {
  if (Math.max(streak.rejectedCount, streak.billedCount) >= MAX_BILLED_ATTEMPTS) return true;
  // One successful probe is not sufficient, because the outage may have ended at that moment.
  const probesPassingMs = outageMs - (streak.probesPassingSince ?? outageMs);
  return (
    probeResult === "passed" &&
    outageMs - streak.since >= nonRetryableAfterMs &&
    probesPassingMs >= nonRetryableAfterMs / 3
  );
}

function computeBackoffMs(
  streak: FailureStreak,
  failure: FailedRequest,
  resetMs: number,
  context: RetryContext,
): number {
  const { outageMs, firstDelayMs } = context;
  if (resetMs > 0 && !failure.billed && streak.resetCount <= MAX_TRUSTED_RESETS) return resetMs;
  const proportionalMs = Math.min((outageMs - streak.since) / 4, MAX_BACKOFF_MS);
  const delayFactor =
    failure.billed && !isRequestRejected(failure)
      ? INTERRUPTED_RESPONSE_DELAY_FACTORS[streak.billedCount - 1]
      : undefined;
  const billedMs = Math.min((delayFactor ?? 0) * firstDelayMs, getNonRetryableAfterMs(context));
  return Math.max(firstDelayMs, resetMs, proportionalMs, billedMs);
}
