import { join } from "node:path";
import { expect, test } from "vitest";
import { buildToolCallPrompt, replyWithToolCalls } from "../../harness/tool-call-model.ts";
import { waitUntil } from "../../harness/wait.ts";
import { createTestEnvironment } from "../temp-environment.ts";

const MODEL = {
  id: "scripted",
  contextWindow: 1_000_000,
  cost: { input: 10, output: 1, cacheRead: 0.1, cacheWrite: 0 },
  // pi refreshes the cache 10 seconds before it expires, which is every 0.2 seconds with this lifetime.
  promptCache: { short: 10.2 },
};

/** Records the final action of each decision after the model's last reply. No event reports that action. */
const DECISION_LOG_EXTENSION = `
  import { appendFileSync } from "node:fs";
  import { ExtensionRunner } from "@earendil-works/pi-coding-agent";
  export default (pi) => {
    let hasReplied = false;
    pi.on("message_end", ({ message }) => void (hasReplied ||= message.stopReason === "stop"));
    const { emitCacheWarmingDecision } = ExtensionRunner.prototype;
    ExtensionRunner.prototype.emitCacheWarmingDecision = async function (event) {
      const action = await emitCacheWarmingDecision.call(this, event);
      if (hasReplied) appendFileSync("decisions", action + "\\n");
      return action;
    };
  };`;

const JOB = { tool: "job_start", args: { command: "sleep 60" } };
const buildReminder = (minutes, args = {}) => ({
  tool: "until",
  args: { action: "start", label: "Check", timeoutSeconds: minutes * 60, ...args },
});

test.each([
  ["stop", "an idle session with a reminder in 40 minutes", "rpc", [buildReminder(40)]],
  ["warm", "an idle session with reminders in 20 and 40 minutes", "rpc", [buildReminder(20), buildReminder(40)]],
  ["warm", "an idle session whose reminder only notifies", "rpc", [buildReminder(40, { wake: "notify" })]],
  ["warm", "an idle session with a job and a reminder in 40 minutes", "rpc", [JOB, buildReminder(40)]],
  ["warm", "a waiting run with a reminder in 40 minutes", "json", [buildReminder(40)]],
  ["stop", "a waiting run with a reminder in 70 minutes", "json", [buildReminder(70)]],
])("the cache warming action is %s for %s", async (expectedAction, _, mode, calls) => {
  const testEnv = await createTestEnvironment({
    script: (request) => ({ ...(replyWithToolCalls(request) ?? { text: "Waiting." }), tokens: 100_000 }),
    extensions: { log: DECISION_LOG_EXTENSION },
    files: { decisions: "" },
  });
  const modelsPath = join(testEnv.agentDir, "models.json");
  const { local } = JSON.parse(testEnv.readFile(modelsPath)).providers;
  testEnv.writeFile(modelsPath, { providers: { local: { ...local, models: [MODEL] } } });
  const prompt = buildToolCallPrompt(...calls);
  if (mode === "rpc") await testEnv.startPi().prompt(prompt);
  else testEnv.spawn("pi", ["--mode", "json", "--stay-for-wakes"]).stdin.end(prompt);
  const [lastAction] = await waitUntil(() => /stop|(?<=warm\nwarm\n)warm/.exec(testEnv.readFile("decisions")));
  expect(lastAction).toBe(expectedAction);
});
