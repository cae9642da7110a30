// Finds the jobs of every session on this machine.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { removeProcessMarkers } from "../process/environment-markers.ts";
import { ignoreErrors } from "../util/errors.ts";
import { listDirectory } from "../util/files.ts";
import { getWakeRoot, isPathInside } from "../util/paths.ts";
import { mapInSlices } from "../util/timers.ts";
import { getJobFilePath, isJobAlive, type Job, listActiveJobIds, tryReadJob } from "./job.ts";
import { restartJobSupervisor } from "./spawn-supervisor.ts";

const ID_SUFFIX_LENGTH = 4;

/** Returns an ID such as `j1-5f1c`, which distinguishes the job from the `j1` of other sessions. */
export function getQualifiedJobId({ id, mark }: Job): string {
  return `${id}-${mark.slice(0, ID_SUFFIX_LENGTH)}`;
}

/** Lists the jobs of one session that are running or have orphan processes, newest first. */
export function listSessionActiveJobs(sessionDirectory: string): Job[] {
  return listActiveJobIds(sessionDirectory)
    .flatMap((id) => tryReadJob({ sessionDirectory, id }) ?? [])
    .filter(isJobAlive);
}

/**
 * Lists the active jobs of every session except the one in `excludedDirectory`, oldest first. Also restarts the
 * supervisor of any of these sessions that needs one.
 */
export async function listActiveJobs(excludedDirectory?: string): Promise<Job[]> {
  // Skip unreadable directories, which belong to other users.
  const jobs = await mapInSlices(
    listSessionDirectories(),
    (sessionDirectory) =>
      (sessionDirectory !== excludedDirectory && ignoreErrors(() => listSessionActiveJobs(sessionDirectory))) || [],
  );
  // If the caller is itself a job, the supervisor must not inherit its process markers and be killed with it.
  for (const [job] of jobs) if (job) restartJobSupervisor(job.sessionDirectory, removeProcessMarkers(process.env));
  return jobs.flat().sort((a, b) => a.startedAt - b.startedAt);
}

/** Finds a running or finished job by its qualified ID. */
export function findJobByQualifiedId(qualifiedId: string): Job | undefined {
  const [, id] = /^(j\d+)-\w+$/.exec(qualifiedId) ?? [];
  const jobs = id ? listSessionDirectories().map((sessionDirectory) => tryReadJob({ sessionDirectory, id })) : [];
  return jobs.find((job) => job && getQualifiedJobId(job) === qualifiedId);
}

export function belongsToProject(job: Job, projectDirectory: string): boolean {
  return job.project === projectDirectory || isPathInside(job.cwd, projectDirectory);
}

/** Finds the job with this qualified ID or name. Throws if several jobs match. */
export function findJobByIdOrName(
  jobs: Job[],
  idOrName: string,
  formatId: (job: Job) => string = getQualifiedJobId,
): Job | undefined {
  const matchingJobs = jobs.filter((job) => getQualifiedJobId(job) === idOrName || job.name === idOrName);
  if (matchingJobs.length <= 1) return matchingJobs[0];
  throw new Error(
    `Several running jobs are named ${JSON.stringify(idOrName)}. Specify one of these IDs: ${matchingJobs.map(formatId).join(", ")}.`,
  );
}

/** Finds one of `candidates` that started before `job`, is still running, and has the same script and directory. */
export function findIdenticalJob(job: Job, candidates: Job[]): Job | undefined {
  const readScript = (ref: Job): string | undefined =>
    ignoreErrors(() => readFileSync(getJobFilePath(ref, "sh"), "utf8"));
  return candidates.find(
    (other) =>
      other.mark !== job.mark &&
      other.startedAt <= job.startedAt &&
      other.command === job.command &&
      other.cwd === job.cwd &&
      isJobAlive(other) &&
      readScript(other) === readScript(job),
  );
}

function listSessionDirectories(): string[] {
  const root = getWakeRoot();
  return listDirectory(root).map((name) => join(root, name));
}
