// Connects the throttle to pi: resets it on user input and edits, and delays a run whose tool calls keep failing.
import { waitForDirectoryCondition } from "../../util/watch-directory.ts";
import { hasCommandEditedFile } from "../../wake/detect-edits.ts";
import { getWakesDirectory } from "../../wake/mailbox.ts";
import { createQuietWake } from "../../wake/system-message.ts";
import { formatRepeatWarning, THROTTLE_ADVICE, THROTTLE_ENTRY_TYPE } from "../../wake/throttle.ts";
import type { ActiveSession } from "./active-session.ts";

/** Matches pi's `edit` and `write` tools, and the usual names of their replacements in extensions. */
const EDIT_TOOL_PATTERN = /^write(_file)?$|(^|_)(edit|patch)(_|$)/i;
/** The poll interval of a wait, for conditions that change without a file event. */
export const WAIT_POLL_INTERVAL_MS = 250;

export function resetThrottleOnProgress({ on, dispatcher: { throttle } }: ActiveSession): void {
  const bashCalls = new Map<string, { command: string; startedAt: number }>();
  on("input", ({ source }) => {
    if (source !== "extension") throttle.reset();
  });
  on("tool_execution_start", ({ toolCallId, toolName, args }) => {
    if (toolName === "bash") bashCalls.set(toolCallId, { command: String(args?.command), startedAt: Date.now() });
  });
  on("tool_execution_end", ({ toolCallId, toolName, isError }, ctx) => {
    const bash = bashCalls.get(toolCallId);
    bashCalls.delete(toolCallId);
    const isEdit = bash
      ? hasCommandEditedFile(bash.command, ctx.cwd, bash.startedAt)
      : !isError && EDIT_TOOL_PATTERN.test(toolName);
    if (isEdit) throttle.reset();
  });
  on("agent_end", () => throttle.onRunEnd());
}

/** Appends the session entry that reports a delay to the task supervisor. `deadline` is a `performance.now()` value. */
export function recordThrottleDelay({ pi }: ActiveSession, deadline: number): void {
  pi.appendEntry(THROTTLE_ENTRY_TYPE, { version: 1, until: Math.round(Date.now() + deadline - performance.now()) });
}

/** Delays the model's next request by `delayMs`, or until the throttle is reset or a wake is due. */
export async function delayNextRequest(session: ActiveSession, delayMs: number, signal: AbortSignal): Promise<void> {
  const { dispatcher } = session;
  const deadline = performance.now() + delayMs;
  if (session.headless) recordThrottleDelay(session, deadline);
  const checkOutcome = async (): Promise<"elapsed" | "interrupted" | undefined> => {
    await dispatcher.scanner.scan();
    if (!dispatcher.throttle.hasCountedFailures || dispatcher.consumeInterruption()) return "interrupted";
    return performance.now() >= deadline ? "elapsed" : undefined;
  };
  const outcome = await waitForDirectoryCondition(getWakesDirectory(session.directory), checkOutcome, {
    signal,
    rescanMs: WAIT_POLL_INTERVAL_MS,
  });
  if (outcome !== "elapsed") return;
  const notice = createQuietWake({ headline: formatRepeatWarning(delayMs), lines: [] });
  session.postWake({ ...notice, advice: THROTTLE_ADVICE });
}
