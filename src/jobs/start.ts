// Starts a job: creates its files, spawns its wrapper, and starts the session's supervisor if necessary.
import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { generateId } from "../process/environment-markers.ts";
import { getNodePath } from "../process/executables.ts";
import { getProcessIdentity } from "../process/identity.ts";
import type { Command } from "../process/run-command.ts";
import { buildShellCommand, quoteShellArgument, type ShellSetup } from "../process/shell.ts";
import { formatSingleLine } from "../text/sanitize.ts";
import { ignoreErrors } from "../util/errors.ts";
import { createDirectory, listDirectory, PRIVATE_FILE_MODE } from "../util/files.ts";
import { createLimitError } from "../util/limits.ts";
import { writeRecord } from "../util/records.ts";
import { yieldToEventLoop } from "../util/timers.ts";
import {
  getJobFilePath,
  getJobsDirectory,
  getRunningDirectory,
  getRunningMarkerPath,
  getRuntimeDirectory,
  getRuntimeFilePath,
  type Job,
  type JobRef,
  type JobSpec,
} from "./job.ts";
import { storeScript } from "./job-ids.ts";
import type { JobRequest } from "./request.ts";
import type { JobSettings } from "./settings.ts";
import { ensureJobSupervisor } from "./spawn-supervisor.ts";
import { buildTerminalCommand } from "./terminal.ts";
import { type AdoptedProcess, spawnWrapper, type WrapperOptions } from "./wrapper.ts";
import { type BatchedWrapper, spawnWrapperBatch } from "./wrapper-batch.ts";

