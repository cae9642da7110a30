// Functions that wait for a job, change its pattern or stop it.
import { removeProcessMarkers } from "../process/environment-markers.ts";
import { type FoundProcess, killProcessTree } from "../process/tree.ts";
import { ignoreErrors } from "../util/errors.ts";
import { writeRecord } from "../util/records.ts";
import { waitForDirectoryCondition } from "../util/watch-directory.ts";
import { getJobFilePath, getRunningMarkerPath, isUnreported, type Job, listOrphanProcesses, reloadJob } from "./job.ts";
import { readJobLogExtent } from "./output.ts";
import { reportKilledOrphans } from "./post-result.ts";
import { validateWakePattern } from "./request.ts";
import { ensureJobSupervisor } from "./spawn-supervisor.ts";
import { appendStatus } from "./status.ts";

/** Time that the supervisor has to report a stopped job, in addition to the job's `graceMs`. */
const STOP_REPORT_TIMEOUT_MS = 10_000;
const STOP_RESCAN_MS = 100;

/** Sets the pattern of a running job, or removes it if `wakeOn` is undefined. It applies to later output only. */
export function setJobPattern(job: Job, wakeOn: string | undefined, repeat?: boolean): Job {
  const { sessionDirectory, match, end, ...spec } = job;
  if (end) throw new Error(`Job ${job.id} has ended, so its pattern cannot be changed.`);
  validateWakePattern(wakeOn, repeat);
  const patternChange = {
    revision: (spec.patternChange?.revision ?? 0) + 1,
    position: readJobLogExtent(job).end,
    hadMatched: match?.line !== undefined || spec.patternChange?.hadMatched === true,
  };
  const changedSpec = { ...spec, wakeOn, repeat, patternChange };
  writeRecord(getJobFilePath(job, "json"), changedSpec);
  appendStatus(job, `pattern ${patternChange.revision}`);
  return { ...changedSpec, sessionDirectory };
}

/** Resolves with the job's current state when it ends, `isDone` returns true, or `signal` aborts. */
export async function waitForJob(job: Job, signal: AbortSignal, isDone?: (job: Job) => boolean): Promise<Job> {
  const readJobIfDone = (): Job | undefined => {
    const currentJob = reloadJob(job);
    return currentJob.end || isDone?.(currentJob) ? currentJob : undefined;
  };
  // Watch the job's marker file: watching its directory would notify every waiter whenever any job ends.
  return (await waitForDirectoryCondition(getRunningMarkerPath(job), readJobIfDone, { signal })) ?? reloadJob(job);
}

/**
 * Kills the job's process tree, including the orphan processes of a finished job. A wake is posted unless the caller
 * has already withdrawn it.
 */
export async function stopJob(job: Job): Promise<{ job: Job; orphans: FoundProcess[] }> {
  if (isUnreported(job) && tryRequestStop(job)) {
    const signal = AbortSignal.timeout(Math.ceil(job.graceMs) + STOP_REPORT_TIMEOUT_MS);
    const hasStopped = (): true | undefined => {
      if (!isUnreported(job)) return true;
      ensureJobSupervisor(job, removeProcessMarkers(process.env));
      return undefined;
    };
    await waitForDirectoryCondition(getRunningMarkerPath(job), hasStopped, { signal, rescanMs: STOP_RESCAN_MS });
  }
  const stoppedJob = reloadJob(job);
  const orphans = await killProcessTree({ marker: job.mark, leader: stoppedJob.end ? undefined : job.wrapper }, job);
  // An orphan that cleared its environment has no process marker, so it is killed by its recorded identity.
  for (const leader of listOrphanProcesses(stoppedJob))
    orphans.push(...(await killProcessTree({ marker: job.mark, leader }, job)));
  const uniqueOrphans = [...new Map(orphans.map((orphan) => [orphan.pid, orphan])).values()];
  if (job.end && uniqueOrphans.some(({ spared }) => !spared))
    ignoreErrors(() => reportKilledOrphans(job, uniqueOrphans));
  return { job: stoppedJob, orphans: uniqueOrphans };
}

/** Appends "stopped" to the status file. Returns false if the write fails, for example on a full disk. */
function tryRequestStop(job: Job): boolean {
  try {
    appendStatus(job, "stopped");
    return true;
  } catch {
    return false;
  }
}
