// Formats the results of the job tools.
import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import {
  buildJobResult,
  formatCommand,
  formatJobStatus,
  formatMatch,
  formatOrphanProcesses,
  formatOutputNotices,
  type JobResult,
  joinSentences,
} from "../../jobs/format.ts";
import { hasMatched, type Job } from "../../jobs/job.ts";
import {
  getStoredMatchOutput,
  type JobOutput,
  listMatchPrefixes,
  readJobLogExtent,
  readLogTail,
  readOutputSince,
} from "../../jobs/output.ts";
import { formatPromptNotice, readPrompt } from "../../jobs/prompt.ts";
import { listCurrentWakeIds } from "../../jobs/wakes.ts";
import { formatCodeBlock } from "../../text/fence.ts";
import { attachWakeIds } from "../../wake/batch.ts";
import { isInScript } from "../pi-internals/call-ids.ts";
import type { ToolCall } from "../tool-call.ts";
import { hasUndeliveredMatch, listPendingPromptWakeIds } from "./acknowledge.ts";
import { ModelContext } from "./model-context.ts";
import type { SessionJobs } from "./session-jobs.ts";
import { takeSingleMatchAdvice } from "./wake-source.ts";

export const DEFAULT_LINE_COUNT = 30;

export interface FormattedJob {
  text: string;
  result: JobResult;
  /** IDs of the wakes that this text replaces. */
  wakeIds: string[];
}

export interface FormatOptions {
  lineCount?: number;
  /** The output to show, instead of the default. */
  output?: JobOutput;
  /** True if `output` is a search result, and not the end of the log. */
  isSearch?: boolean;
}

/**
 * Formats the job's state and output. By default, the output is the failure lines or the end of the log, without what
 * the model has seen, and preceded by an undelivered match that they do not include.
 */
export function formatJob(jobs: SessionJobs, job: Job, call: ToolCall, options: FormatOptions = {}): FormattedJob {
  jobs.wakeSource.loadRecordedOutput(job);
  const context = getModelContext(jobs, call);
  const adviceTracker = jobs.session.getAdviceTracker(call);
  const { lineCount = DEFAULT_LINE_COUNT, output = selectOutput(jobs, context, job, lineCount), isSearch } = options;
  const id = jobs.getDisplayId(job);
  const isAlreadyShown = !options.output && !output.text && context.getShownPosition(job) > 0;
  const headline = joinSentences(
    formatJobStatus(job, id),
    formatMatch(job),
    takeSingleMatchAdvice(adviceTracker, job),
    formatOrphanProcesses(job),
    isAlreadyShown && "No new output.",
    isAlreadyShown && adviceTracker.takeAdvice("To see earlier output again, call jobs with id and lines."),
    formatOutputNotices(job, output),
  );
  if (!isSearch) context.recordOutput(job, output);
  return {
    text: output.text ? `${headline}\n${formatCodeBlock(output.text, "output")}` : headline,
    result: buildJobResult(job, readLogTail(job, lineCount), id),
    wakeIds: [...listCurrentWakeIds(job), ...(isSearch ? [] : listPendingPromptWakeIds(jobs, job))],
  };
}

/** A codemode script may discard a result, so the result must neither rely on the model's context nor count for it. */
function getModelContext(jobs: SessionJobs, call: Pick<ToolCall, "toolCallId">): ModelContext {
  return isInScript(call) ? new ModelContext() : jobs.modelContext;
}

function selectOutput(jobs: SessionJobs, context: ModelContext, job: Job, lineCount: number): JobOutput {
  const latest = context.readNewOutput(job, 0, (position) => readOutputSince(job, position, lineCount));
  const { match } = job;
  if (!match?.output || !hasUndeliveredMatch(jobs, job)) return latest;
  const prefixes = listMatchPrefixes(match.lines ?? [match.line ?? ""]);
  if (prefixes.every((prefix) => latest.text.includes(prefix))) return latest;
  return { ...latest, text: `${getStoredMatchOutput(match).text}\n${latest.text}`.trimEnd() };
}

export function formatJobListEntry(jobs: SessionJobs, job: Job): string {
  return joinSentences(
    formatJobStatus(job, jobs.getDisplayId(job)),
    formatCommand(job),
    formatMatch(job),
    formatOrphanProcesses(job),
  );
}

export function formatNoOutputHint(jobs: SessionJobs, job: Job, call: ToolCall): string {
  if (job.end || readJobLogExtent(job).end > 0) return "";
  const advice = "If output was expected, it may be buffered without a terminal: start the job with tty: true.";
  return joinSentences(
    "It has printed nothing yet.",
    !job.tty && jobs.session.getAdviceTracker(call).takeAdvice(advice),
  );
}

/** Tells the model how it will receive the result of a running job. Returns "" for a finished job. */
export function formatWakeAdvice(jobs: SessionJobs, job: Job, call: Pick<ToolCall, "toolCallId">): string {
  if (job.end) return "";
  if (!jobs.isSessionJob(job)) return "It belongs to another session, which receives its wakes.";
  const prompt = readPrompt(job);
  const { headless, staysForWakes, wakesUnavailableReason } = jobs.session;
  const promptNotice = prompt && formatPromptNotice(prompt);
  if (headless && !staysForWakes) {
    const exitNotice = "This run ends with your answer, and the job keeps running. Use job_wait for the result.";
    return joinSentences(promptNotice, exitNotice);
  }
  if (wakesUnavailableReason)
    return joinSentences(promptNotice, wakesUnavailableReason, "Use job_wait for the result.");
  if (hasMatched(job) && headless)
    return joinSentences(promptNotice, "It has matched wake_on, so it does not keep this run open.");
  const canMatch = job.wakeOn && (!job.match || (job.repeat && hasMatched(job)));
  const wakeNotice = joinSentences(
    promptNotice,
    `${canMatch ? "A match or its exit" : "Its exit"} will wake you.`,
    job.tty && !prompt && "So will a prompt.",
  );
  if (hasMatched(job)) return wakeNotice;
  const adviceTracker = jobs.session.getAdviceTracker(call);
  return joinSentences(
    wakeNotice,
    headless && adviceTracker.takeAdvice("This run stays open until then, so stop the job if it may never end."),
    headless &&
      canMatch &&
      adviceTracker.takeAdvice("After a match it does not: use job_wait if you need the exit too."),
    !prompt && adviceTracker.takeAdvice("Do other work or end your turn; don't poll or sleep."),
  );
}

/** `wakeIds` are the IDs of the wakes that this result replaces. */
export function buildToolResult<Data extends object>(
  data: Data,
  wakeIds: string[],
  ...parts: string[]
): AgentToolResult<Data> {
  return {
    content: [{ type: "text", text: parts.filter(Boolean).join("\n") }],
    details: attachWakeIds(data, wakeIds),
    structuredContent: data as AgentToolResult<Data>["structuredContent"],
  };
}
