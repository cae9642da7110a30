import { existsSync } from "node:fs";
import { join } from "node:path";
import { getNodePath } from "../process/executables.ts";
import { getLockHolder } from "../process/lock.ts";
import { quoteShellArgument } from "../process/shell.ts";
import { getDistPath } from "../util/paths.ts";
import { spawnHelperShell } from "./helper-shell.ts";
import { getRuntimeFilePath, isUnreported, type Job, type JobRef, listActiveJobIds, tryReadJob } from "./job.ts";

/** The supervisor is mostly idle, so a small young generation and thread pool save memory. */
const NODE_FLAGS = ["--max-semi-space-size=1", "--v8-pool-size=1"];

/** Maps each session directory whose supervisor this process started to the latest job that needs that supervisor. */
const latestJobByDirectory = new Map<string, JobRef>();

/** Returns the directory of the lock that the session's supervisor holds. */
export function getSupervisorLockDirectory(sessionDirectory: string): string {
  return join(sessionDirectory, "keeper");
}

export function hasSupervisor(sessionDirectory: string): boolean {
  return getLockHolder(getSupervisorLockDirectory(sessionDirectory)) !== undefined;
}

/** Returns the job if it needs a supervisor: its end is unreported, or an orphan process still writes to its pipe. */
export function readJobToSupervise(sessionDirectory: string, id: string): Job | undefined {
  const ref = { sessionDirectory, id };
  return id && (isUnreported(ref) || existsSync(getRuntimeFilePath(ref, "output"))) ? tryReadJob(ref) : undefined;
}

/** Starts the session's supervisor if a job needs one and none is running. */
export function restartJobSupervisor(sessionDirectory: string, env?: NodeJS.ProcessEnv): void {
  const id = listActiveJobIds(sessionDirectory).find((id) => readJobToSupervise(sessionDirectory, id));
  if (id) ensureJobSupervisor({ sessionDirectory, id }, env);
}

/**
 * Starts the session's supervisor unless one is running. Call this after the job's record is written. A parent shell
 * restarts the supervisor if a signal kills it, even after pi has exited.
 */
export function ensureJobSupervisor(job: JobRef, env?: NodeJS.ProcessEnv): void {
  const { sessionDirectory } = job;
  if (latestJobByDirectory.has(sessionDirectory)) {
    latestJobByDirectory.set(sessionDirectory, job);
    return;
  }
  if (hasSupervisor(sessionDirectory)) return;
  const supervisorCommand = [getNodePath(), ...NODE_FLAGS, getDistPath("bin/job-supervisor.cjs"), sessionDirectory]
    .map(quoteShellArgument)
    .join(" ");
  const script = `until ${supervisorCommand}; do [ $? -gt 128 ] || exit 1; sleep 0.1; done`;
  const onExit = (exitCode: unknown): void => {
    const latestJob = latestJobByDirectory.get(sessionDirectory);
    latestJobByDirectory.delete(sessionDirectory);
    // A job may have started while the supervisor was exiting.
    if (exitCode === 0 && latestJob && latestJob !== job && isUnreported(latestJob))
      ensureJobSupervisor(latestJob, env);
  };
  spawnHelperShell("nightjar-restarter", script, { cwd: "/", env, stdio: "ignore" })
    .on("error", onExit)
    .on("exit", onExit)
    .unref();
  latestJobByDirectory.set(sessionDirectory, job);
}
