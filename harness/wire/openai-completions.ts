import { extractText, type Json, type WireFormat } from "./format.ts";
import { findUnpairedCalls } from "./rules.ts";

export const openaiCompletions: WireFormat = {
  path: /\/chat\/completions$/,
  parseRequest: ({ model, messages, tools = [] }) => ({
    model,
    messages: messages.map(({ role, content, tool_calls, tool_call_id }: Json) => ({
      role,
      text: extractText(content),
      ...(tool_calls && { calls: tool_calls.map(({ id }: Json) => id) }),
      ...(tool_call_id && { toolCallId: tool_call_id }),
    })),
    tools: tools.map(({ function: { name, parameters } }: Json) => ({ name, schema: parameters })),
  }),
  // Servers that implement this API differ in their other rules.
  findViolations: (_, { messages }) => findUnpairedCalls(messages),
  buildEvents({ text, calls, usage: { input, cacheRead, output } }) {
    const toolCalls = calls.map(({ id, name, args }, index) => ({
      index,
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    const delta = { role: "assistant", content: text, tool_calls: calls.length > 0 ? toolCalls : undefined };
    const usage = {
      prompt_tokens: input + cacheRead,
      prompt_tokens_details: { cached_tokens: cacheRead },
      completion_tokens: output,
      total_tokens: input + cacheRead + output,
    };
    return [
      { choices: [{ index: 0, delta, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }] },
      { choices: [], usage },
    ];
  },
  end: "[DONE]",
};
