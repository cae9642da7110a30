// Calls the dispatcher at the points in a run where pi accepts additional messages.
import type { BoundaryResult, BoundaryState } from "@earendil-works/pi-coding-agent";
import type { WakeMessage } from "../../wake/batch.ts";
import { extractText } from "../tool-call.ts";
import type { ActiveSession } from "./active-session.ts";
import { delayNextRequest } from "./throttle-hooks.ts";

export function registerTurnHooks(session: ActiveSession): void {
  const { dispatcher, on } = session;
  on("agent_start", () => dispatcher.onRunStart());
  on("agent_settled", ({ aborted }) => dispatcher.onRunSettled(aborted));
  on("session_compact", () => dispatcher.adviceTracker.clear());
  on("session_tree", () => dispatcher.adviceTracker.clear());
  on("tool_execution_end", ({ toolCallId, result, isError }) =>
    dispatcher.tracker.onToolCallEnd(toolCallId, isError ? undefined : extractText(result?.content ?? [])),
  );
  on("turn_end", async (event, ctx) => {
    // pi has now stored the results of the turn's tools.
    dispatcher.tracker.commitInlineDeliveries();
    const delayMs = dispatcher.throttle.endToolBatch();
    const willContinue =
      event.toolResults.length > 0 || event.context.pendingMessages.some(({ role }) => role === "user");
    if (!willContinue || event.outcome !== "completed") return undefined;
    const signal = session.getRunSignal(ctx);
    if (delayMs) await delayNextRequest(session, delayMs, signal);
    // After an abort during a tool, the outcome is still "completed".
    return signal.aborted ? undefined : appendMessages(event, await dispatcher.afterToolBatch());
  });
}

/** Returns the hook result that appends `messages` to the session and continues the run. */
export function appendMessages(boundary: BoundaryState, messages: WakeMessage[]): BoundaryResult | undefined {
  if (messages.length === 0) return undefined;
  const entries = messages.map((message) => ({ type: "custom_message" as const, ...message }));
  return { entries: [...boundary.entries, ...entries], continue: true };
}
