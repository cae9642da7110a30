// The implementations of the job tools, except `job_input`.

import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import { stopJob } from "../../jobs/control.ts";
import { findIdenticalJob } from "../../jobs/discovery.ts";
import {
  buildJobResult,
  formatJobSubject,
  formatKillResults,
  formatPatternChange,
  formatReadError,
  type JobResult,
} from "../../jobs/format.ts";
import type { Job } from "../../jobs/job.ts";
import { grepLog, readTailSince, WAKE_LINE_COUNT } from "../../jobs/output.ts";
import { compilePattern, parsePatternChange, validateJobRequest } from "../../jobs/request.ts";
import { computeJobDedupeKey, createOutputCursor, listCurrentWakeIds, listMatchWakeIds } from "../../jobs/wakes.ts";
import { formatCodeBlock } from "../../text/fence.ts";
import { formatCount } from "../../text/format.ts";
import { createLimitError, LIMITS } from "../../util/limits.ts";
import { yieldToEventLoop } from "../../util/timers.ts";
import { isInScript } from "../pi-internals/call-ids.ts";
import { approveCommand } from "../shell-access.ts";
import type { ToolCall } from "../tool-call.ts";
import {
  acknowledgeFinalWakes,
  acknowledgeWakes,
  acknowledgeWakesIfShown,
  hasUndeliveredFailureLines,
  hasUndeliveredMatch,
  listPendingPromptWakeIds,
} from "./acknowledge.ts";
import type { SessionJobs } from "./session-jobs.ts";
import {
  buildToolResult,
  DEFAULT_LINE_COUNT,
  type FormattedJob,
  formatJob,
  formatJobListEntry,
  formatNoOutputHint,
  formatWakeAdvice,
} from "./tool-results.ts";
import { waitForInlineResult, waitWithTimeout } from "./wait.ts";

const DEFAULT_WAIT_SEC = 600;
const MAX_LISTED_FINISHED_JOBS = 30;
/** A list includes the output of this many undelivered results. The others are delivered as wakes. */
const MAX_LISTED_OUTPUTS = 5;

type HandlerResult<Data> = Promise<AgentToolResult<Data>>;
type JobList = { jobs: JobResult[] };

interface StartParams {
  command: string;
  name?: string;
  cwd?: string;
  timeout_sec?: number;
  wake_on?: string;
  repeat?: boolean;
  tty?: boolean;
}

interface ShowParams {
  id: string;
  lines?: number;
  grep?: string;
}

export async function handleJobStart(jobs: SessionJobs, params: StartParams, call: ToolCall): HandlerResult<JobResult> {
  // Each approval runs the bash hooks, and a model can start a hundred jobs in one batch.
  await yieldToEventLoop();
  const { command, name, cwd = "", wake_on, repeat, tty } = params;
  const timeoutSec = parsePositiveNumber("timeout_sec", params.timeout_sec);
  const request = validateJobRequest(
    { command, name, cwd, timeoutSec, wakeOn: wake_on || undefined, repeat, tty },
    call.ctx.cwd,
  );
  const started = await jobs.start(
    { ...request, ...(await approveCommand(jobs.session.pi, command, call)) },
    call.signal,
  );
  const { job, output } = await waitForInlineResult(jobs, started, call.signal);
  const lineCount = job.end ? DEFAULT_LINE_COUNT : WAKE_LINE_COUNT;
  const { text, result, wakeIds } = formatJob(jobs, job, call, { lineCount, output });
  recordFailureForThrottle(jobs, job, result);
  const toolResult = buildToolResult(
    result,
    acknowledgeWakesIfShown(jobs, job, call, wakeIds),
    text,
    job.wakeOn ? formatNoOutputHint(jobs, job, call) : "",
    formatWakeAdvice(jobs, job, call),
    await formatIdenticalJobNotice(jobs, job),
  );
  // A later wake can replace the wake of this match, and must then omit these lines.
  const cursor = job.match && output && createOutputCursor(job, output);
  return { ...toolResult, details: { ...toolResult.details, ...(cursor && { cursor }) } };
}

