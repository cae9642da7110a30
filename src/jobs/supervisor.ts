// The supervisor process of a session's jobs. It enforces timeouts, writes logs and posts wakes, even if pi has exited.
import { tryAcquireLock } from "../process/lock.ts";
import { RESCAN_INTERVAL_MS, watchDirectory } from "../util/watch-directory.ts";
import { getRunningDirectory, listActiveJobIds } from "./job.ts";
import { getSupervisorLockDirectory, readJobToSupervise } from "./spawn-supervisor.ts";
import { superviseJob } from "./supervise-job.ts";

/** A model often starts another job immediately. Staying alive this long saves that job the start-up time of Node. */
const IDLE_TIMEOUT_MS = 1000;

/** Resolves after `IDLE_TIMEOUT_MS` without jobs, or immediately if another supervisor holds the session's lock. */
export async function superviseJobs(sessionDirectory: string): Promise<void> {
  for (;;) {
    const lock = tryAcquireLock(getSupervisorLockDirectory(sessionDirectory));
    if (!lock) return;
    await superviseUntilIdle(sessionDirectory);
    lock.release();
    // pi writes a job's record before it checks the lock, so either it starts a supervisor or this check finds the job.
    if (!listActiveJobIds(sessionDirectory).some((id) => readJobToSupervise(sessionDirectory, id))) return;
  }
}

async function superviseUntilIdle(sessionDirectory: string): Promise<void> {
  const supervisedIds = new Set<string>();
  const idle = Promise.withResolvers<void>();
  const idleTimer = setTimeout(() => supervisedIds.size === 0 && idle.resolve(), IDLE_TIMEOUT_MS);
  const adoptJob = async (id: string): Promise<void> => {
    const job = !supervisedIds.has(id) && readJobToSupervise(sessionDirectory, id);
    if (!job) return;
    supervisedIds.add(id);
    await superviseJob(job);
    supervisedIds.delete(id);
    idleTimer.refresh();
  };
  const rescan = (): void => listActiveJobIds(sessionDirectory).forEach(adoptJob);

  using cleanup = new DisposableStack();
  const watchController = cleanup.adopt(new AbortController(), (controller) => controller.abort());
  watchDirectory(getRunningDirectory(sessionDirectory), adoptJob, watchController.signal);
  cleanup.use(setInterval(rescan, RESCAN_INTERVAL_MS));
  rescan();
  await idle.promise;
}
