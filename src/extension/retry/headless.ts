// Retries in print and JSON mode. Such a run exits when it settles, so the wait happens just before it settles.
import type { BoundaryState } from "@earendil-works/pi-coding-agent";
import { RETRY_ENTRY_TYPE, type RetryEvent, type RetryOptions } from "../../retry/protocol.ts";
import { getWakeIds } from "../../wake/batch.ts";
import type { ActiveSession } from "../delivery/active-session.ts";
import { runWithTerminationSignal } from "../pi-internals/process.ts";
import { removeFailedAttempts } from "./failed-attempts.ts";
import { trackProviderResponses } from "./provider-responses.ts";
import { RetryController } from "./retry-controller.ts";
import { isRetryEnabled, showRetryStatus, WAKE_RETRY_OPTIONS } from "./wake-turn.ts";

/** `getTaskRetryOptions` returns options in a task's worker or reviewer. Other runs retry only after a wake. */
export function registerHeadlessRetry(
  session: ActiveSession,
  getTaskRetryOptions: () => RetryOptions | undefined,
): void {
  const { pi, ctx } = session;
  const onEvent = (retryEvent: RetryEvent): void =>
    getTaskRetryOptions() ? pi.appendEntry(RETRY_ENTRY_TYPE, retryEvent) : showRetryStatus(session, retryEvent);
  let controller: RetryController | undefined;
  const getLastFailure = trackProviderResponses(session, () => {
    if (controller?.recordSuccess()) onEvent({ kind: "recovered" });
  });

  session.on("agent_before_settle", async (event) => {
    const failure = getLastFailure();
    if (!failure) return undefined;
    // Before the first wake, the turn belongs to the caller's prompt, and fails as it would without this extension.
    if (!getTaskRetryOptions() && !(session.staysForWakes && isRetryEnabled(pi) && containsWake(event)))
      return undefined;
    controller ??= new RetryController(session, getTaskRetryOptions() ?? WAKE_RETRY_OPTIONS);
    controller.recordFailure(failure);
    const shouldRetry = await runWithTerminationSignal(async (terminated) =>
      controller?.waitForNextAttempt({ pi, ctx, onEvent, signal: AbortSignal.any([terminated, session.signal]) }),
    );
    return shouldRetry ? { entries: removeFailedAttempts(event), continue: true } : undefined;
  });
}

function containsWake({ context }: BoundaryState): boolean {
  return context.contextMessages.some((message) => message.role === "custom" && getWakeIds(message.details).length > 0);
}
