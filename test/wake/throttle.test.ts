import { readdirSync } from "node:fs";
import { beforeEach, expect, test, vi } from "vitest";
import { WakeThrottle } from "../../src/wake/throttle.ts";
import { createThrottleSession, useFakeClock } from "./support.ts";

// Fake timers would advance while a real asynchronous readdir is in progress.
vi.mock("node:fs/promises", () => ({ readdir: async (path) => readdirSync(path) }));

beforeEach(useFakeClock);

test.each(["afterTools", "afterRun"] as const)(
  "delays the third duplicate %s wake by 2 s, doubling up to 15 minutes",
  async (urgency) => {
    const { pi, measureDelays } = createThrottleSession();
    const seconds = await measureDelays(13, (n) => [`Job j${n} crashed`, { urgency }]);
    expect(seconds).toEqual([0, 0, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900]);
    expect(pi.entries.map(({ content }) => content.includes("keeps repeating")).indexOf(true)).toBe(2);
    const adviceIndexes = pi.entries.flatMap(({ content }, index) => (content.includes("will not help") ? index : []));
    expect(adviceIndexes).toEqual([2]);
    expect(pi.notifications).toEqual([expect.stringContaining("Job j2 crashed")]);
  },
);

test("appends a wake's advice once, and again after the context has changed", async () => {
  const { pi, deliver } = createThrottleSession();
  for (const content of ["first", "second"]) await deliver(content, { advice: "Check it." });
  pi.dispatcher.adviceTracker.clear();
  await deliver("third", { advice: "Check it." });
  expect(pi.entries.map(({ content }) => content)).toEqual(["first\nCheck it.", "second", "third\nCheck it."]);
});

test("a job that is restarted after every crash costs 42 turns in eight hours", async () => {
  const { pi, deliver } = createThrottleSession();
  while (performance.now() < 8 * 3_600_000) await deliver(`Job j${pi.entries.length} exited with code 1 after 2s.`);
  expect(pi.entries).toHaveLength(42);
});

test("resets the delay of a key that has been inactive for 15 minutes", async () => {
  const { measureDelays } = createThrottleSession();
  const backup = (n) => [`backup ${n} ok`];
  expect(await measureDelays(4, backup)).toEqual([0, 0, 2, 4]);
  await vi.advanceTimersByTimeAsync(15 * 60_000);
  expect(await measureDelays(3, backup)).toEqual([0, 0, 2]);
});

/** Simulates an eight-hour run in which every batch of tool calls reports two crashes. */
function simulateFailingRun() {
  const notifications = [];
  const throttle = new WakeThrottle((text) => notifications.push(text));
  const runBatch = (...failures: string[]) => {
    for (const text of failures) throttle.countFailure({ text, exitCode: 1, preview: text });
    return throttle.endToolBatch();
  };
  let turnCount = 0;
  for (let ms = 0; ms < 8 * 3_600_000; turnCount++) ms += runBatch(`j${turnCount} crashed`, "j0 crashed");
  return { throttle, runBatch, turnCount, notifications };
}

test("throttles a repeated failure in a tool result once per batch", () => {
  const { turnCount, notifications } = simulateFailingRun();
  expect([turnCount, notifications.length]).toEqual([42, 1]);
});

test("delays after a batch of tool calls only if all of its failures are duplicates", () => {
  const { runBatch } = simulateFailingRun();
  expect([runBatch(), runBatch("j1 crashed", "j2 hung"), runBatch("j1 crashed")]).toEqual([0, 0, 900_000]);
});

test("resets the tool failure counts at the end of a run", () => {
  const { throttle, runBatch } = simulateFailingRun();
  throttle.onRunEnd();
  expect([runBatch("j1 crashed"), runBatch("j2 crashed"), runBatch("j3 crashed")]).toEqual([0, 0, 2000]);
});

test("delivers a different wake immediately, and the throttled wakes later as one message with counts", async () => {
  const { pi, post, runNextTurn, deliver, measureDelays } = createThrottleSession();
  await measureDelays(6, () => ["error 1"]);
  for (const number of [1, 1, 2, 1]) post(`error ${number}`);
  expect(await deliver("deployed")).toBe(0);
  await pi.startRun();
  await pi.finishToolBatch(false);
  await pi.settle(false);
  expect(pi.entries.at(-1).content).toBe("deployed");
  expect(await runNextTurn()).toBeGreaterThan(25);
  expect(pi.entries.at(-1).content).toMatch(
    /^error 1\n\(Received 3 times.\)\n\nerror 2\n\n\(This event occurred 4 times/,
  );
  expect(pi.listRecordedIds()).toHaveLength(11);
});

test("counts duplicates in one message as one delivery", async () => {
  const { pi, post, runNextTurn, deliver } = createThrottleSession();
  for (let n = 0; n < 12; n++) post("disk error");
  expect([await runNextTurn(), await deliver("disk error"), pi.notifications]).toEqual([0, 0, []]);
});

test("delivers the accumulated wakes immediately and merged after a reset", async () => {
  const { pi, post, runNextTurn, measureDelays } = createThrottleSession();
  await measureDelays(5, (n) => [`error ${n}`, { urgency: "afterRun" }]);
  for (const n of [5, 6, 7]) post(`error ${n}`, { urgency: "afterRun" });
  await pi.dispatcher.poll();
  pi.dispatcher.throttle.reset();
  expect(await runNextTurn()).toBe(0);
  expect(pi.entries.at(-1).content).toBe("error 5\n\nerror 6\n\nerror 7\n\n(This event occurred 3 times in total.)");
});

test("a wake from the user resets the throttle", async () => {
  const { deliver, measureDelays } = createThrottleSession();
  expect(await measureDelays(3, () => ["crashed"])).toEqual([0, 0, 2]);
  expect(await measureDelays(3, () => ["Try the other port.", { fromUser: true }])).toEqual([0, 0, 0]);
  expect(await deliver("crashed")).toBe(0);
});

test("does not throttle identical wakes that have distinct dedupe keys", async () => {
  const { measureDelays } = createThrottleSession();
  expect(await measureDelays(4, (n) => ["tick", { gist: `tick ${n}` }])).toEqual([0, 0, 0, 0]);
});

test("shows the user the preview of a throttled wake instead of its content", async () => {
  const { pi, measureDelays } = createThrottleSession();
  await measureDelays(3, () => ["text for the model", { preview: "build failed" }]);
  expect(pi.notifications).toEqual([expect.stringMatching(/\nbuild failed$/)]);
});
