import { extractText, type Json, type Message, type WireFormat } from "./format.ts";
import { checkFirstAndLastRole, checkRule, checkTools, findUnpairedCalls } from "./rules.ts";

const NAME = /^[\w-]{1,64}$/;
const PROPERTY = /^[\w.-]{1,64}$/;
const MAX_CACHE_BREAKPOINTS = 4;

export const anthropicMessages: WireFormat = {
  path: /\/messages(\?|$)/,
  parseRequest: ({ model, system, messages, tools = [] }) => ({
    model,
    messages: [{ role: "system", text: extractText(system) }, ...messages.flatMap(readMessage)],
    tools: tools.map(({ name, input_schema }: Json) => ({ name, schema: input_schema })),
  }),
  findViolations(body, { messages, tools }) {
    const contents: Json[][] = body.messages.map(getBlocks);
    const isBlank = (block: Json): boolean => block.type === "text" && block.text.trim() === "";
    return [
      ...checkRule(body.max_tokens > 0, "max_tokens is missing"),
      ...checkRule(
        contents.every((blocks) => blocks.length > 0 && !blocks.some(isBlank)),
        "a message is empty",
      ),
      ...checkRule(
        JSON.stringify(body).split('"cache_control":').length <= MAX_CACHE_BREAKPOINTS + 1,
        "too many cache breakpoints",
      ),
      ...checkFirstAndLastRole(messages),
      ...findUnpairedCalls(messages),
      ...checkTools(tools, NAME, ({ properties = {} }) =>
        Object.keys(properties).flatMap((key) =>
          checkRule(PROPERTY.test(key), `"${key}" is not a valid property name`),
        ),
      ),
    ];
  },
  buildEvents({ model, text, calls, usage: { input, cacheRead, output } }) {
    const blocks = [
      ...(text
        ? [
            [
              { type: "text", text: "" },
              { type: "text_delta", text },
            ],
          ]
        : []),
      ...calls.map(({ id, name, args }) => [
        { type: "tool_use", id, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(args) },
      ]),
    ];
    const usage = { input_tokens: input, cache_read_input_tokens: cacheRead, output_tokens: output };
    return [
      { type: "message_start", message: { id: "msg_scripted", role: "assistant", model, content: [], usage } },
      ...blocks.flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

function getBlocks({ content }: Json): Json[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function readMessage(message: Json): Message[] {
  const blocks = getBlocks(message);
  if (message.role === "assistant") {
    const calls = blocks.flatMap(({ type, id }) => (type === "tool_use" ? id : []));
    return [{ role: "assistant", text: extractText(blocks), calls }];
  }
  return blocks.map((block) =>
    block.type === "tool_result"
      ? { role: "tool", text: extractText(block.content), toolCallId: block.tool_use_id }
      : { role: message.role, text: extractText([block]) },
  );
}
