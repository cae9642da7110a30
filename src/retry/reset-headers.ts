// Parses the HTTP response headers that state when a rate limit resets.
import type { FailedRequest } from "./classify-error.ts";
import { parseDurationMs, parseNumericReset } from "./reset-values.ts";

const RATE_LIMIT_RESET_HEADER = /rate-?limit.*-reset/;

/** Returns the epoch time given by `Retry-After-Ms` or `Retry-After`. */
export function parseRetryAfterHeaders(headers: FailedRequest["headers"], now: number): number | undefined {
  if (Number(headers["retry-after-ms"]) > 0) return now + Number(headers["retry-after-ms"]);
  return parseHeaderTime(headers["retry-after"], now);
}

/**
 * Returns the latest reset time among the exhausted limits in headers such as `X-RateLimit-Reset`. Providers send these
 * headers on every response, and for every limit, so they count only with status 429.
 */
export function parseRateLimitHeaders(
  { status, headers }: Pick<FailedRequest, "status" | "headers">,
  now: number,
): number | undefined {
  if (status !== 429) return undefined;
  const resetTimes = Object.keys(headers)
    .filter((name) => RATE_LIMIT_RESET_HEADER.test(name) && isLimitExhausted(headers, name))
    .flatMap((name) => parseHeaderTime(headers[name], now) ?? []);
  return resetTimes.length > 0 ? Math.max(...resetTimes) : undefined;
}

/** Reads the `-remaining` or `-status` header that corresponds to `resetName`. A limit with neither is exhausted. */
function isLimitExhausted(headers: FailedRequest["headers"], resetName: string): boolean {
  const remainingCount = headers[resetName.replace("-reset", "-remaining")] ?? "0";
  const limitStatus = headers[resetName.replace("-reset", "-status")] ?? "rejected";
  return Number(remainingCount) < 1 && limitStatus === "rejected";
}

/** Parses a number, a duration such as "6m0s", or a date. */
function parseHeaderTime(value: string | undefined, now: number): number | undefined {
  if (!value) return undefined;
  const durationMs = parseDurationMs(value);
  if (durationMs !== undefined) return now + durationMs;
  return parseNumericReset(value, now) ?? (Date.parse(value) || undefined);
}
