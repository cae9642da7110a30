import { join } from "node:path";
import { expect, test } from "vitest";
import { createTestEnvironment } from "../temp-environment.ts";

/** Allows read-only tools, and the tools that a user would approve in advance. */
const PERMISSION_EXTENSION = `export default (pi) => pi.on("tool_call", ({ toolName }) => {
  const isReadOnly = pi.getAllTools().find(({ name }) => name === toolName).annotations?.readOnlyHint;
  return isReadOnly || ["bash", "review_gate"].includes(toolName) ? undefined : { block: true, reason: "It writes." };
});`;

const OAUTH_LOGIN = { type: "oauth", access: "unused", refresh: "unused", expires: Number.MAX_SAFE_INTEGER };
const SUBSCRIPTION_WARNING =
  "anthropic/scripted uses a subscription login. --max-cost counts list prices, which may differ from what the provider bills you.";

test("a permission extension that allows read-only tools does not block ask_user or submit_verdict", async () => {
  const testEnv = await createTestEnvironment({ extensions: { permissions: PERMISSION_EXTENSION } });
  const { stdout } = await testEnv.runBin("night-watch", ["doctor"]);
  expect(stdout).toContain("no hook blocks the tools of a task");
  expect(stdout).not.toContain("It writes.");
});

test.each([
  ["openrouter", []],
  ["anthropic", [SUBSCRIPTION_WARNING]],
])("an OAuth login for %s with a cost limit has the warnings %j", async (provider, expectedWarnings) => {
  const testEnv = await createTestEnvironment({ settings: { defaultProvider: provider } });
  const modelsPath = join(testEnv.agentDir, "models.json");
  const { local } = JSON.parse(testEnv.readFile(modelsPath)).providers;
  testEnv.writeFile(modelsPath, { providers: { [provider]: { ...local, apiKey: undefined } } });
  testEnv.writeFile(join(testEnv.agentDir, "auth.json"), { [provider]: OAUTH_LOGIN });
  testEnv.writeFile(join(testEnv.agentDir, "nightjar.json"), { tasks: { maxCostUsd: 5, keepAwake: false } });
  const { stdout } = await testEnv.runBin("night-watch", ["doctor"]);
  expect(stdout).toContain(`Logged in for the worker (${provider}/scripted)`);
  expect(stdout.match(/(?<=^note +)\S.*--max-cost.*/gm) ?? []).toEqual(expectedWarnings);
});
