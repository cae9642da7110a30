import { formatSingleLine } from "../text/sanitize.ts";
import { getNextCronTime } from "./cron.ts";

const TIME_OF_DAY = /^(?:([01]?\d|2[0-3]):([0-5]\d)|(0?[1-9]|1[0-2])(?::([0-5]\d))? ?([ap])\.?m\.?)$/i;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?$/;
const MAX_ERROR_CHARS = 60;

/** Converts a time such as "17:30" or "5:30 pm" to a daily cron expression. Returns undefined for other text. */
export function convertTimeOfDayToCron(text: string): string | undefined {
  const [isTime, hour, minute, hour12, minute12 = "0", meridiem] = TIME_OF_DAY.exec(text) ?? [];
  if (!isTime) return undefined;
  const hours = meridiem ? (Number(hour12) % 12) + (meridiem.toLowerCase() === "p" ? 12 : 0) : Number(hour);
  return `${Number(minute ?? minute12)} ${hours} * * *`;
}

/** Returns the epoch time of `at`: the next occurrence of a local time of day, or an ISO 8601 date and time. */
export function parseReminderTime(at: string, now: number): number {
  const cron = convertTimeOfDayToCron(at.trim());
  const time = cron ? getNextCronTime(cron, now) : parseIsoTime(at.trim());
  if (time) return time;
  throw new Error(
    `at must be a local time such as "17:30" or "5:30 pm", or an ISO time such as "2030-01-31T17:30", not "${formatSingleLine(at, MAX_ERROR_CHARS)}".`,
  );
}

/** A time without an offset is local. */
function parseIsoTime(text: string): number | undefined {
  const [, date, time, offset = ""] = ISO_TIME.exec(text) ?? [];
  // `Date` accepts a nonexistent day such as February 30, and moves it to the next month.
  if (!date || !new Date(date).toJSON()?.startsWith(date)) return undefined;
  return Date.parse(`${date}T${time}${offset}`) || undefined;
}
