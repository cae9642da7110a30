import { extractText, type Json, type Message, type Tool, type WireFormat } from "./format.ts";
import { checkArrayItems, checkRule, checkTools, findUnpairedCalls } from "./rules.ts";

const NAME = /^[\w-]{1,64}$/;
const MIN_OUTPUT_TOKENS = 16;

export const openaiResponses: WireFormat = {
  path: /\/responses$/,
  parseRequest: ({ model, instructions, input, tools = [] }) => ({
    model,
    messages: input.reduce(addItem, instructions ? [{ role: "system", text: instructions }] : []),
    tools: tools.map(({ name, parameters, strict }: Json) => ({ name, schema: parameters, strict })),
  }),
  findViolations: (body, { messages, tools }) => [
    ...checkRule(!(body.max_output_tokens < MIN_OUTPUT_TOKENS), "max_output_tokens is too low"),
    ...findUnpairedCalls(messages),
    ...checkTools(tools, NAME, (schema, tool) => [...checkArrayItems(schema), ...checkStrictSchema(schema, tool)]),
  ],
  buildEvents({ model, text, calls, usage: { input, cacheRead, output } }) {
    const content = [{ type: "output_text", text, annotations: [] }];
    const items = [
      ...(text ? [{ type: "message", id: "msg_scripted", role: "assistant", status: "completed", content }] : []),
      ...calls.map(({ id, name, args }) => ({
        type: "function_call",
        id: `fc_${id}`,
        call_id: id,
        name,
        arguments: JSON.stringify(args),
      })),
    ];
    const usage = {
      input_tokens: input + cacheRead,
      input_tokens_details: { cached_tokens: cacheRead },
      output_tokens: output,
      total_tokens: input + cacheRead + output,
    };
    const response = { id: "resp_scripted", model };
    return [
      { type: "response.created", response },
      ...items.flatMap((item, output_index) => [
        { type: "response.output_item.added", output_index, item },
        { type: "response.output_item.done", output_index, item },
      ]),
      { type: "response.completed", response: { ...response, status: "completed", output: items, usage } },
    ];
  },
};

/** Merges the items of one reply (its text, then each call) into one message. */
function addItem(messages: Message[], { type, role, content, call_id, output }: Json): Message[] {
  const last = messages.at(-1);
  if (type === "function_call_output") messages.push({ role: "tool", text: extractText(output), toolCallId: call_id });
  else if (type !== "function_call")
    messages.push({ role: role === "developer" ? "system" : role, text: extractText(content) });
  else if (last?.role === "assistant") last.calls = [...(last.calls ?? []), call_id];
  else messages.push({ role: "assistant", text: "", calls: [call_id] });
  return messages;
}

function checkStrictSchema(
  { type, properties = {}, required = [], additionalProperties }: Json,
  { strict }: Tool,
): string[] {
  const isClosed = additionalProperties === false && Object.keys(properties).every((key) => required.includes(key));
  return checkRule(
    !strict || type !== "object" || isClosed,
    "a strict object allows additional properties or has an optional property",
  );
}
