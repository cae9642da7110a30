// Removes the directories of expired sessions.
import { existsSync, lstatSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { ignoreErrors } from "../util/errors.ts";
import { listDirectory } from "../util/files.ts";
import { getWakeRoot } from "../util/paths.ts";
import { DAY_MS, mapInSlices } from "../util/timers.ts";
import { getSessionRecordPath, readSessionRecord } from "./directory.ts";
import type { RetentionChecks } from "./feature.ts";
import { isSessionLocked } from "./session-lock.ts";

/**
 * Retention of a directory that a wake recreated after its removal. It is unknown whether that session still exists.
 */
const UNOPENED_RETENTION_MS = 365 * DAY_MS;

/** Removes each session directory that is unmodified for `retentionDays` and has no running or pending work. */
export async function removeOldSessions(
  features: RetentionChecks[],
  retentionDays: number,
  root = getWakeRoot(),
): Promise<void> {
  const cutoff = Date.now() - retentionDays * DAY_MS;
  // An unreadable directory may belong to another program, so it is retained.
  const isExpired = (directory: string): boolean =>
    ignoreErrors(() => isInactiveSince(directory, cutoff) && !hasResumableWork(features, directory)) === true;
  const directories = listDirectory(root).map((name) => join(root, name));
  const expired = await mapInSlices(directories, (directory) => (isExpired(directory) ? [directory] : []));
  for (const directory of expired.flat()) {
    const running = await Promise.all(features.map((feature) => feature.isRunning?.(directory)));
    // Check again, because the session may have been opened in the meantime.
    if (!running.includes(true) && isExpired(directory)) await rm(directory, { recursive: true, force: true });
  }
}

/** Removes the directory of a closing session if the session cannot be reopened and has no results. */
export function removeUnusedSession(features: RetentionChecks[], directory: string): void {
  const hasResults = (): boolean => features.some((feature) => feature.hasResults?.(directory));
  const isUnused = ignoreErrors(() => !canBeReopened(directory) && !hasResults());
  if (isUnused) rmSync(directory, { recursive: true, force: true });
}

function isInactiveSince(directory: string, cutoff: number): boolean {
  const isOld = (path: string): boolean => lstatSync(path).mtimeMs < cutoff;
  if (!isOld(getSessionRecordPath(directory)) || !lstatSync(directory).isDirectory() || !readSessionRecord(directory))
    return false;
  return listDirectory(directory).every((name) => isOld(join(directory, name))) && !isSessionLocked(directory);
}

function hasResumableWork(features: RetentionChecks[], directory: string): boolean {
  return features.some((feature) => feature.hasPendingWork?.(directory)) && canBeReopened(directory);
}

function canBeReopened(directory: string): boolean {
  const file = readSessionRecord(directory)?.sessionFile;
  if (file === undefined) return lstatSync(directory).mtimeMs > Date.now() - UNOPENED_RETENTION_MS;
  return file !== null && existsSync(file);
}
