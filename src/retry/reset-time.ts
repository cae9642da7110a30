// Parses the time at which a provider's rate limit resets. If none is found, the retry policy uses backoff.
import { DAY_MS, MINUTE_MS } from "../util/timers.ts";
import type { FailedRequest } from "./classify-error.ts";
import { parseRateLimitHeaders, parseRetryAfterHeaders } from "./reset-headers.ts";
import { DURATION, parseDurationMs, parseNumericReset } from "./reset-values.ts";

/** `at` is in epoch milliseconds. For a time without a zone, `exact` is false and `at` is its next possible value. */
export interface RateLimitReset {
  at: number;
  exact: boolean;
}

/** Time zones differ by multiples of this. */
export const ZONE_STEP_MS = 15 * MINUTE_MS;
/** The offset of UTC+14, the zone in which a local time occurs first. */
const MAX_ZONE_OFFSET_MS = 14 * 60 * MINUTE_MS;
/** A date without a zone that is further in the past than this has ended in every zone. */
const MAX_DATE_AGE_MS = 1.5 * DAY_MS;

// Error messages contain unrelated times and ids, so a time counts only after a phrase such as "try again in". A false
// match can halt a task, so phrases about the past, such as "failed again after", are excluded.
const VERB =
  "(?:(?<!(?:ed|out) )again|retry(?:delay)?|(?<!connection )resets?|renews?|wait(?: for)?|until|regain|restored|(?<!un)available)(?![a-z])";
const PREPOSITION = "(?<![a-z])(?:in|after|at|on|about|approximately|least)";
const RESET_PHRASE = String.raw`${VERB}(?:[^\d.\n]{0,30}?${PREPOSITION})?[ ~:="\\]*`;
const RESET_DURATION = new RegExp(String.raw`${RESET_PHRASE}(${DURATION})(?![\w-])`, "i");
const NUMBER_FIELD = /(?:resets?|retry)[_-]?(?:at|after|in)?(?:_seconds)?\\?"\s*:\s*\\?"?(\d+(?:\.\d+)?)(?![\w.:-])/i;

const MONTH = String.raw`(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b\.?`;
const DAY_OF_MONTH = String.raw`\d\d?(?:st|nd|rd|th)?\b`;
const WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ";
const NAMED_DATE = String.raw`(?:${WEEKDAY})?(?<monthAndDay>${MONTH} ${DAY_OF_MONTH}|${DAY_OF_MONTH} ${MONTH})(?:,? (?<year>\d{4}))?`;
const TIME = String.raw`(?<time>\d\d?(?::\d\d){1,2}|\d\d?(?= ?[ap]m\b))(?:\.\d+)?(?: ?(?<meridiem>[ap]m)\b)?`;
const ZONE = String.raw`(?<zone>(?:UTC|GMT)?[+-]\d\d:?\d\d|(?:Z|UTC|GMT)(?![\w+-]))`;
const RESET_DATE = new RegExp(
  String.raw`${RESET_PHRASE}(?:(?<isoDate>\d{4}-\d\d-\d\d)|${NAMED_DATE})(?:(?:T|,? at |,? )${TIME}(?: ?\(?${ZONE})?)?`,
  "i",
);
const RESET_TIME = new RegExp(RESET_PHRASE + TIME, "i");

export function parseResetTime(
  failure: Pick<FailedRequest, "text" | "event" | "status" | "headers">,
  now: number,
): RateLimitReset | undefined {
  const text = `${failure.text}\n${failure.event ?? ""}`;
  // A rate limit header gives the time at which the whole quota is restored, so a delay in the text is more precise.
  const at =
    parseRetryAfterHeaders(failure.headers, now) ??
    parseNumericReset(NUMBER_FIELD.exec(text)?.[1], now) ??
    parseResetDuration(text, now) ??
    parseRateLimitHeaders(failure, now);
  const reset = at === undefined ? (parseResetDate(text, now) ?? parseResetTimeOfDay(text, now)) : { at, exact: true };
  return reset && reset.at > now && !Number.isNaN(new Date(reset.at).getTime()) ? reset : undefined;
}

function parseResetDuration(text: string, now: number): number | undefined {
  const durationMs = parseDurationMs(RESET_DURATION.exec(text)?.[1] ?? "");
  return durationMs === undefined ? undefined : now + durationMs;
}

function parseResetDate(text: string, now: number): RateLimitReset | undefined {
  const groups = RESET_DATE.exec(text)?.groups;
  if (!groups) return undefined;
  const { isoDate, monthAndDay = "", year, time = "0", meridiem = "", zone } = groups;
  const timeAndZone = `${time.includes(":") ? time : `${time}:00`} ${meridiem} ${zone ?? "UTC"}`;
  const dayText = monthAndDay.replace(/(?<=\d)(?:st|nd|rd|th)/i, "");
  const dates = isoDate ? [isoDate] : (year ? [year] : listAdjacentYears(now)).map((year) => `${dayText} ${year}`);
  // A date without a year means its nearest occurrence.
  const [at = Number.NaN] = dates
    .map((date) => Date.parse(`${date} ${timeAndZone}`))
    .filter(Number.isFinite)
    .sort((a, b) => Math.abs(a - now) - Math.abs(b - now));
  if (zone) return { at, exact: true };
  if (now - at > MAX_DATE_AGE_MS) return undefined;
  return { at: Math.max(at - MAX_ZONE_OFFSET_MS, getNextZoneStep(at, now)), exact: false };
}

function parseResetTimeOfDay(text: string, now: number): RateLimitReset | undefined {
  const time = RESET_TIME.exec(text)?.groups?.time;
  if (!time) return undefined;
  const [, minutes = "0"] = time.split(":");
  return { at: getNextZoneStep(Number(minutes) * MINUTE_MS, now), exact: false };
}

/** Returns the first time after `now` that differs from `timeAsUtc` by a multiple of `ZONE_STEP_MS`. */
function getNextZoneStep(timeAsUtc: number, now: number): number {
  return timeAsUtc + (Math.floor((now - timeAsUtc) / ZONE_STEP_MS) + 1) * ZONE_STEP_MS;
}

function listAdjacentYears(now: number): number[] {
  return [-1, 0, 1].map((offset) => new Date(now).getUTCFullYear() + offset);
}
