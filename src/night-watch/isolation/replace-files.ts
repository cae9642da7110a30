// Replaces a set of files in the checkout, all or none. Everything that needs disk space is written first, and the
// checkout then changes by renames alone.

import { chmodSync, closeSync, fsyncSync, lutimesSync, mkdirSync, openSync, renameSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { getErrorMessage, ignoreErrors } from "../../util/errors.ts";
import { createDirectory } from "../../util/files.ts";
import { type EntryChange, isDeleted, type ObjectStore } from "../git/object-store.ts";
import { decodeRawPath, listParentDirectories, type RawPath, resolveRawPath, statRawPath } from "../git/paths.ts";
import { overwritePath, removeEmptyParents, removePath } from "./file-operations.ts";

export interface Replacement {
  store: ObjectStore;
  root: string;
  /** The tree that has the new content. */
  tree: string;
  changes: EntryChange[];
  /** For some paths, a directory that has their exact content. git could change line endings or apply a filter. */
  exactSources: ReadonlyMap<RawPath, string>;
  /** Receives a copy of each file that is replaced or deleted. */
  backupDirectory: string;
  /** An ignored path on the checkout's file system. It must not exist, and is removed afterwards. */
  stagingDirectory: string;
  /** Runs after the preparation and before the first change. It can throw to cancel. */
  beforeChange(): Promise<void>;
  /** Runs if a change failed and all earlier ones have been reverted. */
  afterRollback(): void;
}

export async function replaceFiles(replacement: Replacement): Promise<void> {
  const { stagingDirectory } = replacement;
  try {
    await stageReplacement(replacement).catch((error) => {
      throw createUnchangedError(error);
    });
    await replacement.beforeChange();
    commitReplacement(replacement);
  } finally {
    ignoreErrors(() => removePath(stagingDirectory, ""));
  }
}

/** Lists the paths that cannot be written because a directory is in their place, or a file or link is in a parent's. */
export function findObstructedPaths(root: string, changes: EntryChange[]): string[] {
  const deleted = new Set(changes.filter(isDeleted).map(({ path }) => path));
  const emptied = new Set([...deleted].flatMap(listParentDirectories));
  const isObstacle = (parent: RawPath): boolean =>
    !deleted.has(parent) && statRawPath(root, parent)?.isDirectory() === false;
  return changes
    .filter((change) => !isDeleted(change))
    .filter(({ path }) => {
      const isOccupied = statRawPath(root, path)?.isDirectory() && !emptied.has(path);
      return isOccupied || listParentDirectories(path).some(isObstacle);
    })
    .map(({ path }) => decodeRawPath(path));
}

async function stageReplacement(replacement: Replacement): Promise<void> {
  const { store, root, tree, changes, exactSources, backupDirectory, stagingDirectory } = replacement;
  const newFiles = join(stagingDirectory, "new");
  createDirectory(newFiles);
  const written = changes.filter((change) => !isDeleted(change)).map(({ path }) => path);
  await store.checkOutFiles(tree, written, root, newFiles);

  for (const change of changes) {
    const { path, previous } = change;
    const exactSource = exactSources.get(path);
    const staged = resolveRawPath(newFiles, path);
    const original = statRawPath(root, path);
    if (exactSource) {
      overwritePath(exactSource, newFiles, path);
      // With its old time, an incremental build would keep the output of the version that is being replaced.
      lutimesSync(staged, new Date(), new Date());
    } else if (original?.isFile() && previous.mode === change.mode) {
      chmodSync(staged, original.mode);
    }
    if (isDeleted(previous) || !original) continue;
    overwritePath(root, join(stagingDirectory, "old"), path);
    overwritePath(root, backupDirectory, path);
    if (original.isFile()) flushFile(resolveRawPath(backupDirectory, path));
  }
}

function flushFile(file: Buffer): void {
  const descriptor = openSync(file, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function commitReplacement({ root, changes, stagingDirectory, afterRollback }: Replacement): void {
  const deleteFile = (path: RawPath): void => {
    unlinkSync(resolveRawPath(root, path));
    ignoreErrors(() => removeEmptyParents(root, path));
  };
  const moveIn = (source: "new" | "old", path: RawPath): void => {
    mkdirSync(resolveRawPath(root, dirname(path)), { recursive: true });
    renameSync(resolveRawPath(join(stagingDirectory, source), path), resolveRawPath(root, path));
  };

  // Deletions go first, so that a file can take the place of a directory.
  const ordered = changes.toSorted((a, b) => Number(isDeleted(b)) - Number(isDeleted(a)));
  const completed: EntryChange[] = [];
  try {
    for (const change of ordered) {
      if (isDeleted(change)) deleteFile(change.path);
      else moveIn("new", change.path);
      completed.push(change);
    }
  } catch (error) {
    for (const { path, previous } of completed.reverse()) {
      if (isDeleted(previous)) deleteFile(path);
      else moveIn("old", path);
    }
    ignoreErrors(afterRollback);
    throw createUnchangedError(error);
  }
}

/** git does not report why a write failed, so the message names the usual cause. */
function createUnchangedError(cause: unknown): Error {
  const advice = "No file was changed. If the disk is full, free some space and run the command again.";
  return new Error(`${getErrorMessage(cause)}\n${advice}`, { cause });
}
