// Supervises one job from its start to its end wake. All state is on disk, so another supervisor can take over.
// Write errors are ignored or retried, because a full disk must not crash a supervisor that has other jobs.
import { existsSync, rmSync } from "node:fs";
import { addProcessMarker } from "../process/environment-markers.ts";
import { recordGroup } from "../process/groups.ts";
import {
  checkLiveness,
  getProcessIdentity,
  type ProcessIdentity,
  signalIfAlive,
  systemTable,
} from "../process/identity.ts";
import { killProcessTree } from "../process/tree.ts";
import { ignoreErrors } from "../util/errors.ts";
import { PausableTimer } from "../util/timers.ts";
import { RESCAN_INTERVAL_MS, waitForDirectoryCondition } from "../util/watch-directory.ts";
import { getRuntimeFilePath, isUnreported, type Job, type JobExit, type OrphanProcess, tryReadJob } from "./job.ts";
import { LogCollector } from "./log-collector.ts";
import { CHILD_EXIT_TIMEOUT_MS, createOrphanFinder } from "./orphan-processes.ts";
import { reportEnd, retryUntilWritten } from "./post-result.ts";
import { appendStatus, type JobStatus, readStatus, type TimestampedExit } from "./status.ts";

const MIN_RECORDED_SLEEP_MS = 1000;
/** A process group ID is assumed not to be reused within this time after the script exits. */
const GROUP_ID_VALIDITY_MS = 3000;

/** The supervisor's handles to a job whose script has started. */
interface Attachment {
  logCollector?: LogCollector;
  script?: ProcessIdentity;
  group?: number;
}

/** Resolves when the job's end is reported and every writer has closed its output pipe. */
export async function superviseJob(initialJob: Job): Promise<void> {
  const findOrphans = createOrphanFinder(initialJob);
  const run = await collectOutputUntilEnd(initialJob);
  const { job, at, ending, logCollector } = run;
  if (ending.kind === "stopped") logCollector?.stopMatching();
  // A wrapper that timed out waiting for a supervisor also reads the pipe, so terminate it first.
  if (ending.kind === "exited" && !run.script) releaseWrapper(job, run);
  const orphans = job.end ? undefined : await findOrKillRemainingProcesses(job, run, findOrphans);

  const match = (await logCollector?.finish()) ?? job.match;
  const logState = { logError: logCollector?.logError, hasGap: readStatus(job).hasGap || undefined };
  const end: JobExit = job.end ?? { version: 1, at, ending, ...logState, left: orphans };
  const reported =
    isUnreported(job) &&
    retryUntilWritten(job, () => reportEnd({ ...job, match, end }, logCollector?.getUnloggedOutput()));
  releaseWrapper(job, run);
  await reported;

  await logCollector?.closed;
  // Retain the status file of a job with orphan processes, because other sessions find the job by it.
  for (const type of ["output", "input", ...(end.left ? [] : ["status" as const])] as const) {
    ignoreErrors(() => rmSync(getRuntimeFilePath(job, type), { force: true }));
  }
}

/** If the script exited, returns its orphan processes. After any other end, kills the job's process tree. */
async function findOrKillRemainingProcesses(
  job: Job,
  { ending, logCollector, script, group }: Attachment & TimestampedExit,
  findOrphans: ReturnType<typeof createOrphanFinder>,
): Promise<OrphanProcess[] | undefined> {
  if (ending.kind !== "exited") {
    await killProcessTree({ marker: job.mark, leader: ending.kind === "lost" ? script : job.wrapper }, job);
    return undefined;
  }
  const [orphans] = await Promise.all([findOrphans(group), logCollector?.waitForClose(CHILD_EXIT_TIMEOUT_MS)]);
  if (orphans) recordJobGroup(job, group);
  return orphans;
}

/** Drains the pipe and terminates the wrapper, which holds the pipe open so that unread output is not lost. */
function releaseWrapper(job: Job, { logCollector }: Attachment): void {
  logCollector?.drain();
  signalIfAlive(job.wrapper, "SIGTERM");
}

/** Logs the job's output until it exits, is stopped, times out or loses its wrapper. Applies its pattern changes. */
async function collectOutputUntilEnd(initialJob: Job): Promise<Attachment & TimestampedExit & { job: Job }> {
  let job = initialJob;
  let attachment: Attachment | undefined;
  const pollForExit = (): TimestampedExit | undefined => {
    const status = readStatus(job);
    if (status.patternRevision > (job.patternChange?.revision ?? 0)) {
      job = tryReadJob(job) ?? job;
      attachment?.logCollector?.applyPattern(job);
    }
    attachment ??= ignoreErrors(() => attachToScript(job, status));
    return job.end ?? status.end ?? detectLostWrapper(job);
  };
  const recordTimeout = (): TimestampedExit => {
    ignoreErrors(() => appendStatus(job, "timedOut"));
    return pollForExit() ?? { at: Date.now(), ending: { kind: "timedOut" } };
  };
  const abortController = new AbortController();
  startJobTimeout(job, abortController);
  const exit =
    (await waitForDirectoryCondition(getRuntimeFilePath(job, "status"), pollForExit, abortController)) ??
    recordTimeout();
  abortController.abort();
  return { ...attachment, ...exit, job };
}

function attachToScript(job: Job, { pid, end }: JobStatus): Attachment | undefined {
  if (!pid || !existsSync(getRuntimeFilePath(job, "output"))) return undefined;
  // The PID identifies the script only while the wrapper is waiting for it. Afterwards it can be reused.
  const script = end || checkLiveness(job.wrapper) !== "alive" ? undefined : getProcessIdentity(pid);
  // A script such as `nohup server &` can exit before the supervisor attaches.
  const group = script || (end && Date.now() - end.at < GROUP_ID_VALIDITY_MS) ? pid : undefined;
  const logCollector = new LogCollector(job);
  if (systemTable.hidesEnvironments) recordJobGroup(job, group);
  return { logCollector, script, group };
}

function detectLostWrapper(job: Job): TimestampedExit | undefined {
  if (checkLiveness(job.wrapper) !== "dead") return undefined;
  return readStatus(job).end ?? { at: Date.now(), ending: { kind: "lost" } };
}

/** Aborts `abortController` when the job's timeout expires. Suspended time is recorded for the next supervisor. */
function startJobTimeout(job: Job, abortController: AbortController): void {
  if (!job.timeoutSec) return;
  const dueAt = job.startedAt + job.timeoutSec * 1000;
  let recordedSleepMs = readStatus(job).sleptMs;
  const timer = new PausableTimer(
    dueAt + recordedSleepMs - Date.now(),
    () => abortController.abort(),
    abortController.signal,
  );
  const sleepCheckTimer = setInterval(() => {
    const sleptMs = Math.round(Date.now() + timer.remainingMs - dueAt);
    if (sleptMs < recordedSleepMs + MIN_RECORDED_SLEEP_MS || timer.remainingMs === 0) return;
    recordedSleepMs = sleptMs;
    ignoreErrors(() => appendStatus(job, `slept ${sleptMs}`));
  }, RESCAN_INTERVAL_MS);
  abortController.signal.addEventListener("abort", () => clearInterval(sleepCheckTimer));
}

/** Records the process group, which links an orphan with a hidden or cleared environment to its job and task round. */
function recordJobGroup({ mark }: Job, group: number | undefined): void {
  if (group) recordGroup(group, addProcessMarker(process.env, mark).NIGHTJAR_MARKS ?? mark)();
}
