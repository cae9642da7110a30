// Parses the numbers and durations that occur both in rate limit headers and in error messages.
import { DAY_MS, MINUTE_MS } from "../util/timers.ts";

const UNIT_MS = { ms: 1, s: 1000, m: MINUTE_MS, h: 60 * MINUTE_MS, d: DAY_MS, w: 7 * DAY_MS };
const DURATION_PART = String.raw`(\d+(?:\.\d+)?) ?(ms|millisecond|s|sec|second|m|min|minute|h|hr|hour|d|day|week)s?(?![a-z])`;

/** A regular expression source that matches durations such as "1h2m3s" and "3 hours and 4 minutes". */
export const DURATION = `${DURATION_PART}(?:(?:,| |and)*${DURATION_PART})*`;

/** Returns undefined unless all of `text` matches `DURATION`. */
export function parseDurationMs(text: string): number | undefined {
  if (!new RegExp(`^${DURATION}$`, "i").test(text)) return undefined;
  let durationMs = 0;
  for (const [, amount, unit = ""] of text.toLowerCase().matchAll(new RegExp(DURATION_PART, "g"))) {
    durationMs += Number(amount) * UNIT_MS[(/^m(s|illi)/.test(unit) ? "ms" : unit[0]) as keyof typeof UNIT_MS];
  }
  return durationMs;
}

/** Interprets a number by magnitude: as epoch milliseconds, epoch seconds, or seconds from `now`. */
export function parseNumericReset(digits: string | undefined, now: number): number | undefined {
  const value = Number(digits);
  if (Number.isNaN(value)) return undefined;
  if (value > 1e12) return value;
  return value > 1e9 ? value * 1000 : now + value * 1000;
}
