import type { AgentToolResult, ExtensionToolContext } from "@earendil-works/pi-coding-agent";

/** The context that pi passes to a tool's `execute`. */
export interface ToolCall {
  toolCallId: string;
  ctx: ExtensionToolContext;
  signal?: AbortSignal;
}

/** Joins the text parts of a message or tool result with newlines. */
export function extractText(content: string | AgentToolResult<unknown>["content"]): string {
  return typeof content === "string" ? content : content.map((part) => ("text" in part ? part.text : "")).join("\n");
}
