// The files of a job, with the process that writes each one.
//
//   jobs/jN.sh, jN.json        pi               the script and the start record
//   jobs/jN.log, jN.match      the supervisor   the output and the latest `wake_on` match
//   jobs/jN.end, jN.exit       the supervisor   the end record, and the exit code for users' scripts
//   running/jN                 pi               a marker that the supervisor removes after posting the end wake
//   live/jN.output, jN.input   the wrapper      named pipes
//   live/jN.status             all three        the PID, the exit code, a stop request or a timeout
//   live/jN.gap                the supervisor   the notice for the log if the supervisor is killed during output
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { ExitStatus } from "../process/exit-status.ts";
import { checkLiveness, ProcessIdentity } from "../process/identity.ts";
import type { LogFile } from "../text/capped-log.ts";
import { getErrorMessage, ignoreErrors } from "../util/errors.ts";
import { listDirectory, listDirectoryAsync } from "../util/files.ts";
import { readRecord, type Versioned } from "../util/records.ts";

const JOB_ID_PATTERN = /^j[1-9]\d{0,8}$/;

const SPEC_FIELDS = {
  id: v.pipe(v.string(), v.regex(JOB_ID_PATTERN)),
  name: v.string(),
  /** The script's first command. The full script is in `jN.sh`. */
  command: v.string(),
  cwd: v.string(),
  startedAt: v.number(),
  timeoutSec: v.optional(v.number()),
  wakeOn: v.optional(v.string()),
  repeat: v.optional(v.boolean()),
  /** Present if `wakeOn` was set or removed after the start. */
  patternChange: v.optional(
    v.object({
      /** The number of changes so far. */
      revision: v.number(),
      /** The log position from which the pattern applies. */
      position: v.number(),
      /** Whether an earlier pattern has matched. */
      hadMatched: v.boolean(),
    }),
  ),
  tty: v.optional(v.boolean()),
  maxLogBytes: v.number(),
  graceMs: v.number(),
  mark: v.string(),
};

const JobSpec = v.pipe(
  v.variant("version", [
    v.object({ version: v.literal(2), ...SPEC_FIELDS, project: v.string(), wrapper: ProcessIdentity }),
    v.object({ version: v.literal(1), ...SPEC_FIELDS, keeper: ProcessIdentity }),
  ]),
  // In version 1, the script's parent process is stored as `keeper`, and there is no `project`.
  v.transform((spec) => (spec.version === 1 ? { ...spec, project: spec.cwd, wrapper: spec.keeper } : spec)),
);
export type JobSpec = v.InferOutput<typeof JobSpec>;

/** The latest match for which a wake was posted. If `line` is absent, the pattern timed out and was disabled. */
const JobMatch = v.object({
  version: v.literal(1),
  line: v.optional(v.string()),
  /** Every distinct line that the wake reports, starting with `line`. */
  lines: v.optional(v.array(v.string())),
  /** The `patternChange.revision` of the pattern that matched. */
  revision: v.optional(v.number()),
  /** The time at which the last of `lines` matched, and the end of the log at that time. */
  last: v.optional(v.object({ at: v.number(), position: v.number() })),
  /** Log position at which the wake's output starts. */
  from: v.optional(v.number()),
  /** Sequence number of the match wake. It exceeds 1 only with `repeat`. */
  serial: v.optional(v.number(), 1),
  /** Log position up to which matches have been reported. */
  until: v.optional(v.number(), 0),
  /** The matching lines with their surrounding lines. */
  output: v.optional(v.string()),
  /** Whether `output` omits part of the log between `from` and `until`. */
  isCut: v.optional(v.boolean()),
});
export type JobMatch = v.InferOutput<typeof JobMatch>;

const OrphanProcess = v.object({ ...ProcessIdentity.entries, command: v.string() });
export type OrphanProcess = v.InferOutput<typeof OrphanProcess>;

const JobExit = v.object({
  version: v.literal(1),
  at: v.number(),
  ending: ExitStatus,
  logError: v.optional(v.string()),
  /** Whether a supervisor was killed while it was copying output. */
  hasGap: v.optional(v.boolean()),
  /** Processes that the script started and that were still running after it exited. */
  left: v.optional(v.array(OrphanProcess)),
});
export type JobExit = v.InferOutput<typeof JobExit>;

export interface JobRef {
  sessionDirectory: string;
  id: string;
}

export type Job = JobSpec & JobRef & { match?: JobMatch; end?: JobExit };

export function getJobsDirectory(sessionDirectory: string): string {
  return join(sessionDirectory, "jobs");
}

/**
 * Returns the directory that has an empty marker file for each job whose end is unreported. Listing it is independent
 * of the number of finished jobs.
 */
export function getRunningDirectory(sessionDirectory: string): string {
  return join(sessionDirectory, "running");
}

/** Returns the directory of the named pipes and status files that a job, its supervisor and pi share. */
export function getRuntimeDirectory(sessionDirectory: string): string {
  return join(sessionDirectory, "live");
}

