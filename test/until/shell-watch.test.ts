import { expect, test, vi } from "vitest";
import { formatStartResult } from "../../src/until/messages.ts";
import { parseUntilCommand } from "../../src/until/slash-arguments.ts";
import { saveWatch } from "../../src/until/store.ts";
import { HOUR, SECOND, SimulatedSession } from "./support.ts";

const WATCH = { action: "start", condition: "test -f done" } as const;
const COMMAND_NOT_FOUND = { exitCode: 127, executionError: "gone: command not found" };

test("checks immediately, then one interval after each check ends, until a check exits 0", async () => {
  const session = new SimulatedSession();
  session.condition = { exitCode: 1, durationMs: 10 * SECOND };
  expect(formatStartResult(await session.startWatch(WATCH))).toContain("is still on its first check");
  await session.advanceTime(70 * SECOND);
  expect(formatStartResult(session.watch)).toContain("is not true yet");
  expect(session.pendingWakeTexts).toEqual([]);
  session.condition = { exitCode: 0 };
  await session.advanceTime(HOUR);
  expect(session.checkStartSeconds).toEqual([0, 40, 80]);
  expect(session.pendingWakeTexts).toEqual([expect.stringContaining("succeeded after 1m 20s and 3 checks")]);
  expect(vi.getTimerCount()).toBe(0);
});

test.each([
  [0, "succeeded"],
  [1, "timedOut"],
])("runs a final check at the deadline, where exit code %i results in status %s", async (exitCode, status) => {
  const session = new SimulatedSession();
  await session.startWatch({ ...WATCH, timeoutSeconds: 45 });
  await session.advanceTime(40 * SECOND);
  session.condition = { exitCode };
  await session.advanceTime(HOUR);
  expect(session.checkStartSeconds).toEqual([0, 30, 45]);
  expect([...session.pendingWakes.values()]).toMatchObject([
    { customType: "pi-until", details: { receipt: { status } } },
  ]);
});

test("runs a final check after a check that started before the deadline", async () => {
  const session = new SimulatedSession();
  session.condition = { exitCode: 1, durationMs: 4 * SECOND };
  await session.startWatch({ ...WATCH, timeoutSeconds: 3 });
  session.condition = { exitCode: 0 };
  await session.advanceTime(3 * SECOND);
  expect(session.watch).toMatchObject({ status: "succeeded", attempts: 2 });
});

test("kills a hanging check, counts it as false, and times out at most 5 s after the deadline", async () => {
  const session = new SimulatedSession();
  session.condition = { exitCode: 0, durationMs: HOUR };
  const { startedAt } = await session.startWatch({ ...WATCH, checkTimeoutSeconds: 60, timeoutSeconds: 100 });
  await session.advanceTime(HOUR);
  expect(session.checkStartSeconds).toEqual([0, 90]);
  expect(session.watch).toMatchObject({
    status: "timedOut",
    finishedAt: startedAt + 105 * SECOND,
    lastCheck: { killed: true },
  });
});

test("a condition that has run before fails only after three consecutive execution errors", async () => {
  const session = new SimulatedSession();
  await session.startWatch(WATCH);
  for (const condition of [
    COMMAND_NOT_FOUND,
    COMMAND_NOT_FOUND,
    { exitCode: 1 },
    COMMAND_NOT_FOUND,
    COMMAND_NOT_FOUND,
    COMMAND_NOT_FOUND,
  ]) {
    expect(session.watch.status).toBe("running");
    session.condition = condition;
    await session.advanceTime(30 * SECOND);
  }
  expect(session.pendingWakeTexts).toEqual([expect.stringMatching(/failed.*gone: command not found/s)]);
});

test("wakes the agent immediately if the first check reports an execution error after the tool has returned", async () => {
  const session = new SimulatedSession();
  session.condition = { ...COMMAND_NOT_FOUND, durationMs: 2 * SECOND };
  await session.startWatch(WATCH);
  await session.advanceTime(SECOND);
  expect(session.pendingWakeTexts).toEqual([expect.stringContaining("gone: command not found")]);
});

test("with wake: notify, a timeout notifies only the user", async () => {
  const session = new SimulatedSession();
  await session.startWatch({ ...WATCH, wake: "notify", timeoutSeconds: 5 });
  await session.advanceTime(HOUR);
  expect([session.pendingWakeTexts, session.notices]).toEqual([[], [expect.stringContaining("timed out")]]);
});

/** Starts a watch that checks daily for 23 days, and advances the clock by one hour. */
async function startLongWatch() {
  const session = new SimulatedSession();
  await session.startWatch({ ...WATCH, intervalSeconds: 86_400, timeoutSeconds: 2_000_000 });
  await session.advanceTime(HOUR);
  return session;
}

test("a long interval and lifetime do not overflow a timer", async () => {
  expect((await startLongWatch()).checkStartSeconds).toHaveLength(1);
});

test("runs one check after a system sleep, even if the deadline has passed", async () => {
  const session = await startLongWatch();
  await session.shiftWallClock(10 * 24 * HOUR);
  await session.advanceTime(HOUR);
  expect(session.checkStartSeconds).toHaveLength(2);
  await session.shiftWallClock(100 * 24 * HOUR);
  expect(session.watch).toMatchObject({ status: "timedOut", attempts: 3 });
});

test("setting the clock back delays the next check by one second", async () => {
  const session = new SimulatedSession();
  await session.startWatch(WATCH);
  await session.shiftWallClock(-HOUR);
  await session.advanceTime(60 * SECOND);
  expect(session.checkStartSeconds).toEqual([0, 31 - 3600, 61 - 3600]);
});

test("retries posting a result after a write error", async () => {
  const session = new SimulatedSession();
  await session.startWatch(WATCH);
  session.condition = { exitCode: 0 };
  session.isDiskFull = true;
  await session.advanceTime(30 * SECOND);
  expect([session.pendingWakeTexts, session.errors[0]]).toEqual([[], new Error("no space left")]);
  session.isDiskFull = false;
  await session.advanceTime(2 * SECOND);
  expect(session.pendingWakeTexts).toHaveLength(1);
});

test("posts a result that was not posted before a crash when the session is reopened", async () => {
  const session = new SimulatedSession();
  await session.startWatch(WATCH);
  session.condition = { exitCode: 0 };
  await session.advanceTime(30 * SECOND);
  await session.reopen("crash", () => saveWatch(session.directory, { ...session.watch, id: "0000abcd" }));
  expect(session.pendingWakeTexts).toHaveLength(2);
  expect(await session.readStoredWatches("open")).toEqual([]);
});

test("stores the first error only for a watch that the user started", async () => {
  const session = new SimulatedSession();
  await session.startWatch(WATCH);
  await session.watches.startWatch(parseUntilCommand("make sure", "/"));
  for (const errorLine of ["No rule to make target", "a later error"]) {
    session.condition = { exitCode: 2, errorLine };
    await session.advanceTime(30 * SECOND);
  }
  expect(session.watches.listLoaded().map(({ watch }) => watch.firstError)).toEqual([
    undefined,
    "No rule to make target",
  ]);
});