const MAX_NAME_CHARS = 80;
const MAX_DEFAULT_NAME_CHARS = 40;
const MAX_COMMAND_CHARS = 200;
/** A longer script does not fit in the environment, and is sourced from its file. */
const MAX_INLINE_SCRIPT_BYTES = 64 * 1024;
/** The first line that is not a comment, a shebang or only shell options. */
const FIRST_COMMAND_PATTERN = /^[ \t]*(?!#|set [-+][\w +-]*$)\S.*/m;

export interface JobLaunch extends JobRequest, ShellSetup {
  /** pi's working directory. */
  project: string;
}

/** A running bash call that is being converted to a job. */
export interface RunningCommand extends AdoptedProcess {
  mark: string;
  startedAt: number;
  outputSoFar: Buffer;
}

/** A job that has its ID and files, but no start record yet. */
interface PendingJob extends WrapperOptions {
  launch: JobLaunch;
  startedAt?: number;
}

/** The jobs of `startJobs` that have no running marker yet. They count towards `maxRunning`. */
const unrecordedJobs = new Set<PendingJob>();

export function startJob(
  sessionDirectory: string,
  launch: JobLaunch,
  settings: JobSettings,
  runningCommand?: RunningCommand,
): Job {
  assertBelowJobLimit(prepareSessionDirectory(sessionDirectory), settings);
  const ref = createJobFiles(sessionDirectory, launch, runningCommand?.outputSoFar);
  const { mark = generateId(), startedAt } = runningCommand ?? {};
  const script = runningCommand ?? buildJobCommand(ref, launch);
  return spawnJob({ ...ref, script, cwd: launch.cwd, mark, launch, startedAt }, settings);
}

/** Starts each of `launches`, from one shell if possible. Each promise rejects if that job cannot start. */
export function startJobs(sessionDirectory: string, launches: JobLaunch[], settings: JobSettings): Promise<Job>[] {
  const runningCount = prepareSessionDirectory(sessionDirectory);
  const pendingJobs: (PendingJob & BatchedWrapper)[] = [];
  const preparations = launches.map((launch) =>
    Promise.try(() => {
      assertBelowJobLimit(runningCount + pendingJobs.length, settings);
      const ref = createJobFiles(sessionDirectory, launch);
      const pendingJob = { ...ref, script: buildJobCommand(ref, launch), cwd: launch.cwd, mark: generateId(), launch };
      pendingJobs.push(pendingJob);
      unrecordedJobs.add(pendingJob);
      return pendingJob;
    }),
  );
  // If spawn() throws, each job is spawned separately and reports its own error.
  const batch = ignoreErrors(() => spawnWrapperBatch(pendingJobs));
  const jobPromises = preparations.map(async (preparation) => {
    const pendingJob = await preparation;
    // Each separate fork blocks pi for milliseconds.
    const pids = await (batch?.pids ?? yieldToEventLoop());
    unrecordedJobs.delete(pendingJob);
    return pids
      ? recordJob(pendingJob, pids[pendingJobs.indexOf(pendingJob)], settings)
      : spawnJob(pendingJob, settings);
  });
  void Promise.allSettled(jobPromises).then(() => batch?.release());
  return jobPromises;
}

function spawnJob(pendingJob: PendingJob, settings: JobSettings): Job {
  const child = spawnWrapper(pendingJob);
  child.on("error", () => {}).unref();
  try {
    return recordJob(pendingJob, child.pid, settings);
  } finally {
    child.stdin?.destroy();
  }
}

/** Writes the start record and the running marker, without which the wrapper exits and runs nothing. */
function recordJob(pendingJob: PendingJob, wrapperPid: number | undefined, settings: JobSettings): Job {
  const { sessionDirectory, id, launch, mark, startedAt = Date.now() } = pendingJob;
  const ref = { sessionDirectory, id };
  const wrapper = wrapperPid === undefined ? undefined : getProcessIdentity(wrapperPid);
  if (!wrapper) throw new Error(`Cannot start a shell in ${launch.cwd}. The system may be out of processes or memory.`);
  const spec: JobSpec = { version: 2, id, ...buildSpecFields(launch, settings), startedAt, mark, wrapper };
  writeRecord(getJobFilePath(ref, "json"), spec);
  writeFileSync(getRunningMarkerPath(ref), "", { mode: PRIVATE_FILE_MODE });
  ensureJobSupervisor(ref);
  return { ...spec, ...ref };
}

/** Creates the directories for jobs, and returns the number of jobs that are running or starting. */
function prepareSessionDirectory(sessionDirectory: string): number {
  // Throws before a job starts if there is no Node to run its supervisor.
  getNodePath();
  for (const getDirectory of [getJobsDirectory, getRunningDirectory, getRuntimeDirectory])
    createDirectory(getDirectory(sessionDirectory));
  const startingJobs = [...unrecordedJobs].filter((job) => job.sessionDirectory === sessionDirectory);
  return listDirectory(getRunningDirectory(sessionDirectory)).length + startingJobs.length;
}

function assertBelowJobLimit(runningCount: number, { maxRunning }: JobSettings): void {
  if (runningCount < maxRunning) return;
  const { message } = createLimitError("Another job", maxRunning, "running jobs");
  throw new Error(`${message} Stop one, or raise jobs.maxRunning in nightjar.json.`);
}

function createJobFiles(sessionDirectory: string, { command }: JobLaunch, output: Buffer | string = ""): JobRef {
  const ref = storeScript(sessionDirectory, `${command}\n`);
  writeFileSync(getJobFilePath(ref, "log"), output, { mode: PRIVATE_FILE_MODE });
  writeFileSync(getRuntimeFilePath(ref, "status"), "", { mode: PRIVATE_FILE_MODE });
  return ref;
}

function buildJobCommand(ref: JobRef, { command, shell, env, tty }: JobLaunch): Command {
  const script =
    Buffer.byteLength(command) > MAX_INLINE_SCRIPT_BYTES
      ? `. ${quoteShellArgument(getJobFilePath(ref, "sh"))}`
      : command;
  // Python buffers its output when stdout is not a terminal, which would leave the log empty.
  const jobEnv = { PYTHONUNBUFFERED: "1", ...env, PI_WAKE_DIR: dirname(ref.sessionDirectory), PI_WAKE_JOB_ID: ref.id };
  const shellCommand = buildShellCommand(shell, script, jobEnv);
  return tty ? buildTerminalCommand(ref, shellCommand) : shellCommand;
}

function buildSpecFields(
  launch: JobLaunch,
  { maxLogMb, killGraceSec }: JobSettings,
): Omit<JobSpec, "version" | "id" | "startedAt" | "mark" | "wrapper"> {
  const { cwd, project, timeoutSec, wakeOn, repeat, tty } = launch;
  const command = formatSingleLine(
    FIRST_COMMAND_PATTERN.exec(launch.command)?.[0] ?? launch.command,
    MAX_COMMAND_CHARS,
  );
  const name = formatSingleLine(launch.name ?? "", MAX_NAME_CHARS) || formatSingleLine(command, MAX_DEFAULT_NAME_CHARS);
  const limits = { maxLogBytes: Math.floor(maxLogMb * 1024 * 1024), graceMs: killGraceSec * 1000 };
  return { name, command, cwd, project, timeoutSec, wakeOn, repeat, tty, ...limits };
}
