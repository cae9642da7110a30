import type { BoundaryState, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";
import { formatSystemNotice } from "../../wake/system-message.ts";

/** The hidden message that starts a retry. An idle pi starts a turn only for a new message. */
export const RETRY_MESSAGE = {
  customType: "pi-wake-retry",
  content: formatSystemNotice("The provider failed during the last turn. Carry on from the notice above."),
  display: false,
};

/** Returns `entries` plus context edits that hide the trailing failed attempts from the model. */
export function removeFailedAttempts({ entries, context }: BoundaryState): SessionBoundaryDraft[] {
  const visibleEntries = context.contextEntries.filter(({ messages }) => messages.length > 0);
  const lastRetainedIndex = visibleEntries.findLastIndex(({ messages: [message] }) => {
    if (message?.role === "custom") return message.customType !== RETRY_MESSAGE.customType;
    return message?.role !== "assistant" || message.stopReason !== "error";
  });
  const edits = visibleEntries
    .slice(lastRetainedIndex + 1)
    .map(({ sourceEntry }) => ({ type: "context_edit" as const, targetId: sourceEntry.id, replacement: null }));
  return [...entries, ...edits];
}
