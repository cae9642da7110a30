import { join } from "node:path";
import { expect, test } from "vitest";
import { waitUntil } from "../../../harness/wait.ts";
import { listPendingWakeIds } from "../../../src/wake/mailbox.ts";
import { createTestEnvironment } from "../../temp-environment.ts";

const CRASH_EXTENSION = `export default (pi) => pi.on("turn_end", ({ turnIndex, toolResults }) => {
  if (turnIndex === 1 && toolResults.length > 0) process.kill(process.pid, "SIGKILL");
});`;

const BLOCKING_COMMAND = "until [ -e go ]; do sleep 0.05; done";
const START_CALLS = [
  { tool: "job_start", args: { command: BLOCKING_COMMAND } },
  { tool: "until", args: { action: "start", condition: "test -e go", paths: ["go"] } },
];
const LIST_CALLS = [{ tool: "jobs" }, { tool: "until", args: { action: "list" } }];

test("does not redeliver a job or watch result after a crash if a stored tool result contains it", async () => {
  const script = async ({ step }) => {
    if (step !== 1) return step === 0 ? { calls: START_CALLS } : undefined;
    const directory = join(testEnv.home, ".pi/wake", JSON.parse(testEnv.readFile(file).split("\n")[0]).id);
    testEnv.writeFile("go", "");
    await waitUntil(() => listPendingWakeIds(directory).length === START_CALLS.length);
    return { calls: LIST_CALLS };
  };
  const testEnv = await createTestEnvironment({ script, extensions: { CRASH_EXTENSION } });
  const file = join(testEnv.root, "session.jsonl");
  const run = (prompt) => testEnv.run("pi", ["--session", file, "-p", prompt, "--stay-for-wakes"]);
  expect((await run("Start.")).code).toBeNull();
  expect((await run("Go on.")).code).toBe(0);
  const { messages } = testEnv.model.requests.at(-1);
  const deliveries = messages.filter(({ text }) => /exited with code 0|succeeded after/.test(text));
  expect(deliveries.map(({ role }) => role)).toEqual(["tool", "tool"]);
});
