// The IDs and contents of a job's wakes. The supervisor builds each wake, and pi builds it again at delivery.
import { readFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import { isSuccessfulExit } from "../process/exit-status.ts";
import { isFailureLine } from "../text/excerpt.ts";
import { truncateStart } from "../text/truncate.ts";
import { ignoreNotFound } from "../util/errors.ts";
import { WAKE_MESSAGE_TYPE } from "../wake/batch.ts";
import type { Wake } from "../wake/mailbox.ts";
import { computeDedupeKey, formatPreview, formatSystemNotice } from "../wake/system-message.ts";
import {
  buildJobResult,
  formatCommand,
  formatJobStatus,
  formatJobSubject,
  formatMatch,
  formatOrphanProcesses,
  formatOutputNotices,
  getExitCode,
  joinSentences,
} from "./format.ts";
import { getJobFilePath, type Job, type JobExit, type JobMatch } from "./job.ts";
import { type JobOutput, readLogTail, WAKE_LINE_COUNT } from "./output.ts";
import { formatPromptNotice } from "./prompt.ts";

const MAX_PROMPT_CHARS = 200;
const STOPPED_NOTICE = "The stop was intentional, so do not restart it unless asked.";

/** The line at which a `tty` job waits for input, with the log position and the time of its last output. */
export interface JobPrompt {
  line: string;
  position: number;
  at: number;
}

/** Stored in a message's `details`: the output that the message shows of the job with this process marker. */
export interface OutputCursor {
  mark: string;
  /** Excludes the rest of the message, whose command or other jobs' output can contain the same lines. */
  text: string;
  /** The log position up to which the message shows the output. */
  end: number;
}

/** The process marker distinguishes this job's wakes from those of another `j1`, after a fork or a session cleanup. */
export function getEndWakeId({ id, mark }: Job): string {
  return `${id}-${mark}-end`;
}

export function getMatchWakeId({ id, mark, patternChange }: Job, serial: number): string {
  const revisionSuffix = patternChange ? `-r${patternChange.revision}` : "";
  return `${id}-${mark}-match${revisionSuffix}${serial > 1 ? `-${serial}` : ""}`;
}

export function getPromptWakeId({ id, mark }: Job, position: number): string {
  return `${id}-${mark}-prompt-${position}`;
}

export function getKilledOrphansWakeId({ id, mark }: Job): string {
  return `${id}-${mark}-left`;
}

/** Lists the IDs of the wakes for the job's current match and end. A tool result that shows the job replaces them. */
export function listCurrentWakeIds(job: Job): string[] {
  return [...(job.match ? [getMatchWakeId(job, job.match.serial)] : []), ...(job.end ? [getEndWakeId(job)] : [])];
}

/** Lists the IDs of the wakes for the latest match of the job's current pattern and for the next one. */
export function listMatchWakeIds(job: Job): string[] {
  const serial = job.match?.serial ?? 1;
  return [getMatchWakeId(job, serial), ...(job.repeat ? [getMatchWakeId(job, serial + 1)] : [])];
}

/** Lists the IDs of every wake that the job can still cause if it is stopped now. */
export function listFinalWakeIds(job: Job): string[] {
  return [...listMatchWakeIds(job), getEndWakeId(job), ...(job.end ? [getKilledOrphansWakeId(job)] : [])];
}

export function createMatchWake(job: Job & { match: JobMatch }, output: JobOutput, advice = ""): Wake {
  const { serial, line = "", lines = [line] } = job.match;
  // If the job has ended, its end wake follows and states how.
  const status = job.end ? `${formatJobSubject(job)} has since ended.` : formatJobStatus(job);
  const headline = joinSentences(status, formatMatch(job), advice, serial === 1 && formatCommand(job));
  const wake = createJobWake({ ...job, end: undefined }, headline, output, output.text);
  return {
    ...wake,
    id: getMatchWakeId(job, serial),
    gist: computeJobDedupeKey(job, "match", lines),
    details: { ...wake.details, cursor: createOutputCursor(job, output) },
  };
}

export function createEndWake(job: Job & { end: JobExit }, output: JobOutput): Wake {
  const { ending, logError } = job.end;
  const detail = ending.kind === "stopped" ? STOPPED_NOTICE : formatOrphanProcesses(job);
  const tail = logError ? output.text : readLogTail(job, WAKE_LINE_COUNT);
  const wake = createJobWake(job, joinSentences(formatJobStatus(job), detail, formatCommand(job)), output, tail);
  const failureLines = output.text.split("\n").filter(isFailureLine);
  const dedupeKey = computeJobDedupeKey(job, ending.kind, [...failureLines, ...tail.split("\n")]);
  // The dedupe key ignores numbers. Successful scripts that differ only in a number, such as a seed, are distinct
  // results and must not be throttled, so their key includes a checksum of the script.
  const discriminator = isSuccessfulExit(ending) ? computeScriptChecksum(job) : getExitCode(ending);
  return { ...wake, id: getEndWakeId(job), gist: `${dedupeKey}\0${discriminator}` };
}

export function createPromptWake(job: Job, prompt: JobPrompt, output: JobOutput): Wake {
  const lineNotice = `Its output stopped at ${JSON.stringify(truncateStart(prompt.line, MAX_PROMPT_CHARS))}.`;
  const headline = joinSentences(formatJobStatus(job), lineNotice, formatPromptNotice(prompt.line), formatCommand(job));
  const wake = createJobWake(job, headline, output, prompt.line);
  return {
    ...wake,
    id: getPromptWakeId(job, prompt.position),
    gist: computeJobDedupeKey(job, "prompt", [prompt.line]),
    details: { ...wake.details, prompt, cursor: createOutputCursor(job, output) },
  };
}

/**
 * Returns the throttle's key for an event. It depends only on the job's name and command and on the distinct `lines`,
 * so neither a restart nor the wording of a duration changes it.
 */
export function computeJobDedupeKey(job: Pick<Job, "name" | "command">, eventType: string, lines: string[]): string {
  const lineKeys = new Set(lines.map((line) => computeDedupeKey(line)));
  return [computeDedupeKey(`${job.name}\n${job.command}`), eventType, ...[...lineKeys].sort()].join("\n");
}

function createJobWake(job: Job, headline: string, output: JobOutput, tail: string): Omit<Wake, "id"> {
  return {
    customType: WAKE_MESSAGE_TYPE,
    content: formatSystemNotice(joinSentences(headline, formatOutputNotices(job, output)), output.text),
    preview: formatPreview(formatJobStatus(job), output.text),
    details: { job: buildJobResult(job, tail) },
    urgency: "afterTools",
  };
}

export function createOutputCursor({ mark }: Job, { text, end }: JobOutput): OutputCursor {
  return { mark, text, end: text ? end : 0 };
}

function computeScriptChecksum(job: Job): number {
  return crc32(ignoreNotFound(() => readFileSync(getJobFilePath(job, "sh"))) ?? "");
}
