import { expect, test } from "vitest";
import { loadConfig } from "../../../../src/night-watch/state/config.ts";
import { createTestEnvironment } from "../../../temp-environment.ts";
import { stubEnvironment } from "../../simulate-task.ts";

async function loadWithProjectKeys(projectKeys, { isTrusted, flags }) {
  const testEnv = await createTestEnvironment();
  stubEnvironment(testEnv);
  testEnv.writeFile(`${testEnv.agentDir}/nightjar.json`, { tasks: { sandbox: "require", writablePaths: ["~/user"] } });
  testEnv.writeFile(".pi/night-watch/config.json", projectKeys);
  return loadConfig(testEnv.repo, isTrusted, flags);
}

test.each([
  [{ sandbox: "off" }, {}],
  [{ sandbox: "auto" }, {}],
  [{ writablePaths: ["~"] }, {}],
  [{ writablePaths: ["~"] }, { writablePaths: ["/flag"] }],
])("an untrusted project may not set %j with the flags %j", async (projectKeys, flags) => {
  await expect(loadWithProjectKeys(projectKeys, { isTrusted: false, flags })).rejects.toThrow("does not trust");
});

test("an untrusted project may require the sandbox", async () => {
  expect((await loadWithProjectKeys({ sandbox: "require" }, { isTrusted: false })).sandbox).toBe("require");
});

test("writablePaths accumulates over the user's settings, the project's config and the flags", async () => {
  const flags = { writablePaths: ["/flag"] };
  const config = await loadWithProjectKeys({ writablePaths: ["../project"] }, { isTrusted: true, flags });
  expect(config.writablePaths).toEqual(["~/user", "../project", "/flag"]);
});