/** After `/new` or a compaction, the model may not know that its server is already running. */
async function formatIdenticalJobNotice(jobs: SessionJobs, job: Job): Promise<string> {
  const other = findIdenticalJob(job, jobs.running) ?? findIdenticalJob(job, await jobs.listOtherSessionJobs());
  if (!other) return "";
  const origin = jobs.isSessionJob(other) ? "" : " of another session";
  return `${formatJobSubject(other, jobs.getDisplayId(other))}${origin} is already running the same command in the same directory.`;
}

export async function handleShowJob(jobs: SessionJobs, params: ShowParams, call: ToolCall): HandlerResult<JobList> {
  const requestedLineCount = parsePositiveNumber("lines", params.lines);
  const lineCount = Math.ceil(requestedLineCount ?? DEFAULT_LINE_COUNT);
  if (lineCount > LIMITS.tailLines) {
    throw new Error(`${createLimitError("lines", LIMITS.tailLines, "lines").message} Use grep, or read the log file.`);
  }
  const pattern = params.grep && compilePattern("grep", params.grep);
  const stored = await jobs.find(params.id);
  const job = pattern || requestedLineCount ? omitRepeatedMatch(stored) : stored;
  const searchResult = pattern ? await grepLog(job, pattern, lineCount) : undefined;
  const output = searchResult ?? (requestedLineCount ? readTailSince(job, 0, lineCount) : undefined);
  const { text, result, wakeIds } = formatJob(jobs, job, call, { lineCount, output, isSearch: !!searchResult });
  // A search or a line limit can omit the failure lines, which the end wake must then deliver.
  const omitsFailure = output !== undefined && hasUndeliveredFailureLines(jobs, job, output.text);
  return buildToolResult(
    { jobs: [{ ...result, tail: searchResult?.text ?? result.tail }] },
    omitsFailure ? [] : acknowledgeWakes(jobs, job, call, wakeIds),
    text,
    searchResult?.summary ?? formatNoOutputHint(jobs, job, call),
  );
}

export async function handleSetPattern(
  jobs: SessionJobs,
  { id, wake_on, repeat }: { id: string; wake_on: string; repeat?: boolean },
  call: ToolCall,
): HandlerResult<JobList> {
  const wakeOn = parsePatternChange(wake_on);
  const previous = await jobs.find(id);
  const job = jobs.setPattern(previous, wakeOn, wakeOn === undefined ? undefined : repeat);
  // The wake for a match of the previous pattern cannot be rebuilt at delivery, so this result replaces it.
  const replacesWake = hasUndeliveredMatch(jobs, previous);
  const previousMatchText = replacesWake ? formatJob(jobs, previous, call).text : "";
  // The line that the model is waiting for may already be in the log.
  const earlier = wakeOn === undefined ? undefined : await grepLog(job, new RegExp(wakeOn), 1);
  return buildToolResult(
    { jobs: [buildJobResult(job, earlier?.text)] },
    replacesWake ? acknowledgeWakes(jobs, job, call, listMatchWakeIds(previous)) : [],
    previousMatchText,
    formatPatternChange(job),
    earlier?.text ? `The last earlier match, which causes no wake:\n${formatCodeBlock(earlier.text, "output")}` : "",
    formatWakeAdvice(jobs, job, call),
  );
}

