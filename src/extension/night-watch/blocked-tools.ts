import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { BlockedToolCall } from "../../night-watch/agent/protocol.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { extractText } from "../tool-call.ts";

const MAX_REASON_CHARS = 400;

/**
 * Calls `onBlocked` when another extension's hook blocks a tool that has never run in this process. A call counts as
 * blocked if it reached this extension's `tool_call` hook, which implies valid arguments, but produced no
 * `tool_result`. Tools that have run before are ignored, because the model can adapt to a hook that allows some calls.
 */
export function detectBlockedTools(pi: ExtensionAPI, onBlocked: (call: BlockedToolCall) => void): void {
  const pendingCallIds = new Set<string>();
  const executedToolNames = new Set<string>();
  pi.on("tool_call", ({ toolCallId }) => void pendingCallIds.add(toolCallId));
  pi.on("tool_result", ({ toolName }) => void executedToolNames.add(toolName));
  pi.on("tool_execution_end", ({ toolName, toolCallId, result }, ctx) => {
    if (!pendingCallIds.delete(toolCallId) || executedToolNames.has(toolName) || ctx.signal?.aborted) return;
    onBlocked({
      kind: "hookRefusal",
      tool: toolName,
      words: formatSingleLine(extractText(result?.content ?? []), MAX_REASON_CHARS),
    });
  });
}
