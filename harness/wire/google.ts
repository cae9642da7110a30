import { extractText, type Json, type Message, type WireFormat } from "./format.ts";
import { checkArrayItems, checkFirstAndLastRole, checkRule, checkTools, findUnpairedCalls } from "./rules.ts";

const PATH = /\/models\/(.+):streamGenerateContent/;
const NAME = /^[a-zA-Z_][\w.:-]{0,63}$/;

export const google: WireFormat = {
  path: PATH,
  parseRequest: ({ systemInstruction, contents, tools = [] }, path) => ({
    model: PATH.exec(path)?.[1] ?? "",
    messages: [{ role: "system", text: extractText(systemInstruction?.parts) }, ...contents.flatMap(readContent)],
    tools: tools
      .flatMap(({ functionDeclarations }: Json) => functionDeclarations)
      .map(({ name, parametersJsonSchema, parameters }: Json) => ({
        name,
        schema: parametersJsonSchema ?? parameters,
      })),
  }),
  findViolations: ({ contents }, { messages, tools }) => [
    ...contents.flatMap((content: Json, index: number) => {
      const calls = countParts(content, "functionCall");
      return [
        ...checkRule(
          content.parts.length > 0 && content.parts.every(({ text }: Json) => text !== ""),
          "a turn is empty",
        ),
        ...checkRule(
          calls === 0 || contents[index - 1]?.role === "user",
          "a function call does not follow a user turn",
        ),
        ...checkRule(
          calls === countParts(contents[index + 1], "functionResponse"),
          "a function call has no response in the next turn",
        ),
      ];
    }),
    ...checkFirstAndLastRole(messages),
    ...findUnpairedCalls(messages),
    ...checkTools(tools, NAME, (schema) => [...checkArrayItems(schema), ...checkRequiredProperties(schema)]),
  ],
  buildEvents({ text, calls, usage: { input, cacheRead, output } }) {
    const parts = [...(text ? [{ text }] : []), ...calls.map(({ name, args }) => ({ functionCall: { name, args } }))];
    const usageMetadata = {
      promptTokenCount: input + cacheRead,
      cachedContentTokenCount: cacheRead,
      candidatesTokenCount: output,
      totalTokenCount: input + cacheRead + output,
    };
    return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata }];
  },
};

/** Call IDs are optional in this API, so calls and results are paired by name and index in the turn. */
function readContent({ role, parts }: Json): Message[] {
  const getCallIds = (key: string): string[] =>
    parts.flatMap((part: Json) => part[key] ?? []).map(({ name }: Json, index: number) => `${name}#${index}`);
  if (role === "model") return [{ role: "assistant", text: extractText(parts), calls: getCallIds("functionCall") }];
  const resultIds = getCallIds("functionResponse");
  return parts.map(({ text = "", functionResponse: result }: Json) =>
    result
      ? { role: "tool", text: result.response.output ?? result.response.error, toolCallId: resultIds.shift() }
      : { role, text },
  );
}

function countParts(content: Json, key: string): number {
  return content?.parts.filter((part: Json) => part[key]).length ?? 0;
}

function checkRequiredProperties({ properties = {}, required = [] }: Json): string[] {
  return required.flatMap((key: string) => checkRule(key in properties, `the required "${key}" is not defined`));
}
