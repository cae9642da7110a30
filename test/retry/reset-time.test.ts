import { expect, test } from "vitest";
import { parseResetTime } from "../../src/retry/reset-time.ts";

const NOW = Date.parse("2027-01-02T22:00:00Z");
const buildReset = (seconds, exact = true) => ({ at: NOW + seconds * 1000, exact });
/** A date without a zone occurs first in UTC+14. */
const buildZonelessReset = (localTime) => ({ at: Date.parse(`${localTime}+14:00`), exact: false });

test.each([
  [{ "retry-after": "30" }, 30],
  [{ "retry-after": "Sat, 02 Jan 2027 23:00:00 GMT" }, 3600],
  [{ "retry-after-ms": "1500", "retry-after": "2" }, 1.5],
  [{ "retry-after": "soon" }, 7],
])("the headers %o take precedence over the error text", (headers, seconds) => {
  expect(parseResetTime({ text: "Try again in 7s", headers }, NOW)).toEqual(buildReset(seconds));
});

test.each([
  [429, { "x-ratelimit-reset": String(NOW + 60_000), "x-ratelimit-remaining": "0" }, 60],
  [429, { "x-ratelimit-reset": String(NOW / 1000 + 60) }, 60],
  [429, { "ratelimit-reset": "45" }, 45],
  [429, { "x-ratelimit-reset-requests": "6m0s", "x-ratelimit-reset-tokens": "120ms" }, 360],
  [
    429,
    { "x-ratelimit-reset-requests": "6m0s", "x-ratelimit-remaining-requests": "9", "x-ratelimit-reset-tokens": "2s" },
    2,
  ],
  [
    429,
    { "anthropic-ratelimit-tokens-reset": "2027-01-02T22:01:00Z", "anthropic-ratelimit-tokens-remaining": "0" },
    60,
  ],
  [
    429,
    { "anthropic-ratelimit-unified-7d-reset": "9000", "anthropic-ratelimit-unified-7d-status": "allowed" },
    undefined,
  ],
  [429, { "x-ratelimit-reset": "600", "retry-after": "5" }, 5],
  [429, { "x-ratelimit-reset": "600", "x-ratelimit-remaining": "12" }, undefined],
  [429, { "x-ratelimit-reset": "soon" }, undefined],
  [500, { "x-ratelimit-reset": "600" }, undefined],
])("status %d with the headers %o resets in %s seconds", (status, headers, seconds) => {
  expect(parseResetTime({ text: "Failed", status, headers }, NOW)).toEqual(seconds && buildReset(seconds));
});

test("a delay in the error text takes precedence over a rate limit header", () => {
  const failure = { text: "Try again in 7s", status: 429, headers: { "x-ratelimit-reset-tokens": "1m" } };
  expect(parseResetTime(failure, NOW)).toEqual(buildReset(7));
});

test.each([
  ["Used 490 of 500 in 1 min. Please try again in 2.5s. See the docs.", buildReset(2.5)],
  ["try again in 120ms", buildReset(0.12)],
  ["Try again in ~90 min.", buildReset(5400)],
  ["retry in 1h2m3s", buildReset(3723)],
  ["It resets in 2 days, 3 hours and 4 minutes", buildReset(183_840)],
  ["Please wait 45 seconds before retrying", buildReset(45)],
  ["Wait for 2 minutes", buildReset(120)],
  ["Try again in 1 week", buildReset(604_800)],
  ['{"retryDelay": "12s"}', buildReset(12)],
  ['{"resets_in_seconds":600}', buildReset(600)],
  [`{"resets_at":${NOW / 1000 + 60}}`, buildReset(60)],
  [`{"headers":{"X-RateLimit-Reset":"${NOW + 60_000}"}}`, buildReset(60)],
  ["You regain access on 2027-01-03 at 00:00 UTC.", buildReset(7200)],
  ['{"resets_at":"2027-01-03T07:00:00.000+08:00"}', buildReset(3600)],
  ["Blocked until 2027-01-02T22:10:00Z", buildReset(600)],
  ["A limit for 5 hours. It will reset at 2027-01-03 09:04:30", buildReset(270, false)],
  ["Try again at 3:40 PM.", buildReset(600, false)],
  ["Try again at Jan 5th, 2027 3:04 PM.", buildZonelessReset("2027-01-05T15:04")],
  ["Your limit will reset on January 12, 2027 at 2:00 AM.", buildZonelessReset("2027-01-12T02:00")],
  ["Limit reached, resets Jan 12, 12am", buildZonelessReset("2027-01-12T00:00")],
  ["Your quota renews on Monday, 1 February 2027.", buildZonelessReset("2027-02-01T00:00")],
  ["It will reset at 2027-01-09 09:04:30", buildZonelessReset("2027-01-09T09:04:30")],
  ["You regain access on 2027-02-01.", buildZonelessReset("2027-02-01T00:00")],
  ["It resets on January 3, 2027 at 2:00 AM (UTC).", buildReset(14_400)],
  ["Blocked until Sat, 02 Jan 2027 23:00:00 GMT", buildReset(3600)],
  ["Your key was reset on Dec 20 at 2:00 PM", undefined],
  ["Your key was reset on 2026-12-01 10:00", undefined],
  ["Limit reached, resets 3am", buildReset(900, false)],
  ["Try again later. The limit is 5 requests in 1 minute.", undefined],
  ["Timed out waiting for the model after 600s", undefined],
  ["The request failed again after 45 minutes", undefined],
  ["No instance was available for 10 minutes", undefined],
  ["We will retry for 24 hours", undefined],
  ["Access is limited to a few requests in 24h", undefined],
  ["Connection reset after 300s", undefined],
  ["Service unavailable at 12:30:05", undefined],
  ["Try again, or quote the id 5d", undefined],
  ["Try again: 5d3f-77", undefined],
  ["Timed out after 300s", undefined],
  ["Retry with at most 5 messages", undefined],
  ["Your key was reset on 2026-12-01T10:00:00Z", undefined],
  ["Try again in 99999999999999999999 days", undefined],
])("%s", (text, reset) => {
  expect(parseResetTime({ text, headers: {} }, NOW)).toEqual(reset);
});
