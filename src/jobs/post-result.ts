// Stores a job's match or end and posts the wake for it. Every step is idempotent, so it can be repeated after a crash.

import { rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { FoundProcess } from "../process/tree.ts";
import { createExclusive, PRIVATE_FILE_MODE, writeAtomic } from "../util/files.ts";
import { RESCAN_INTERVAL_MS } from "../util/watch-directory.ts";
import { getWakesDirectory, listPendingWakeIds, postWake, withdrawWake } from "../wake/mailbox.ts";
import { createQuietWake } from "../wake/system-message.ts";
import { formatKillResults, getExitCode } from "./format.ts";
import {
  getJobFilePath,
  getRunningMarkerPath,
  isUnreported,
  type Job,
  type JobExit,
  type JobMatch,
  type JobRef,
} from "./job.ts";
import { getEndOutputPosition, getStoredMatchOutput, readOutputSince, WAKE_LINE_COUNT } from "./output.ts";
import { createEndWake, createMatchWake, getKilledOrphansWakeId, getMatchWakeId } from "./wakes.ts";

/** Codes for `jN.exit` when the script has no exit code. They follow the conventions of `timeout` and the shell. */
const FALLBACK_EXIT_CODES: Record<string, number> = { timedOut: 124, lost: 125, unstarted: 127, stopped: 143 };
const END_WAKE_ID_PATTERN = /^(j\d+)-\w+-end$/;

export function reportMatch(job: Job & { match: JobMatch }): void {
  const { match, sessionDirectory } = job;
  writeAtomic(getJobFilePath(job, "match"), JSON.stringify(match));
  // If the previous wake is undelivered, this one includes its lines.
  if (match.serial > 1) withdrawWake(sessionDirectory, getMatchWakeId(job, match.serial - 1));
  postWake(sessionDirectory, createMatchWake(job, getStoredMatchOutput(match)));
  notifyWaiters(job);
}

/** Touches the job's running marker. Waiters do not watch the jobs directory, where logs change constantly. */
export function notifyWaiters(job: JobRef): void {
  if (isUnreported(job)) writeFileSync(getRunningMarkerPath(job), "", { mode: PRIVATE_FILE_MODE });
}

/** Stores the job's end and posts its wake. `unloggedOutput` is the most recent output if writing the log failed. */
export function reportEnd(job: Job & { end: JobExit }, unloggedOutput?: string): void {
  const { ending } = job.end;
  const output = readOutputSince(job, getEndOutputPosition(job), WAKE_LINE_COUNT);
  createExclusive(getJobFilePath(job, "end"), JSON.stringify(job.end));
  postWake(job.sessionDirectory, createEndWake(job, { ...output, text: unloggedOutput ?? output.text }));
  createExclusive(getJobFilePath(job, "exit"), `${getExitCode(ending) ?? FALLBACK_EXIT_CODES[ending.kind]}\n`);
  rmSync(getRunningMarkerPath(job), { force: true });
}

/** Posts a wake that starts no turn, because the agent may depend on a server among the killed processes. */
export function reportKilledOrphans(job: Job, orphans: FoundProcess[]): void {
  const headline = `The processes that job ${job.id} ${JSON.stringify(job.name)} had left running were stopped on request.`;
  postWake(job.sessionDirectory, {
    ...createQuietWake({ headline, lines: formatKillResults(orphans) }),
    id: getKilledOrphansWakeId(job),
  });
}

/** Calls `write` until it succeeds (for example, once a full disk has space) or the job's running marker is removed. */
export async function retryUntilWritten(job: JobRef, write: () => void): Promise<void> {
  for (;;) {
    try {
      return write();
    } catch {
      await delay(RESCAN_INTERVAL_MS);
      if (!isUnreported(job)) return;
    }
  }
}

/**
 * Deletes end wakes that a power failure left empty, and restores their running markers so that they are posted again.
 */
export function recoverTruncatedWakes(sessionDirectory: string): void {
  for (const name of listPendingWakeIds(sessionDirectory)) {
    const [path, id] = [join(getWakesDirectory(sessionDirectory), name), END_WAKE_ID_PATTERN.exec(name)?.[1]];
    if (!id || statSync(path, { throwIfNoEntry: false })?.size !== 0) continue;
    writeFileSync(getRunningMarkerPath({ sessionDirectory, id }), "", { mode: PRIVATE_FILE_MODE });
    rmSync(path, { force: true });
  }
}
