// Measures the effect of provider errors on a task. pi's built-in retries are enabled (three in 14 seconds).
import { setTimeout as delay } from "node:timers/promises";
import type { Reply, Request, Script } from "../harness/model.ts";
import { callBash, gateCall, getRole, passReview, scriptAgents } from "../harness/task-replies.ts";
import type { TestEnvironment } from "../harness/test-environment.ts";
import { waitUntil } from "../harness/wait.ts";
import { formatMs, printRow, withTestEnvironment } from "./measure.ts";

const PI_ATTEMPT_COUNT = 4;
const OUTAGE_STEP = 20;
const LIMIT_MS = 25_000;
const OBSERVATION_MS = 30_000;

const WORK = [callBash("echo done > work"), gateCall];

export async function benchProviderErrors(): Promise<void> {
  // These benchmarks are mostly idle, so they run concurrently.
  const rows = await Promise.all([
    measureShortRateLimit(),
    measureRejectedReviewer(),
    measureLongRateLimit(),
    measureFallback(),
  ]);
  for (const [measure, ours, required] of rows.flat()) printRow(measure, ours, `required: ${required}`);
}

type Row = [measure: string, ours: string, required: string];

async function measureShortRateLimit(): Promise<Row[]> {
  const steps = Array.from({ length: OUTAGE_STEP }, (_, step) => callBash(`echo ${step}`));
  const roles = scriptAgents({ worker: [[...steps, ...WORK]] });
  const answered: Request[] = [];
  let resetAt: number | undefined;
  const script: Script = (request) => {
    if (request.step === OUTAGE_STEP) resetAt ??= request.at + LIMIT_MS;
    if (resetAt && request.at < resetAt) return createRateLimitReply(resetAt - request.at);
    if (getRole(request) === "worker") answered.push(request);
    return roles(request);
  };
  await withTestEnvironment({ script }, (testEnv) => runTask(testEnv, [], "done"));
  const duplicateCount = answered.length - new Set(answered.map(({ step }) => step)).size;
  const lateMs = (answered[OUTAGE_STEP]?.at ?? Number.NaN) - (resetAt ?? Number.NaN);
  return [
    [`Replies paid for twice after an outage at step ${OUTAGE_STEP}`, String(duplicateCount), "0"],
    ["From a stated reset to work", formatMs(lateMs), "5 s"],
  ];
}

function measureRejectedReviewer(): Promise<Row[]> {
  const reads = Array.from({ length: 3 }, () => ({ calls: [{ tool: "read", args: { path: "work" } }] }));
  const script = scriptAgents({
    worker: [WORK],
    reviewer: [[...reads, { status: 429, error: "Request too large" }, passReview()]],
  });
  // Only attempts are counted, so the delays are shortened: a conversation becomes non-retryable after 20 seconds
  // instead of ten minutes.
  return withTestEnvironment({ script, settings: { retry: { baseDelayMs: 100 } } }, async (testEnv) => {
    testEnv.writeFile(`${testEnv.agentDir}/nightjar.json`, { tasks: { maxOutageMin: 1 } });
    await runTask(testEnv, [], "halted");
    const attempts = testEnv.model.requests.filter((request) => getRole(request) === "reviewer" && request.step === 0);
    return [["Billed attempts for a conversation that is always rejected", String(attempts.length), "at most 3"]];
  });
}

function measureLongRateLimit(): Promise<Row[]> {
  return withTestEnvironment({ script: () => createRateLimitReply(4 * 3_600_000) }, async (testEnv) => {
    await testEnv.runBin("night-watch", ["start", "goal"]);
    await waitUntil(() => testEnv.model.requests.length >= PI_ATTEMPT_COUNT);
    await delay(OBSERVATION_MS);
    const extra = testEnv.model.requests.length - PI_ATTEMPT_COUNT;
    return [["Requests in the first 30 s of a 4 h limit, beyond pi's", String(extra), "at most 1 in 15 minutes"]];
  });
}

function measureFallback(): Promise<Row[]> {
  const roles = scriptAgents({ worker: [WORK] });
  const script: Script = (request) =>
    getRole(request) === "worker" && request.model === "scripted"
      ? createRateLimitReply(4 * 3_600_000)
      : roles(request);
  return withTestEnvironment({ script }, async (testEnv) => {
    await runTask(testEnv, ["--fallback-model", "local/second"], "done");
    const { requests } = testEnv.model;
    const first = requests.findIndex(({ model }) => model === "second");
    const gapMs = (requests[first]?.at ?? Number.NaN) - (requests[first - 1]?.answeredAt ?? Number.NaN);
    return [["From pi's last retry to work on a fallback model", formatMs(gapMs), "5 s"]];
  });
}

function createRateLimitReply(remainingMs: number): Reply {
  return {
    status: 429,
    error: "Rate limit reached",
    headers: { "retry-after": String(Math.ceil(remainingMs / 1000)) },
  };
}

async function runTask(testEnv: TestEnvironment, flags: string[], expected: "done" | "halted"): Promise<void> {
  const { code, stdout, stderr } = await testEnv.runBin("night-watch", ["start", "--wait", ...flags, "goal"]);
  if ((code === 0) !== (expected === "done")) throw new Error(`The task is not ${expected}:\n${stdout}${stderr}`);
}
