import { expect, test, vi } from "vitest";
import { formatProgress } from "../../src/until/format.ts";
import { formatStartResult } from "../../src/until/messages.ts";
import { HOUR, parsePlan, SECOND, SimulatedSession } from "./support.ts";

const DAY = 24 * HOUR;
const DAILY = { action: "repeat", instruction: "Triage.", cron: "0 9 * * *", timeoutSeconds: 365 * 86_400 } as const;
const REMINDER = { action: "start", label: "Call back", timeoutSeconds: 7200 } as const;

function createBerlinSession(localTime: string) {
  const session = new SimulatedSession();
  vi.stubEnv("TZ", "Europe/Berlin");
  vi.setSystemTime(new Date(localTime));
  return session;
}

/** Returns the local times of the ticks on a machine that is awake for only 5 seconds of each half hour. */
async function collectTickTimes(session: SimulatedSession, ms: number) {
  const ticks = [];
  for (const end = Date.now() + ms; Date.now() < end;) {
    await session.shiftWallClock(HOUR / 2 - 5 * SECOND);
    if (session.pendingWakes.size > 0) ticks.push(new Date().toString().slice(4, 21).replace(" 2027", ""));
    if (session.pendingWakes.size > 0) session.deliverOldestWake()();
  }
  return ticks;
}

test.each([
  ["0 9 * * *", "2027-03-26T12:00", ["Mar 27 09:00", "Mar 28 09:00", "Mar 29 09:00"]],
  ["0 9 * * *", "2027-10-29T12:00", ["Oct 30 09:00", "Oct 31 09:00", "Nov 01 09:00"]],
  ["30 2 * * *", "2027-03-26T12:00", ["Mar 27 02:30", "Mar 28 03:00", "Mar 29 02:30"]],
  ["30 2 * * *", "2027-10-29T12:00", ["Oct 30 02:30", "Oct 31 02:30", "Nov 01 02:30"]],
])("cron %s started at %s ticks once a day across a daylight saving transition", async (cron, from, ticks) => {
  const session = createBerlinSession(from);
  await session.startWatch({ ...DAILY, cron });
  expect(await collectTickTimes(session, 3 * DAY)).toEqual(ticks);
  expect(session.watch.missedTicks).toBe(0);
});

test("delivers a tick that was due during a system sleep once, and the next tick on schedule", async () => {
  const session = createBerlinSession("2027-06-01T23:00");
  await session.startWatch(DAILY);
  await session.shiftWallClock(12 * HOUR - 5 * SECOND);
  expect(session.pendingWakeTexts).toEqual([expect.stringContaining("0 ticks missed")]);
  session.deliverOldestWake()();
  expect(await collectTickTimes(session, DAY)).toEqual(["Jun 03 09:00"]);
  await session.shiftWallClock(3 * DAY);
  expect(session.pendingWakeTexts).toEqual([expect.stringContaining("2 ticks missed")]);
});

test("does not repeat a cron tick when the clock is set back", async () => {
  const session = createBerlinSession("2027-06-01T08:00");
  await session.startWatch(DAILY);
  expect(await collectTickTimes(session, 2 * HOUR)).toEqual(["Jun 01 09:00"]);
  vi.setSystemTime(Date.now() - 2 * HOUR);
  expect(await collectTickTimes(session, 26 * HOUR)).toEqual(["Jun 02 09:00"]);
});

test("an interval of months does not overflow a timer", async () => {
  const session = new SimulatedSession();
  await session.startWatch({ ...DAILY, cron: "", intervalSeconds: 100 * 86_400 });
  await session.advanceTime(HOUR);
  expect(session.pendingWakeTexts).toEqual([]);
  await session.shiftWallClock(100 * DAY);
  expect(session.pendingWakeTexts).toEqual([expect.stringContaining("follow-up 1 is due")]);
});

test.each([
  ["0 9 * * *", "next 09:00"],
  ["0 7 * * *", "next Wed 07:00"],
  ["0 9 1 7 *", "next Jul 01 09:00"],
])("formats the next due time of cron %s as %j", async (cron, expected) => {
  const session = createBerlinSession("2027-06-01T08:00");
  await session.startWatch({ ...DAILY, cron });
  expect(formatProgress(session.watches.listRunning()[0])).toBe(`${expected} · 0 delivered · 0 missed`);
});

test.each([
  [{ cron: "0 0 30 2 *" }, "matches no future date"],
  [{ cron: "0 9 1 1 *", timeoutSeconds: 86_400 }, /expire before its first tick: timeoutSeconds is 1d.* in 214d/],
  [{ cron: "* * * * * *" }, "exactly 5 parts"],
  [{ cron: "61 * * * *" }, "minute: 61"],
  [{ cron: "2027-06-02T09:00:00" }, "cron must have five fields (minute, hour, day, month and weekday)"],
  [{ intervalSeconds: 60 }, "with cron does not accept intervalSeconds"],
])("rejects a cron recurrence with %j", (overrides, message) => {
  createBerlinSession("2027-06-01T08:00");
  expect(() => parsePlan({ ...DAILY, ...overrides })).toThrow(message);
});

test("a reminder runs no check, and wakes the agent once at its due time", async () => {
  const session = createBerlinSession("2027-06-01T08:00");
  expect(formatStartResult(await session.startWatch(REMINDER))).toContain("is due in 2h (10:00 local time)");
  await session.advanceTime(2 * HOUR - 1);
  expect(session.pendingWakeTexts).toEqual([]);
  await session.advanceTime(1);
  expect([session.pendingWakeTexts, session.checkStartSeconds, vi.getTimerCount()]).toEqual([
    [expect.stringMatching(/"Call back" is due/)],
    [],
    0,
  ]);
});
