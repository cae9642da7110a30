// Formats times in the local time zone. This runs inside pi, whose Bun binary may lack `Temporal`.
import { DAY_MS } from "../util/timers.ts";

/** Formats "09:00" if `time` is today, "Mon 09:00" in the next six days, and "Mar 01 09:00" otherwise. */
export function formatShortLocalTime(time: number): string {
  const date = new Date(time);
  const day = date.toDateString();
  const timeOfDay = date.toTimeString().slice(0, "09:00".length);
  if (day === new Date().toDateString()) return timeOfDay;
  const [weekday, month, dayOfMonth] = day.split(" ");
  const isSoon = time > Date.now() && time - Date.now() < 6 * DAY_MS;
  return isSoon ? `${weekday} ${timeOfDay}` : `${month} ${dayOfMonth} ${timeOfDay}`;
}

/** Formats "2030-03-01 09:00:00". */
export function formatFullLocalTime(time: number): string {
  return new Date(time).toLocaleString("sv-SE");
}
