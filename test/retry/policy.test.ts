import { describe, expect, test } from "vitest";
import { HOUR, MINUTE, SECOND, START, simulateRetries } from "./simulation.ts";

// Model-written, in the manner of real errors.
const DOWN = { text: "connect ECONNREFUSED 127.0.0.1:1" };
const UNKNOWN_ERROR = { status: 418, text: "418 The kettle is resting" };
const BILLING_LIMIT = { status: 429, text: "429 Quota exceeded. See your plan and billing details." };
const FORBIDDEN_LIMIT = { status: 403, text: "403 This API key has met its usage limit" };
const TOO_LARGE = { status: 429, text: "429 Request too large for this tier", headers: { "retry-after": "20" } };
const BAD_TOOL = { status: 400, text: "400 The tool network_scan has a bad field api_key" };
const BAD_KEY = { status: 401, text: "401 Who are you?" };
const INSUFFICIENT_FUNDS = { status: 429, text: "Insufficient funds" };
const CONTEXT_OVERFLOW = { status: 400, text: "400 prompt is too long" };
const REJECTED = { status: 200, text: "The model would rather not", tokens: 50_000 };
const INTERRUPTED = { status: 200, text: "The stream was interrupted", tokens: 50_000 };
const TEMPORARY_ERRORS = {
  DOWN,
  UNKNOWN_ERROR,
  BILLING_LIMIT,
  FORBIDDEN_LIMIT,
  TOO_LARGE,
  CONTEXT_OVERFLOW,
  REJECTED,
  INTERRUPTED,
};

const failAlways = (error) => () => error;
const failExceptProbes =
  (error) =>
  ({ isProbe }) =>
    isProbe ? undefined : error;
const limitUntil =
  (resetMs) =>
  ({ ms }) =>
    ms < resetMs
      ? { status: 429, text: "429 Slow down", headers: { "retry-after": String((resetMs - ms) / 1000) } }
      : undefined;
const countBilledRequests = ({ requests }) => requests.filter(({ isProbe, tokens }) => !isProbe && tokens > 0).length;
const testEachError = (errors) => test.each(Object.entries(errors));

testEachError({ ...TEMPORARY_ERRORS, BAD_TOOL, BAD_KEY, INSUFFICIENT_FUNDS, WEEK: limitUntil(168 * HOUR)({ ms: 0 }) })(
  "a single %s error delays the request by under 25 seconds",
  async (_, error) => {
    const { outcome, ms } = await simulateRetries(({ count }) => (count === 1 ? error : undefined));
    expect(outcome).toBe("answered");
    expect(ms).toBeLessThan(25 * SECOND);
  },
);

describe("an error that affects every request", () => {
  testEachError(TEMPORARY_ERRORS)(
    "%s is retried until maxOutageMs, with at most two billed requests",
    async (_, error) => {
      const temporary = await simulateRetries(({ ms }) => (ms < 5 * HOUR ? error : undefined));
      expect(temporary.outcome).toBe("answered");
      expect(temporary.ms).toBeLessThanOrEqual(5 * HOUR + 2 * MINUTE);
      const permanent = await simulateRetries(failAlways(error));
      expect([permanent.outcome, Math.round(permanent.ms / MINUTE)]).toEqual(["halted", 360]);
      expect(countBilledRequests(permanent)).toBeLessThanOrEqual(2);
    },
  );

  test("an outage that interrupts long responses and fails probe requests is billed once", async () => {
    const outage = await simulateRetries(({ ms, isProbe }) => (ms >= HOUR ? undefined : isProbe ? DOWN : INTERRUPTED));
    expect([outage.outcome, countBilledRequests(outage)]).toEqual(["answered", 1]);
  });

  testEachError({ BAD_KEY, INSUFFICIENT_FUNDS })("%s halts after a minute", async (_, error) => {
    const { outcome, ms, events } = await simulateRetries(failAlways(error));
    expect([outcome, Math.floor(ms / MINUTE)]).toEqual(["halted", 1]);
    expect(events.at(-1).cause).toContain(error.text);
  });

  test("system suspend does not count toward maxOutageMs", async () => {
    const { outcome } = await simulateRetries(({ ms }) => (ms < 10 * HOUR ? DOWN : undefined), { suspendMs: 9 * HOUR });
    expect(outcome).toBe("answered");
  });
});

