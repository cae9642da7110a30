// Tests a JSON-mode pi with provider retries enabled, as in a worker or reviewer, but without a task supervisor.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import * as v from "valibot";
import { afterAll, expect, test } from "vitest";
import { isProbeRequest } from "../../../harness/model.ts";
import { RpcPi } from "../../../harness/rpc.ts";
import { callBash } from "../../../harness/task-replies.ts";
import { PACKAGE_ROOT } from "../../../harness/test-environment.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { RETRY_ENTRY_TYPE, RetryEvent, type RetryOptions } from "../../../src/retry/protocol.ts";
import { createTestEnvironment } from "../../temp-environment.ts";

const RETRY_OPTIONS: RetryOptions = { fallbackModels: [], maxOutageMs: 6 * 3_600_000 };

// One file for all tests, so that pi transpiles it once.
const directory = mkdtempSync(join(tmpdir(), "nightjar-"));
const EXTENSION = join(directory, "child.js");
afterAll(() => rmSync(directory, { recursive: true }));
buildSync({
  stdin: {
    resolveDir: join(PACKAGE_ROOT, "src/extension"),
    contents: `
      import { Delivery } from "./delivery/index.ts";
      export default (pi) => new Delivery(pi).enableProviderRetry(JSON.parse(process.env.RETRY_OPTIONS));`,
  },
  bundle: true,
  format: "esm",
  platform: "node",
  external: ["@earendil-works/*", "typebox"],
  outfile: EXTENSION,
});

/** Starts pi. Each request other than a probe receives the next of `replies`, and the last reply repeats. */
async function startChild(replies, { retryOptions, retry = { enabled: false }, api, provider = "local" } = {}) {
  const testEnv = await createTestEnvironment({
    api,
    packages: [],
    settings: { defaultProvider: provider, retry: { baseDelayMs: 10, ...retry } },
    script: (request) => (isProbeRequest(request) ? undefined : replies.length > 1 ? replies.shift() : replies[0]),
  });
  const modelsPath = join(testEnv.agentDir, "models.json");
  testEnv.writeFile(modelsPath, {
    providers: { [provider]: JSON.parse(testEnv.readFile(modelsPath)).providers.local },
  });
  const env = {
    ...testEnv.env,
    RETRY_OPTIONS: JSON.stringify({ ...RETRY_OPTIONS, ...retryOptions }),
  };
  const process = testEnv.spawn("pi", ["-e", EXTENSION, "--mode", "json", "--stay-for-wakes"], { env });
  process.stdin.end("Work.");
  const pi = new RpcPi(process);
  const getRetryEvents = () =>
    pi
      .getEvents("entry_appended")
      .flatMap(({ entry }) => (entry.customType === RETRY_ENTRY_TYPE ? v.parse(RetryEvent, entry.data) : []));
  const waitUntilSettled = () => waitUntil(() => pi.getEvents("agent_settled").length > 0);
  return { pi, getRetryEvents, waitUntilSettled, requests: testEnv.model.requests };
}

const DONE = { text: "Done." };
const buildRateLimit = (seconds) => ({ status: 429, error: `Try again in ${seconds}s` });
const SHORT_LIMIT = { status: 429, error: "No", headers: { "retry-after": "1" } };
const usage = { input_tokens: 9000, output_tokens: 1 };
const BILLED_REFUSAL = {
  events: [
    { type: "message_start", message: { id: "m", role: "assistant", content: [], usage } },
    { type: "message_delta", delta: { stop_reason: "refusal" }, usage },
    { type: "message_stop" },
  ],
};
const getKinds = (events) => events.map(({ kind }) => kind);

test("retries the same conversation after any error, and not before the reset time", { tags: "extended" }, async () => {
  const errors = [{ status: 401, error: "Bad key" }, { status: 418, body: "<html>" }, { events: [] }, SHORT_LIMIT];
  const { getRetryEvents, waitUntilSettled, requests } = await startChild([callBash("echo one"), ...errors, DONE]);
  await waitUntilSettled();
  expect(requests).toHaveLength(6);
  for (const request of requests.slice(2)) expect(request.messages).toEqual(requests[1].messages);
  expect(requests[5].at - requests[4].answeredAt).toBeGreaterThan(1000);
  expect(getRetryEvents().slice(-2)).toMatchObject([
    { kind: "waiting", resetAt: expect.any(Number) },
    { kind: "recovered" },
  ]);
});

test("switches to a fallback model on a rate limit, and halts if every reset is beyond maxOutageMs", async () => {
  const week = buildRateLimit(7 * 86_400);
  const retryOptions = { fallbackModels: ["local/missing:off", "local/second:high"] };
  const retry = { maxRetries: 1 };
  const { getRetryEvents, waitUntilSettled, requests } = await startChild([week, week, callBash("true"), week], {
    retryOptions,
    retry,
  });
  await waitUntilSettled();
  expect(requests.map(({ model }) => model)).toEqual(["scripted", "scripted", "second", "second", "second"]);
  expect(requests[2].body.reasoning_effort).toBe("high");
  expect(getKinds(getRetryEvents())).toEqual(["switched", "recovered", "halted"]);
  expect(getRetryEvents().at(-1).cause).toMatch(
    /second:high: The provider's limit lasts until \d{4}-\d\d-\d\d \d\d:\d\d/,
  );
});

test("a rejected conversation is billed three times, then becomes non-retryable", async () => {
  const { getRetryEvents, waitUntilSettled, requests } = await startChild([BILLED_REFUSAL], {
    api: "anthropic-messages",
  });
  await waitUntilSettled();
  expect(requests.map(isProbeRequest)).toEqual([false, true, false, true, false]);
  expect(getRetryEvents().at(-1)).toMatchObject({ kind: "blamed", cause: expect.stringContaining("refused") });
});

test("each probe request has a new session ID, which OpenCode Go requires", async () => {
  const { waitUntilSettled, requests } = await startChild([BILLED_REFUSAL], {
    api: "anthropic-messages",
    provider: "opencode-go",
  });
  await waitUntilSettled();
  expect(requests.map(isProbeRequest)).toEqual([false, true, false, true, false]);
  const sessionIds = requests.map(({ headers }) => headers["x-opencode-session"]);
  expect(sessionIds).toEqual(Array(5).fill(expect.stringMatching(/^[\da-f-]{36}$/)));
  expect(new Set(sessionIds).size).toBe(3);
});

test("waits until the time in an X-RateLimit-Reset header", async () => {
  const resetAt = Date.now() + 600_000;
  const headers = { "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": String(resetAt) };
  const { getRetryEvents } = await startChild([{ status: 429, error: "Rate limit exceeded", headers }]);
  expect(await waitUntil(() => getRetryEvents()[0])).toMatchObject({ resetAt, retryAt: resetAt + 500 });
});

test("confirms a distant reset time with one request, then waits, and exits on SIGTERM", async () => {
  const { pi, getRetryEvents, requests } = await startChild([buildRateLimit(14_400)]);
  await waitUntil(() => getRetryEvents().some(({ retryAt }) => retryAt > Date.now() + 900_000));
  expect(await pi.kill("SIGTERM")).toBe(143);
  expect(requests).toHaveLength(2);
});
