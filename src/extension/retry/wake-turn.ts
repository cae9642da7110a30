// Retries a turn that a wake started, after pi's own retries are exhausted. No user is present to do so.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { RetryEvent, RetryOptions } from "../../retry/protocol.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { MINUTE_MS, sleepUntil } from "../../util/timers.ts";
import type { ActiveSession } from "../delivery/active-session.ts";
import { RETRY_MESSAGE, removeFailedAttempts } from "./failed-attempts.ts";
import { trackProviderResponses } from "./provider-responses.ts";
import { RetryController } from "./retry-controller.ts";

export const WAKE_RETRY_OPTIONS: RetryOptions = { fallbackModels: [], maxOutageMs: 24 * 60 * MINUTE_MS };
const STATUS_KEY = "nightjar-trouble";
const MAX_STATUS_CAUSE_CHARS = 80;
const IDLE_POLL_INTERVAL_MS = 1000;

export function isRetryEnabled(pi: ExtensionAPI): boolean {
  return pi.getSettings().retry?.enabled !== false;
}

export function registerWakeTurnRetry(session: ActiveSession): void {
  const { reloadState, on } = session;
  const getLastFailure = trackProviderResponses(session, () => reloadState.retryController?.recordSuccess());
  let runReceivedWake = false;
  let pendingRetry: AbortController | undefined;
  const startWaiting = (): void => {
    pendingRetry = new AbortController();
    retryWhenDue(session, AbortSignal.any([pendingRetry.signal, session.signal])).catch(session.reportError);
  };
  const stopWaiting = (): void => {
    if (pendingRetry) session.ctx.ui.setStatus(STATUS_KEY, undefined);
    pendingRetry?.abort();
    pendingRetry = undefined;
  };

  on("agent_start", () => {
    runReceivedWake = false;
    stopWaiting();
  });
  session.onWake((_, stage) => {
    runReceivedWake ||= stage === "settled";
  });
  on("agent_settled", ({ aborted }) => {
    const failure = getLastFailure();
    if (failure && !aborted && (runReceivedWake || reloadState.retryController) && isRetryEnabled(session.pi)) {
      reloadState.retryController ??= new RetryController(session, WAKE_RETRY_OPTIONS);
      reloadState.retryController.recordFailure(failure);
      startWaiting();
    } else reloadState.retryController = undefined;
  });
  on("session_tree", () => {
    stopWaiting();
    reloadState.retryController = undefined;
  });
  if (reloadState.retryController) startWaiting();
}

async function retryWhenDue(session: ActiveSession, signal: AbortSignal): Promise<void> {
  const { pi, ctx, reloadState } = session;
  const shouldRetry = await reloadState.retryController?.waitForNextAttempt({
    pi,
    ctx,
    signal,
    onEvent: (event) => showRetryStatus(session, event),
  });
  while (shouldRetry && !signal.aborted && !session.canStartTurn())
    await sleepUntil(Date.now() + IDLE_POLL_INTERVAL_MS, signal);
  if (signal.aborted) return;
  if (!shouldRetry) {
    reloadState.retryController = undefined;
    return;
  }
  // pi copies the whole conversation for this event, so subscribe for this run only.
  const unsubscribe = pi.on("agent_before_settle", (event) => {
    unsubscribe();
    return { entries: removeFailedAttempts(event) };
  });
  pi.sendMessage(RETRY_MESSAGE, { triggerTurn: true });
}

export function showRetryStatus(session: ActiveSession, event: RetryEvent): void {
  if (event.kind === "blamed" || event.kind === "halted") {
    session.ctx.ui.setStatus(STATUS_KEY, undefined);
    session.reportError(`The turn will not be retried. ${event.cause}`);
  } else if (event.kind === "waiting") {
    const time = new Date(event.resetAt ?? event.retryAt).toTimeString().slice(0, 5);
    const state = event.resetAt ? `usage limit, until ${time}` : `retrying at ${time}`;
    session.ctx.ui.setStatus(STATUS_KEY, `${state}: ${formatSingleLine(event.cause, MAX_STATUS_CAUSE_CHARS)}`);
  }
}