describe("an error that does not affect probe requests", () => {
  testEachError({ TOO_LARGE, BAD_TOOL, UNKNOWN_ERROR, BAD_KEY, INTERRUPTED })(
    "%s becomes non-retryable after ten minutes",
    async (_, error) => {
      const result = await simulateRetries(failExceptProbes(error));
      expect(result.outcome).toBe("blamed");
      expect(result.ms).toBeGreaterThanOrEqual(10 * MINUTE);
      expect(result.ms).toBeLessThan(16 * MINUTE);
      expect(countBilledRequests(result)).toBeLessThanOrEqual(3);
    },
  );

  testEachError({ CONTEXT_OVERFLOW, REJECTED })(
    "%s becomes non-retryable at the third attempt, without using a fallback model",
    async (_, error) => {
      const { outcome, requests } = await simulateRetries(failExceptProbes(error), { fallbackModels: ["p/other:off"] });
      expect(outcome).toBe("blamed");
      expect(requests.filter(({ isProbe }) => !isProbe).map(({ model }) => model)).toEqual(["first", "first", "first"]);
    },
  );

  test("a token rate limit stays retryable until its reset", async () => {
    const { outcome } = await simulateRetries((request) =>
      request.isProbe ? undefined : limitUntil(3 * HOUR)(request),
    );
    expect(outcome).toBe("answered");
  });

  test("an outage that ends between a probe request and the real request stays retryable", async () => {
    let realFailuresLeft;
    const { outcome } = await simulateRetries(({ ms, isProbe }) => {
      if (isProbe && ms > HOUR) realFailuresLeft ??= 2;
      if (realFailuresLeft === undefined) return DOWN;
      return !isProbe && realFailuresLeft-- > 0 ? DOWN : undefined;
    });
    expect(outcome).toBe("answered");
  });

  test("a probe request that fails with an unrelated error does not delay the real request", async () => {
    const { outcome } = await simulateRetries(({ ms, isProbe }) =>
      isProbe ? UNKNOWN_ERROR : ms < MINUTE ? INTERRUPTED : undefined,
    );
    expect(outcome).toBe("answered");
  });
});

describe("a reset time from the provider", () => {
  test.each([30 * SECOND, 5 * MINUTE, 20 * MINUTE, 4 * HOUR])(
    "in %d ms is followed by a retry within one second, with few requests",
    async (reset) => {
      const { outcome, ms, requests, events } = await simulateRetries(limitUntil(reset));
      expect([outcome, events[0].resetAt]).toEqual(["answered", START + reset]);
      expect(ms - reset).toBeLessThan(SECOND);
      expect(requests.length - 2).toBeLessThanOrEqual(Math.floor(reset / (15 * MINUTE)));
    },
  );

  test("without a time zone is followed by a retry within one second in any zone", async () => {
    const reset = 2 * HOUR + 7 * MINUTE;
    const { ms, requests } = await simulateRetries(({ ms }) =>
      ms < reset ? { text: "Limit resets at 2027-01-03 05:52:00" } : undefined,
    );
    expect(ms - reset).toBeLessThan(SECOND);
    expect(requests.length).toBeLessThanOrEqual(12);
  });

  test("on a date beyond maxOutageMs halts immediately, although it has no time zone", async () => {
    const text = "Your limit will reset on January 12, 2027 at 2:00 AM";
    const { outcome, ms, events } = await simulateRetries(failAlways({ text }));
    expect([outcome, ms]).toEqual(["halted", 2 * SECOND]);
    expect(events.at(-1).cause).toMatch(/lasts at least until 2027-01-1[12] /);
  });

  test.each([{ maxOutageMs: HOUR }, { endsAt: START + HOUR }])(
    "beyond %o halts immediately and reports the reset time",
    async (limits) => {
      const { outcome, ms, events } = await simulateRetries(limitUntil(2 * HOUR), limits);
      expect([outcome, ms]).toEqual(["halted", 2 * SECOND]);
      expect(events.at(-1).cause).toContain(new Date(START + 2 * HOUR).toTimeString().slice(0, 5));
    },
  );
});

describe("with fallbacks", () => {
  const fallbackModels = ["p/second:off", "p/vendor/third:free:high"];

  test("switches immediately to the first available model", async () => {
    const result = await simulateRetries(({ model }) => (model === "vendor/third:free" ? undefined : DOWN), {
      fallbackModels,
    });
    expect(result).toMatchObject({ outcome: "answered", ms: 0, model: "vendor/third:free" });
  });

  test("waits for the model whose rate limit resets first", async () => {
    const resetTimes = { first: 3 * HOUR, second: 90 * MINUTE, "vendor/third:free": 168 * HOUR };
    const { model, ms } = await simulateRetries((request) => limitUntil(resetTimes[request.model])(request), {
      fallbackModels,
    });
    expect([model, Math.floor(ms / SECOND)]).toEqual(["second", 90 * 60]);
  });

  test("a context overflow on a fallback model does not make the conversation non-retryable", async () => {
    const provider = (request) =>
      (request.model === "first" ? limitUntil(HOUR) : failExceptProbes(CONTEXT_OVERFLOW))(request);
    expect(await simulateRetries(provider, { fallbackModels })).toMatchObject({ outcome: "answered", model: "first" });
  });
});
