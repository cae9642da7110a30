// Finds orphan processes: those still running after a script exits, such as the server that `pg_ctl start` launches.

import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { systemTable } from "../process/identity.ts";
import { listPids, readProcessEnvironment } from "../process/proc-table.ts";
import { processExists } from "../process/ps-table.ts";
import type { ProcessRow } from "../process/table.ts";
import { findExemptPids, listTreeProcesses } from "../process/tree.ts";
import { truncateEnd } from "../text/truncate.ts";
import type { Job, OrphanProcess } from "./job.ts";

/** Time that the script's children have to exit. A pipeline filter may still be writing the last lines. */
export const CHILD_EXIT_TIMEOUT_MS = 500;
const INITIAL_POLL_INTERVAL_MS = 5;
/** PIDs are assumed not to wrap around within `MAX_JOB_AGE_MS` of the job's start plus `MAX_FORK_COUNT` forks. */
const MAX_JOB_AGE_MS = 1000;
const MAX_FORK_COUNT = 10_000;
const MAX_RECORDED_ORPHANS = 20;
const MAX_COMMAND_CHARS = 100;

/**
 * Call this when the job starts. Call the returned function after the script exits, with the script's process group ID.
 * It resolves with the orphan processes, or with undefined if there are none.
 */
export function createOrphanFinder({ mark, startedAt }: Job): (group?: number) => Promise<OrphanProcess[] | undefined> {
  const canFilterByPid = process.platform === "linux" && Date.now() - startedAt < MAX_JOB_AGE_MS;
  const initialForkCount = canFilterByPid ? readForkCount() : 0;
  return async (group) => {
    // Scanning every process would double the wake latency. On Linux, processes older than the script can be skipped.
    const newerPids =
      group && canFilterByPid && readForkCount() - initialForkCount < MAX_FORK_COUNT ? listPidsAfter(group) : undefined;
    if (group && newerPids?.every((pid) => !readProcessEnvironment(pid).includes(mark)) && !processExists(-group))
      return undefined;
    const deadline = performance.now() + CHILD_EXIT_TIMEOUT_MS;
    for (let intervalMs = INITIAL_POLL_INTERVAL_MS; ; intervalMs *= 2) {
      const tree = await listTreeProcesses({ marker: mark, group });
      // Shared daemons such as tmux do not belong to the job, and are neither listed nor killed.
      const exemptPids = findExemptPids(tree);
      const members = tree.filter(({ pid }) => !exemptPids.has(pid));
      if (members.length === 0) return undefined;
      if (performance.now() >= deadline) return selectRootProcesses(members);
      await delay(Math.min(intervalMs, Math.max(0, deadline - performance.now())));
    }
  };
}

function selectRootProcesses(members: ProcessRow[]): OrphanProcess[] {
  return members
    .filter(({ parent }) => !members.some(({ pid }) => pid === parent))
    .slice(0, MAX_RECORDED_ORPHANS)
    .map(({ pid, start }) => ({
      pid,
      start,
      command: truncateEnd(systemTable.getCommandLine(pid), MAX_COMMAND_CHARS),
    }));
}

/** Lists the PIDs that were allocated after `pid`. Returns undefined if PIDs have wrapped around since then. */
function listPidsAfter(pid: number): number[] | undefined {
  const pids = listPids();
  const latestPid = Number(readFileSync("/proc/loadavg", "latin1").split(" ")[4]);
  return latestPid >= pid ? pids.filter((other) => other > pid && other <= latestPid) : undefined;
}

function readForkCount(): number {
  return Number(/^processes (\d+)/m.exec(readFileSync("/proc/stat", "latin1"))?.[1]);
}
