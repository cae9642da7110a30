// Validation rules shared by several APIs. Each function returns a list of violation messages.
import type { Json, Message, Tool } from "./format.ts";

export function checkRule(condition: unknown, violation: string): string[] {
  return condition ? [] : [violation];
}

/** Each tool call must have exactly one result before the next message, and each result must have a call. */
export function findUnpairedCalls(messages: Message[]): string[] {
  const open = new Set<string>();
  for (const { toolCallId: answers, calls = [] } of [...messages, { role: "end", text: "" }]) {
    if (answers !== undefined && !open.delete(answers)) return [`the result ${answers} has no matching call`];
    if (answers === undefined && open.size > 0) return [`the call ${[...open]} has no result`];
    for (const id of calls) open.add(id);
  }
  return [];
}

export function checkFirstAndLastRole(messages: Message[]): string[] {
  return [
    ...checkRule(
      messages.find(({ role }) => role !== "system")?.role === "user",
      "the first message is not the user's",
    ),
    ...checkRule(messages.at(-1)?.role !== "assistant", "the last message is the model's"),
  ];
}

/** Calls `checkSchema` for each tool's schema and for all nested schemas. */
export function checkTools(tools: Tool[], name: RegExp, checkSchema: (schema: Json, tool: Tool) => string[]): string[] {
  return tools.flatMap((tool, index) => {
    const { schema = {} } = tool;
    const violations = [
      ...checkRule(name.test(tool.name), `its name does not match ${name}`),
      ...checkRule(tools.findIndex((other) => other.name === tool.name) === index, "it is declared twice"),
      ...checkRule(schema.type === "object", "its parameters are not an object"),
      ...checkRule(!(schema.anyOf ?? schema.oneOf ?? schema.allOf), "its parameters are a union"),
      ...listSchemas(schema).flatMap((inner) => checkSchema(inner, tool)),
    ];
    return violations.map((violation) => `the tool ${tool.name}: ${violation}`);
  });
}

export function checkArrayItems(schema: Json): string[] {
  return checkRule(schema.type !== "array" || schema.items, "an array has no items");
}

function listSchemas(schema: Json): Json[] {
  if (typeof schema !== "object" || schema === null) return [];
  const { properties = {}, $defs = {}, items, additionalProperties, anyOf, oneOf, allOf } = schema;
  const inner = [Object.values(properties), Object.values($defs), items, additionalProperties, anyOf, oneOf, allOf];
  return [schema, ...inner.flat().flatMap(listSchemas)];
}