export async function handleListJobs(jobs: SessionJobs, call: ToolCall): HandlerResult<JobList> {
  const otherSessionJobs = await jobs.listOtherSessionJobs();
  await jobs.loaded;
  jobs.rescan();
  const ids = jobs.listIds();
  const running = new Map(jobs.running.map((job) => [job.id, job]));
  const shown = ids
    .slice(0, running.size + MAX_LISTED_FINISHED_JOBS)
    .map((id) => ({ id, job: running.get(id) ?? jobs.tryRead(id) }));
  const sessionJobs = shown.flatMap(({ job }) => job ?? []);
  const undeliveredResults = new Map<string, FormattedJob>();
  for (const job of sessionJobs.map(omitRepeatedMatch)) {
    if (undeliveredResults.size === MAX_LISTED_OUTPUTS) break;
    if (!listCurrentWakeIds(job).some((wakeId) => jobs.session.isWakePending(wakeId))) continue;
    const formatted = formatJob(jobs, job, call, { lineCount: WAKE_LINE_COUNT });
    undeliveredResults.set(job.id, {
      ...formatted,
      wakeIds: acknowledgeWakesIfShown(jobs, job, call, formatted.wakeIds),
    });
  }
  const results = [
    ...sessionJobs.map((job) => buildJobResult(job, undeliveredResults.get(job.id)?.result.tail)),
    ...otherSessionJobs.map((job) => buildJobResult(job, undefined, jobs.getDisplayId(job))),
  ];
  return buildToolResult(
    { jobs: results },
    [...undeliveredResults.values()].flatMap(({ wakeIds }) => wakeIds),
    ...shown.map(({ id, job }) => {
      if (!job) return formatReadError({ sessionDirectory: jobs.session.directory, id });
      return undeliveredResults.get(id)?.text ?? formatJobListEntry(jobs, omitRepeatedMatch(job));
    }),
    ids.length === 0 ? "No jobs in this session." : "",
    ids.length > shown.length ? `${formatCount(ids.length - shown.length, "older job")} can be shown by id.` : "",
    otherSessionJobs.length > 0
      ? "From other sessions of this project (you can read and stop these, but they won't wake you):"
      : "",
    ...otherSessionJobs.map((job) => formatJobListEntry(jobs, job)),
  );
}

export async function handleJobStop(jobs: SessionJobs, id: string, call: ToolCall): HandlerResult<JobResult> {
  const found = await jobs.find(id);
  acknowledgeFinalWakes(jobs, found, call);
  const { job, orphans } = await stopJob(found);
  const { text, result, wakeIds } = formatJob(jobs, job, call, { lineCount: WAKE_LINE_COUNT });
  return buildToolResult(result, acknowledgeWakes(jobs, job, call, wakeIds), text, ...formatKillResults(orphans));
}

export async function handleJobWait(
  jobs: SessionJobs,
  id: string,
  timeoutSec: number | undefined,
  call: ToolCall,
): HandlerResult<JobResult> {
  const waitMs = (parsePositiveNumber("timeout_sec", timeoutSec) ?? DEFAULT_WAIT_SEC) * 1000;
  // Return on a new match or prompt: the job may never exit, and no wake can be delivered while this call blocks.
  const hasUndeliveredWake = (job: Job): boolean =>
    !isInScript(call) && (hasUndeliveredMatch(jobs, job) || listPendingPromptWakeIds(jobs, job).length > 0);
  const job = await waitWithTimeout(waitMs, jobs, await jobs.find(id), call.signal, hasUndeliveredWake);
  const { text, result, wakeIds } = formatJob(jobs, job, call);
  recordFailureForThrottle(jobs, job, result);
  return buildToolResult(
    result,
    acknowledgeWakes(jobs, job, call, wakeIds),
    text,
    formatNoOutputHint(jobs, job, call),
    formatWakeAdvice(jobs, job, call),
  );
}

/** Omits the match of a `repeat` job, for results too short to show all matching lines. Its wake is still delivered. */
function omitRepeatedMatch(job: Job): Job {
  return job.repeat ? { ...job, match: undefined } : job;
}

/** A failure in a tool result produces no wake, so it is counted here in order to throttle a restart loop. */
function recordFailureForThrottle(
  { session }: SessionJobs,
  job: Job,
  { state, exit_code, tail = "" }: JobResult,
): void {
  if (!job.end || exit_code === 0) return;
  const text = computeJobDedupeKey(job, state, tail.split("\n"));
  session.countFailure({ text, exitCode: exit_code, preview: `${job.command}\n${tail}` });
}

/** Returns undefined for 0 or undefined. Throws if `value` is negative. */
function parsePositiveNumber(name: string, value: number | undefined): number | undefined {
  if (value && value < 0)
    throw new Error(`${name} must be greater than 0, received ${value}. Omit it to use the default.`);
  return value || undefined;
}
