// A print or JSON run is never idle, so its wakes are delivered before it settles. With `--stay-for-wakes`, the run
// also waits there for future wakes.
import { setTimeout as delay } from "node:timers/promises";
import { waitForDirectoryCondition } from "../../util/watch-directory.ts";
import { getWakesDirectory } from "../../wake/mailbox.ts";
import type { ActiveSession } from "./active-session.ts";
import { recordThrottleDelay, WAIT_POLL_INTERVAL_MS } from "./throttle-hooks.ts";
import { appendMessages } from "./turn-hooks.ts";

export function extendHeadlessRuns(session: ActiveSession, isEnabled: () => boolean): void {
  // This waits in `agent_end` because `agent_before_settle` has no abort signal and would delay the exit on SIGTERM.
  session.on("agent_end", async ({ messages }, ctx) => {
    const reply = messages.findLast((message) => message.role === "assistant");
    const hasFailed = reply?.stopReason === "error" || reply?.stopReason === "aborted";
    if (!session.staysForWakes || hasFailed || !isEnabled() || ctx.hasPendingMessages()) return;
    await waitForWake(session, session.getRunSignal(ctx));
  });

  session.on("agent_before_settle", async (event) => {
    if (event.outcome !== "completed" || !isEnabled()) return undefined;
    return appendMessages(event, await session.dispatcher.beforeRunEnd());
  });
}

/** Resolves when a wake should start a turn, when nothing keeps the run open, or when `signal` aborts. */
async function waitForWake(session: ActiveSession, signal: AbortSignal): Promise<void> {
  const { dispatcher } = session;
  dispatcher.tracker.acknowledgeRecorded();
  dispatcher.tracker.markSettled();
  let recordedDeadline: number | undefined;
  /** Returns the remaining wait in milliseconds, or undefined if it is not yet known. */
  const getRemainingMs = async (): Promise<number | undefined> => {
    // Read before the poll, because a feature posts its wake before it stops keeping the run open.
    const isKeptOpen = session.holdsSessionLock && session.isKeptOpen();
    await dispatcher.poll();
    // Read the deadline first, because a throttled wake may become due between the two calls.
    const throttleDeadline = dispatcher.getThrottleDeadline();
    const turnDelayMs = dispatcher.getNextTurnDelayMs();
    if (turnDelayMs !== undefined) return turnDelayMs;
    if (throttleDeadline === undefined) return isKeptOpen ? undefined : 0;
    if (throttleDeadline !== recordedDeadline) recordThrottleDelay(session, throttleDeadline);
    recordedDeadline = throttleDeadline;
    return undefined;
  };
  for (;;) {
    const remainingMs = await waitForDirectoryCondition(getWakesDirectory(session.directory), getRemainingMs, {
      signal,
      rescanMs: WAIT_POLL_INTERVAL_MS,
    });
    if (!remainingMs) return;
    await delay(remainingMs);
  }
}