export function getRuntimeFilePath(
  { sessionDirectory, id }: JobRef,
  type: "status" | "output" | "input" | "gap",
): string {
  return join(getRuntimeDirectory(sessionDirectory), `${id}.${type}`);
}

export function getJobFilePath(
  { sessionDirectory, id }: JobRef,
  type: "sh" | "log" | "json" | "match" | "end" | "exit",
): string {
  return join(getJobsDirectory(sessionDirectory), `${id}.${type}`);
}

export function getLogFile(job: Job): LogFile {
  return { path: getJobFilePath(job, "log"), maxBytes: job.maxLogBytes };
}

export function getRunningMarkerPath({ sessionDirectory, id }: JobRef): string {
  return join(getRunningDirectory(sessionDirectory), id);
}

export function isUnreported(ref: JobRef): boolean {
  return existsSync(getRunningMarkerPath(ref));
}

/** Returns undefined if the job does not exist or `ref.id` is not a valid ID. Throws if a record is corrupt. */
export function readJob(ref: JobRef): Job | undefined {
  const spec = JOB_ID_PATTERN.test(ref.id)
    ? readRecordOrFallback(ref, "json", JobSpec, (at) => createPlaceholderSpec(ref, at))
    : undefined;
  if (!spec) return undefined;
  const end = readRecordOrFallback(
    ref,
    "end",
    JobExit,
    (at): JobExit => ({ version: 1, at, ending: { kind: "lost" } }),
  );
  const storedMatch =
    spec.wakeOn === undefined ? undefined : readRecordOrFallback(ref, "match", JobMatch, () => undefined);
  const match = storedMatch?.revision === spec.patternChange?.revision ? storedMatch : undefined;
  return { ...spec, sessionDirectory: ref.sessionDirectory, id: ref.id, match, end };
}

export function reloadJob(job: Job): Job {
  return readJob(job) ?? job;
}

/** Returns true if the job has matched `wake_on` and awaits no first match of a new pattern. It may never exit. */
export function hasMatched({ match, wakeOn, patternChange }: Job): boolean {
  return wakeOn === undefined ? patternChange?.hadMatched === true : match?.line !== undefined;
}

/** Reads a record, or calls `createFallback` if the file is empty, as an unflushed file is after a power failure. */
function readRecordOrFallback<T extends Versioned>(
  ref: JobRef,
  extension: "json" | "end" | "match",
  schema: v.GenericSchema<unknown, T>,
  createFallback: (writtenAt: number) => NoInfer<T> | undefined,
): T | undefined {
  const path = getJobFilePath(ref, extension);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  try {
    return stats.size === 0 ? createFallback(stats.mtimeMs) : readRecord(path, schema);
  } catch (error) {
    const fix = `Repair or delete that file. The job's output is in ${getJobFilePath(ref, "log")}`;
    throw new Error(`Job ${ref.id} has a corrupt record. ${getErrorMessage(error)}. ${fix}`, { cause: error });
  }
}

function createPlaceholderSpec({ id }: JobRef, startedAt: number): JobSpec {
  const [name, placeholderProcess] = ["unknown", { pid: 1, start: "" }];
  const limits = { maxLogBytes: 0, graceMs: 0 };
  return {
    version: 2,
    id,
    name,
    command: name,
    cwd: "",
    project: "",
    startedAt,
    mark: name,
    wrapper: placeholderProcess,
    ...limits,
  };
}

/** Lists the orphan processes of a finished job that are still running. */
export function listOrphanProcesses({ end }: Job): OrphanProcess[] {
  return end?.left?.filter((orphan) => checkLiveness(orphan) !== "dead") ?? [];
}

/** Returns true if the job or one of its orphan processes is running. */
export function isJobAlive(job: Job): boolean {
  return job.end ? listOrphanProcesses(job).length > 0 : checkLiveness(job.wrapper) !== "dead";
}

/** Like `readJob`, but returns undefined for a corrupt record, so that one such record does not fail a listing. */
export function tryReadJob(ref: JobRef): Job | undefined {
  return ignoreErrors(() => readJob(ref));
}

export function listRunningJobIds(sessionDirectory: string): string[] {
  return sortNewestFirst(listDirectory(getRunningDirectory(sessionDirectory)));
}

/** Lists the IDs of jobs that are running or have orphan processes, newest first. */
export function listActiveJobIds(sessionDirectory: string): string[] {
  const ids = listDirectory(getRuntimeDirectory(sessionDirectory)).map((name) => name.replace(/\..*/, ""));
  return sortNewestFirst([...new Set([...ids, ...listRunningJobIds(sessionDirectory)])]);
}

/** Lists the IDs of all jobs of the session, newest first. */
export async function listJobIds(sessionDirectory: string): Promise<string[]> {
  const names = await listDirectoryAsync(getJobsDirectory(sessionDirectory));
  return sortNewestFirst(names.filter((name) => name.endsWith(".json")).map((name) => name.slice(0, -".json".length)));
}

export function sortNewestFirst(names: string[]): string[] {
  return names.filter((name) => JOB_ID_PATTERN.test(name)).sort((a, b) => b.length - a.length || (a < b ? 1 : -1));
}
