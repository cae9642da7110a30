import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { writeInboxMessage } from "../../../src/wake/inbox.ts";
import { createTestEnvironment } from "../../temp-environment.ts";
import { useSharedPi } from "../shared-pi.ts";

const hasRepeatWarning = ({ text }) => text.includes("keeps repeating");
const newSession = useSharedPi();

test("an edit or a user message resets the throttle, and the user is notified once", async () => {
  const edits = {
    "fix it": callTool("write", { path: "fix.txt", content: "fixed" }),
    "patch it": callTool("bash", { command: "echo more >> fix.txt; false" }),
  };
  const { testEnv, pi } = await newSession(({ last }) => edits[/\w+ it$/m.exec(last.text)?.[0]]);
  await pi.prompt("hello");
  const directory = `${testEnv.home}/.pi/wake/${(await pi.send({ type: "get_state" })).data.sessionId}`;
  const deliverAndCheckWarning = async (text: string) => {
    const runCount = pi.getEvents("agent_settled").length;
    writeInboxMessage(directory, { text });
    await waitUntil(() => pi.getEvents("agent_settled").length > runCount);
    return hasRepeatWarning(testEnv.model.requests.at(-1).last);
  };
  expect([
    await deliverAndCheckWarning("error 1"),
    await deliverAndCheckWarning("error 2"),
    await deliverAndCheckWarning("error 3"),
  ]).toEqual([false, false, true]);
  await deliverAndCheckWarning("fix it");
  expect([await deliverAndCheckWarning("error 4"), await deliverAndCheckWarning("error 5")]).toEqual([false, false]);
  await pi.prompt("I see");
  expect(await deliverAndCheckWarning("error 6")).toBe(false);
  await deliverAndCheckWarning("patch it");
  expect([await deliverAndCheckWarning("error 7"), await deliverAndCheckWarning("error 8")]).toEqual([false, false]);
  expect(pi.getNotifications()).toEqual([expect.stringMatching(/receiving the same event.*error 3/s)]);
});

test("a JSON run with --stay-for-wakes waits for a throttled wake and records its deadline", async () => {
  const startReminder = callTool("until", { action: "start", timeoutSeconds: 1, label: "look again" });
  const script = ({ last }) => (last.role === "tool" || hasRepeatWarning(last) ? undefined : startReminder);
  const testEnv = await createTestEnvironment({ script });
  const { code, stdout } = await testEnv.run("pi", ["--mode", "json", "--no-session", "--stay-for-wakes"], {
    input: "go",
  });
  const events = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const delayEntries = events.filter(({ entry }) => entry?.customType === "nightjar-held").map(({ entry }) => entry);
  expect([code, delayEntries.length, delayEntries[0].data.version]).toEqual([0, 1, 1]);
  const answer = events.findLast(({ type, message }) => type === "message_end" && message.role === "assistant");
  expect(answer.message.timestamp).toBeGreaterThanOrEqual(delayEntries[0].data.until - 1);
  expect(hasRepeatWarning(testEnv.model.requests.at(-1).last)).toBe(true);
});

test("throttles a job that crashes before job_start returns, until another wake or a user message arrives", async () => {
  const restart = callTool("job_start", { command: "echo no port; exit 1" });
  const script = ({ last }) => (last.text === "stop" ? undefined : restart);
  const { testEnv, pi } = await newSession(script);
  const { requests } = testEnv.model;
  const directory = `${testEnv.home}/.pi/wake/${(await pi.send({ type: "get_state" })).data.sessionId}`;
  const waitForCrashCount = (count: number) =>
    waitUntil(
      () => pi.getEvents("message_end").filter(({ message }) => message.role === "toolResult").length === count,
    );
  writeInboxMessage(directory, { text: "go" });
  await waitForCrashCount(4);
  writeInboxMessage(directory, { text: "other event" });
  await waitForCrashCount(5);
  await pi.send({ type: "steer", message: "stop" });
  await waitUntil(() => pi.getEvents("agent_settled").length > 0);
  expect(requests.map(({ last }) => hasRepeatWarning(last))).toEqual([false, false, false, true, false, false]);
  expect(requests[3].at - requests[2].answeredAt).toBeGreaterThanOrEqual(2000);
  expect(requests[4].last.text).toContain("other event");
  expect(requests.at(-1).messages.filter(hasRepeatWarning)).toHaveLength(1);
  expect(pi.getNotifications()).toEqual([expect.stringMatching(/receiving the same event.*no port/s)]);
});
