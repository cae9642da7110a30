// Formats jobs for the model and the user.
import { constants } from "node:os";
import { type ExitStatus, formatExitStatus, isSuccessfulExit } from "../process/exit-status.ts";
import type { FoundProcess } from "../process/tree.ts";
import { formatDuration } from "../text/duration.ts";
import { formatSingleLine } from "../text/sanitize.ts";
import { getErrorMessage } from "../util/errors.ts";
import { getJobFilePath, type Job, type JobRef, listOrphanProcesses, readJob } from "./job.ts";
import type { JobOutput } from "./output.ts";

const STATE_BY_EXIT_KIND = {
  exited: "exited",
  signalled: "exited",
  timedOut: "timed_out",
  stopped: "stopped",
  lost: "lost",
  unstarted: "failed",
} as const satisfies Record<ExitStatus["kind"], string>;

export const JOB_STATES = ["running", ...new Set(Object.values(STATE_BY_EXIT_KIND))] as const;
const MIN_REPORTED_AGE_MS = 10_000;
const MAX_LISTED_PROCESSES = 10;
const MAX_COMMAND_CHARS = 100;

export type JobResult = {
  id: string;
  name: string;
  command?: string;
  state: (typeof JOB_STATES)[number];
  running: boolean;
  exit_code: number | null;
  /** Elapsed time in seconds. */
  elapsed: number;
  log: string;
  /** The line that matched `wake_on`. */
  matched?: string;
  /** PIDs of the orphan processes of a finished job. */
  left?: number[];
  tail?: string;
};

export function buildJobResult(job: Job, tail?: string, id = job.id): JobResult {
  const { name, command, end, match } = job;
  const left = listOrphanProcesses(job).map(({ pid }) => pid);
  return {
    id,
    name,
    command,
    state: end ? STATE_BY_EXIT_KIND[end.ending.kind] : "running",
    running: !end,
    exit_code: end ? getExitCode(end.ending) : null,
    elapsed: Math.round(getElapsedMs(job) / 100) / 10,
    log: getJobFilePath(job, "log"),
    ...(match?.line !== undefined && { matched: match.line }),
    ...(left.length > 0 && { left }),
    ...(tail !== undefined && { tail }),
  };
}

/**
 * Returns the exit code (128 + N for signal N), or null if the job was stopped, timed out, was lost or never started.
 */
export function getExitCode(ending: ExitStatus): number | null {
  if (ending.kind === "signalled") return 128 + (constants.signals[ending.signal as NodeJS.Signals] ?? 0);
  return ending.kind === "exited" ? ending.code : null;
}

export function formatJobSubject(job: Job, id = job.id): string {
  return `Job ${id} ${JSON.stringify(job.name)}`;
}

/** Returns a sentence that states the job's command, or "" if the job's name is its command. */
export function formatCommand({ command, name }: Job): string {
  return command === name ? "" : `Command: ${JSON.stringify(command)}.`;
}

/** Returns a sentence such as `Job j3 "build" exited with code 1 after 12s.` */
export function formatJobStatus(job: Job, id = job.id): string {
  const duration = formatDuration(getElapsedMs(job));
  const subject = formatJobSubject(job, id);
  if (!job.end) return `${subject} has been running for ${duration}.`;
  const { ending } = job.end;
  const isDurationKnown = ending.kind !== "lost" && ending.kind !== "unstarted";
  return `${subject} ${formatExitStatus(ending)}${formatSignalHint(ending)}${isDurationKnown ? ` after ${duration}` : ""}.`;
}

/** Names the signal for an exit code above 128. The wrapper shell cannot distinguish a signal from such an exit. */
function formatSignalHint(ending: ExitStatus): string {
  const signalNumber = ending.kind === "exited" && ending.code - 128;
  const [name] = Object.entries(constants.signals).find((signal) => signal[1] === signalNumber) ?? [];
  return name ? ` (the code of ${name})` : "";
}

/** Describes the latest `wake_on` match, or returns "" if there is none. */
export function formatMatch({ match }: Job): string {
  if (!match) return "";
  if (match.line === undefined) return "Its wake_on pattern took too long to match and was disabled.";
  const words = ["Its output matched wake_on", match.serial > 1 && "again", match.last && formatAge(match.last.at)];
  return `${words.filter(Boolean).join(" ")}: ${JSON.stringify(match.line)}.`;
}

export function formatPatternChange(job: Job): string {
  if (job.wakeOn === undefined) return `${formatJobSubject(job)} no longer has a wake_on pattern.`;
  const repeatSuffix = job.repeat ? " with repeat" : "";
  return `${formatJobSubject(job)} now has wake_on ${JSON.stringify(job.wakeOn)}${repeatSuffix}.`;
}

/** Returns a text such as "2m 5s ago" for the timestamp `at`, or "" if it is recent. */
export function formatAge(at: number): string {
  const ageMs = Date.now() - at;
  return ageMs < MIN_REPORTED_AGE_MS ? "" : `${formatDuration(ageMs)} ago`;
}

/** States what `output` does not make evident. The log's path is included only if the output is incomplete. */
export function formatOutputNotices(job: Job, { isCut, hasFailureLines }: JobOutput): string {
  const { end } = job;
  return joinSentences(
    end && isSuccessfulExit(end.ending) && hasFailureLines && "Some of its output looks like a failure.",
    end?.hasGap && "The job supervisor was killed, so output may be missing where the log says so.",
    (isCut || end?.hasGap || end?.logError) && formatLogPath(job),
  );
}

export function formatOrphanProcesses(job: Job): string {
  const orphans = listOrphanProcesses(job);
  if (orphans.length === 0) return "";
  const [subject, verb, pronoun] =
    orphans.length === 1 ? ["a process", "triggers", "it"] : [`${orphans.length} processes`, "trigger", "them"];
  const processList = orphans.slice(0, MAX_LISTED_PROCESSES).map(formatProcess).join(", ");
  return `It left ${subject} running (${processList}), which ${verb} no wake; job_stop kills ${pronoun}.`;
}

export function formatLogPath(job: Job): string {
  const errorSuffix = job.end?.logError ? ` (incomplete: ${job.end.logError})` : "";
  return `Log${errorSuffix}: ${getJobFilePath(job, "log")}`;
}

/** Explains why `tryReadJob` returned undefined for a job that is listed. */
export function formatReadError(ref: JobRef): string {
  try {
    readJob(ref);
    return `Job ${ref.id} has no record, because ${getJobFilePath(ref, "json")} was deleted.`;
  } catch (error) {
    return getErrorMessage(error);
  }
}

/** Returns one line per orphan process, stating whether it was killed or exempt. */
export function formatKillResults(orphans: FoundProcess[]): string[] {
  const formatKillResult = (found: FoundProcess): string =>
    `${found.spared ? "Left running" : "Also killed"}: ${formatProcess(found)}`;
  return orphans.slice(0, MAX_LISTED_PROCESSES).map(formatKillResult);
}

export function formatStopResult({ job, orphans }: { job: Job; orphans: FoundProcess[] }, id: string): string {
  return [formatJobStatus(job, id), ...formatKillResults(orphans)].join("\n");
}

export function joinSentences(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" ");
}

function formatProcess({ pid, command }: { pid: number; command: string }): string {
  return `${pid} ${JSON.stringify(formatSingleLine(command, MAX_COMMAND_CHARS))}`;
}

export function getElapsedMs({ startedAt, end }: Job): number {
  return Math.max(0, (end?.at ?? Date.now()) - startedAt);
}
