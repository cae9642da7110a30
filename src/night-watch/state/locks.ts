// The locks that tasks and commands share.

import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { type Lock, tryAcquireLock } from "../../process/lock.ts";
import { createDirectory } from "../../util/files.ts";
import { isPathInside } from "../../util/paths.ts";
import { waitForDirectoryCondition } from "../../util/watch-directory.ts";
import type { TaskDirectory } from "./directory.ts";
import { getProjectKey, getStateDirectory, listAllTasks } from "./discovery.ts";
import type { Checkout } from "./manifest.ts";
import { type EndedState, getEndState, type Manifest } from "./manifest.ts";
import { migrateTaskFiles } from "./migrations/task-files.ts";

const LOCK_TIMEOUT_MS = 120_000;
const MERGE_LOCK_TIMEOUT_MS = 2000;

/** Waits for the lock at `lockDirectory`. Returns undefined if `signal` aborts first. */
function acquireLock(lockDirectory: string, signal: AbortSignal): Promise<Lock | undefined> {
  createDirectory(lockDirectory);
  return waitForDirectoryCondition(lockDirectory, () => tryAcquireLock(lockDirectory), { rescanMs: 50, signal });
}

/** Waits for the lock at `lockDirectory` and holds it while `operation` runs. */
export async function withLock<T>(
  lockDirectory: string,
  operation: () => Promise<T>,
  signal: AbortSignal = AbortSignal.timeout(LOCK_TIMEOUT_MS),
): Promise<T> {
  const lock = await acquireLock(lockDirectory, signal);
  if (!lock) {
    throw new Error(
      `Another night-watch process still holds the lock ${lockDirectory}. Try again when it has finished.`,
    );
  }
  try {
    return await operation();
  } finally {
    lock.release();
  }
}

/** Serializes the writes of all tasks to one checkout. */
export function withCheckoutLock<T>({ root }: Checkout, operation: () => Promise<T>): Promise<T> {
  return withLock(getStateDirectory("locks", `checkout-${getProjectKey(root)}`), operation);
}

/** Admits one `merge` command for each checkout. A second one fails, because the first may run for hours. */
export function withMergeLock<T>({ root }: Checkout, operation: () => Promise<T>): Promise<T> {
  const lockDirectory = getStateDirectory("locks", `merge-${getProjectKey(root)}`);
  return withLock(lockDirectory, operation, AbortSignal.timeout(MERGE_LOCK_TIMEOUT_MS));
}

/**
 * Serializes the criteria of one repository, including its linked worktrees, because test suites share ports and
 * databases. There is no timeout. Returns undefined if `signal` aborts first.
 */
export function acquireVerificationLock({ root, gitDir }: Checkout, signal: AbortSignal): Promise<Lock | undefined> {
  const repository = gitDir?.replace(/\/worktrees\/[^/]+$/, "") ?? root;
  return acquireLock(getStateDirectory("locks", `verification-${getProjectKey(repository)}`), signal);
}

/** Serializes `start` and `resume`, so that each sees the tasks that the others have created. */
export function withAdmissionLock<T>(operation: () => Promise<T>): Promise<T> {
  return withLock(getStateDirectory("admission"), operation);
}

/** Finds an active task, other than `excludedTask`, whose workspace equals, contains or is inside `root`. */
export function findActiveTaskInWorkspace(root: string, excludedTask?: TaskDirectory): TaskDirectory | undefined {
  const contains = (outer: string, inner: string): boolean =>
    isPathInside(inner, outer) && !isPathInside(inner, getStateDirectory());
  return listAllTasks().find((task) => {
    // A task with a corrupt manifest cannot run, so it causes no conflict.
    const other = task.hasProgressFile() && task.path !== excludedTask?.path ? task.tryReadManifest() : undefined;
    if (!other || other.state.kind === "ended" || other.state.kind === "waiting") return false;
    return other.workspaceRoot === root || contains(root, other.workspaceRoot) || contains(other.workspaceRoot, root);
  });
}

export function assertWorkspaceIsFree(root: string, excludedTask?: TaskDirectory): void {
  const other = findActiveTaskInWorkspace(root, excludedTask);
  if (!other) return;
  throw new Error(
    `${other.slug} is already running in ${other.readManifest().workspace}. Stop it (night-watch stop ${other.slug}), or omit --in-place, or use --after ${other.slug}.`,
  );
}

/** Another command removed the task while this one waited for it. */
export class TaskRemovedError extends Error {}

/** Holds the lock of an ended task while `operation` runs, so that the task cannot be resumed meanwhile. */
export function withEndedTaskLock<T>(
  task: TaskDirectory,
  operation: (manifest: Manifest, end: EndedState) => Promise<T>,
): Promise<T> {
  const readEndedManifest = (): [Manifest, EndedState] => {
    if (!existsSync(task.getFilePath("manifest.json"))) throw new TaskRemovedError(`${task.slug} has been removed.`);
    const manifest = task.readManifest();
    const end = getEndState(manifest);
    if (!end) throw new Error(`${task.slug} has not ended. Stop it first: night-watch stop ${task.slug}`);
    return [manifest, end];
  };
  // The task's own lock is inside its directory, which `clean` removes. So commands first queue for a lock outside it.
  return withLock(getStateDirectory("locks", `commands-${basename(dirname(task.path))}`), () => {
    // Fail immediately instead of waiting for the lock of a running task.
    readEndedManifest();
    return withLock(task.getFilePath("claim"), () => {
      const [manifest, end] = readEndedManifest();
      migrateTaskFiles(task, manifest);
      return operation(manifest, end);
    });
  });
}
