import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { formatFullLocalTime, formatShortLocalTime } from "../../src/text/local-time.ts";
import { formatWatchDetails } from "../../src/until/format.ts";
import { createWatch } from "../../src/until/watch.ts";
import { parsePlan } from "./support.ts";

const createReminder = (at: string) => createWatch("0000000a", parsePlan({ action: "start", label: "x", at }));

// In New York it is 10:00 on Saturday. Daylight saving time begins at 02:00 on the next day.
beforeEach(() => {
  vi.stubEnv("TZ", "America/New_York");
  vi.setSystemTime("2027-03-13T15:00:00Z");
});

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

test.each([
  ["17:30", "2027-03-13T22:30Z"],
  [" 5:30 PM", "2027-03-13T22:30Z"],
  ["12am", "2027-03-14T05:00Z"],
  ["9:00", "2027-03-14T13:00Z"],
  ["10:00", "2027-03-14T14:00Z"],
  ["2:30", "2027-03-14T07:00Z"],
  ["2027-04-01T09:00", "2027-04-01T13:00Z"],
  ["2027-04-01 09:00:30", "2027-04-01T13:00:30Z"],
  ["2027-04-01T09:00:00.000Z", "2027-04-01T09:00Z"],
  ["2027-04-01T09:00+05:30", "2027-04-01T03:30Z"],
])("a reminder at %j is due at %s", (at, expectedTime) => {
  const dueTime = Date.parse(expectedTime);
  expect(createReminder(at)).toMatchObject({ nextDueAt: dueTime, expiresAt: dueTime });
});

test.each([
  ["tomorrow", /at must be a local time such as "17:30".* not "tomorrow"/],
  ["9", "at must be a local time"],
  ["24:30", "at must be a local time"],
  ["2027-04-01", "at must be a local time"],
  ["2027-04-31T09:00", "at must be a local time"],
  ["2027-13-01T09:00", "at must be a local time"],
  ["2027-04-01T09:61", "at must be a local time"],
  ["2027-03-13T14:00Z", "not 2027-03-13 09:00:00 local time. The local time is now 2027-03-13 10:00:00."],
  ["2028-04-01T09:00", "at must be within the next 366 days"],
])("a reminder at %j is rejected", (at, message) => {
  expect(() => createReminder(at)).toThrow(message);
});

test("the details of a watch use the given time format", () => {
  const watch = createReminder("17:30");
  expect(formatWatchDetails(watch)).toMatch(/Next +2027-03-13T22:30:00\.000Z/);
  expect(formatWatchDetails(watch, formatFullLocalTime)).toMatch(
    /Started +2027-03-13 10:00:00\nNext +2027-03-13 17:30:00/,
  );
});

test.each([
  ["2027-03-13T06:00Z", "01:00"],
  ["2027-03-15T13:00Z", "Mon 09:00"],
  ["2027-03-22T13:00Z", "Mar 22 09:00"],
  ["2027-03-01T14:00Z", "Mar 01 09:00"],
])("the short local time of %s is %s", (time, expectedText) => {
  expect(formatShortLocalTime(Date.parse(time))).toBe(expectedText);
});
