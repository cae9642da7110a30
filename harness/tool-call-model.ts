// A model script that makes the tool calls listed in the prompt.
import type { Reply, Request, ToolCall } from "./model.ts";

const PROMPT_PREFIX = "call ";

/** Builds a prompt for which `replyWithToolCalls` makes `calls` in one batch. */
export function buildToolCallPrompt(...calls: ToolCall[]): string {
  return PROMPT_PREFIX + JSON.stringify(calls);
}

export function replyWithToolCalls({ last }: Request): Reply | undefined {
  const isToolCallPrompt = last.role === "user" && last.text.startsWith(PROMPT_PREFIX);
  return isToolCallPrompt ? { calls: JSON.parse(last.text.slice(PROMPT_PREFIX.length)) } : undefined;
}
