// The waits that the job tools perform before they return.
import { setTimeout as delay } from "node:timers/promises";
import { waitForJob } from "../../jobs/control.ts";
import { type Job, reloadJob } from "../../jobs/job.ts";
import { MATCH_DEBOUNCE_MS } from "../../jobs/match-reporter.ts";
import {
  getStoredMatchOutput,
  type JobOutput,
  readJobLogExtent,
  readOutputSince,
  WAKE_LINE_COUNT,
} from "../../jobs/output.ts";
import { searchLines } from "../../text/search.ts";
import { LIMITS } from "../../util/limits.ts";
import { scheduleAt } from "../../util/timers.ts";
import type { SessionJobs } from "./session-jobs.ts";

/** A response to input is complete after this much idle time, which is long enough for a match in it to be stored. */
const RESPONSE_IDLE_TIMEOUT_MS = 2 * MATCH_DEBOUNCE_MS;
const RESPONSE_POLL_INTERVAL_MS = 25;

/**
 * Waits up to `LIMITS.inlineMs` for an exit or a match. Returns the job, and its output if it is still running. If the
 * output matches `wake_on` but the supervisor has not stored the match yet, waits once more.
 */
export async function waitForInlineResult(
  jobs: SessionJobs,
  started: Job,
  signal?: AbortSignal,
): Promise<{ job: Job; output?: JobOutput }> {
  const waitForExitOrMatch = (): Promise<Job> =>
    waitWithTimeout(LIMITS.inlineMs, jobs, started, signal, ({ match }) => !!match);
  let job = await waitForExitOrMatch();
  if (!job.end && !job.match) {
    const output = readOutputSince(job, 0, WAKE_LINE_COUNT);
    const matches = job.wakeOn && (await searchLines([output.text], new RegExp(job.wakeOn), 1));
    if (!matches?.[0]?.length) return { job, output };
    job = await waitForExitOrMatch();
  }
  if (job.end) return { job };
  return { job, output: job.match ? getStoredMatchOutput(job.match) : { text: "", isCut: false, end: 0 } };
}

/** Waits until the job ends, its output after `position` goes idle, or `LIMITS.inlineMs` elapses. */
export async function waitForResponse(job: Job, position: number, signal?: AbortSignal): Promise<Job> {
  const deadline = performance.now() + LIMITS.inlineMs;
  let [end, idleAt] = [position, deadline];
  while (performance.now() < Math.min(idleAt, deadline) && !signal?.aborted && !reloadJob(job).end) {
    await delay(RESPONSE_POLL_INTERVAL_MS);
    const logEnd = readJobLogExtent(job).end;
    if (logEnd > end) [end, idleAt] = [logEnd, performance.now() + RESPONSE_IDLE_TIMEOUT_MS];
  }
  return reloadJob(job);
}

export async function waitWithTimeout(
  timeoutMs: number,
  { session }: SessionJobs,
  job: Job,
  signal?: AbortSignal,
  isDone?: (job: Job) => boolean,
): Promise<Job> {
  const timeoutController = new AbortController();
  scheduleAt(Date.now() + timeoutMs, () => timeoutController.abort(), timeoutController.signal);
  try {
    return await waitForJob(
      job,
      AbortSignal.any([timeoutController.signal, session.signal, ...(signal ? [signal] : [])]),
      isDone,
    );
  } finally {
    timeoutController.abort();
  }
}
