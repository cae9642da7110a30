// Keeps a worker or a reviewer on its assignment during a long session.

import { readFileSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { LOOP_NOTICE, LoopDetector } from "../../night-watch/agent/loop-detector.ts";
import { LOOP_ENTRY } from "../../night-watch/agent/protocol.ts";
import { ignoreNotFound } from "../../util/errors.ts";
import { formatSystemNotice } from "../../wake/system-message.ts";

/**
 * Inserts the assignment after the compaction summary of each request. Unlike a queued message, it cannot miss a
 * request, start a turn, be lost in a crash, or be summarized by the next compaction.
 */
export function repeatAssignmentAfterCompaction(pi: ExtensionAPI, assignmentPath: string): void {
  pi.on("context", ({ messages }) => {
    const index = messages.findLastIndex(({ role }) => role === "compactionSummary");
    const summary = messages[index];
    const content = summary && ignoreNotFound(() => readFileSync(assignmentPath, "utf8"));
    if (!content) return undefined;
    return { messages: messages.toSpliced(index + 1, 0, { role: "user", content, timestamp: summary.timestamp }) };
  });
}

/** Runs in the agent's process, because the events that the supervisor parses have truncated arguments and results. */
export function stopRepeatedCalls(pi: ExtensionAPI): void {
  const detector = new LoopDetector();
  pi.on("turn_end", ({ message, toolResults, entries }, ctx) => {
    const parts = message.role === "assistant" ? message.content : [];
    const calls = parts
      .filter((part) => part.type === "toolCall")
      .map((call) => [
        call.name,
        call.arguments,
        toolResults.find(({ toolCallId }) => toolCallId === call.id)?.content,
      ]);
    const action = detector.addTurn(calls);
    if (action === "end") {
      pi.appendEntry(LOOP_ENTRY, { kind: "loop" });
      ctx.abort();
    }
    if (action !== "notify") return undefined;
    const content = formatSystemNotice(LOOP_NOTICE);
    return { entries: [...entries, { type: "custom_message", customType: LOOP_ENTRY, content, display: false }] };
  });
}
