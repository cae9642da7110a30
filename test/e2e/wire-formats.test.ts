import { expect, test } from "vitest";
import { callTool } from "../../harness/model.ts";
import { gateCall } from "../../harness/task-replies.ts";
import { createTestEnvironment } from "../temp-environment.ts";
import { createTaskFixture } from "./night-watch/support.ts";

test.each(["anthropic-messages", "openai-responses", "google-generative-ai"])(
  "completes a task with a wake through the %s API",
  async (api) => {
    const command = "until [ -e work ]; do sleep 0.05; done; exit 7";
    const batch = {
      text: "Two at once.",
      calls: [...callTool("job_start", { command }).calls, ...callTool("read", { path: "gone" }).calls],
    };
    const endTurn = () => {
      fixture.testEnv.writeFile(`${fixture.getStatus().workspace}/work`, "");
      return { text: "Waiting.", cacheRead: 500 };
    };
    const fixture = await createTaskFixture({ api, worker: [[batch, endTurn, gateCall]] });
    const { code, usage } = await fixture.runTask("--criteria", "test -f work");
    expect(fixture.testEnv.model.violations).toEqual([]);
    expect([code, fixture.getRequests("reviewer").length]).toEqual([0, 1]);
    expect(fixture.getRequests("worker")[2].last.text).toContain("exited with code 7");
    // Each reply costs a tenth of a cent, and the cache read a twentieth of that.
    expect(usage.costUsd).toBeCloseTo((fixture.getRequests("worker").length + 1.05) * 0.001, 6);
  },
);

const user = { role: "user", content: "hi" };
const buildAnthropicRequest = (overrides) => ["/messages", { max_tokens: 1, messages: [user], ...overrides }];
const buildResponsesRequest = (overrides) => ["/responses", { input: [user], ...overrides }];
const buildGeminiRequest = (overrides) => [
  "/models/m:streamGenerateContent",
  { contents: [{ role: "user", parts: [{ text: "hi" }] }], ...overrides },
];
const buildObjectSchema = (properties, overrides) => ({ type: "object", properties, ...overrides });

test("the scripted model rejects requests that the real API would reject", async () => {
  const { model } = await createTestEnvironment();
  const toolUseMessage = { role: "assistant", content: [{ type: "tool_use", id: "a" }] };
  const functionCallMessage = { role: "model", parts: [{ functionCall: { name: "f" } }] };
  const buildGeminiTools = (parametersJsonSchema) => [{ functionDeclarations: [{ name: "f", parametersJsonSchema }] }];
  for (const [[path, body], violation] of [
    [buildAnthropicRequest({ messages: [user, toolUseMessage, user] }), "the call a has no result"],
    [buildAnthropicRequest({ messages: [{ role: "user", content: " " }] }), "a message is empty"],
    [buildAnthropicRequest({ tools: [{ name: "f", input_schema: buildObjectSchema({}, { anyOf: [] }) }] }), "a union"],
    [
      buildAnthropicRequest({ tools: [{ name: "f", input_schema: buildObjectSchema({ "a b": {} }) }] }),
      "not a valid property name",
    ],
    [buildResponsesRequest({ input: [user, { type: "function_call_output", call_id: "a" }] }), "has no matching call"],
    [
      buildResponsesRequest({ tools: [{ name: "f", parameters: buildObjectSchema({ list: { type: "array" } }) }] }),
      "no items",
    ],
    [
      buildResponsesRequest({ tools: [{ name: "f", strict: true, parameters: buildObjectSchema({}) }] }),
      "a strict object allows additional properties",
    ],
    [buildGeminiRequest({ contents: [functionCallMessage] }), "does not follow a user turn"],
    [buildGeminiRequest({ tools: buildGeminiTools(buildObjectSchema({}, { required: ["x"] })) }), "is not defined"],
  ]) {
    const response = await fetch(model.url + path, { method: "POST", body: JSON.stringify(body) });
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(violation)]);
  }
  expect(model.requests).toEqual([]);
});
