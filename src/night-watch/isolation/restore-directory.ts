// Makes a directory equal to its template again, in time proportional to one listing plus what has changed.

import { chmodSync, lutimesSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { type RawPath, resolveRawPath, statRawPath } from "../git/paths.ts";
import { listChangedPaths } from "./changed-files.ts";
import { copyPath, joinRawPath, listRawNames, removePath } from "./file-operations.ts";

export interface RestoreOptions {
  template: string;
  target: string;
  /** Marked when `target` last equalled `template`. */
  timestampFile: string;
  /** Restored files among these get the current time, so that an incremental build notices them. */
  sourceFiles: ReadonlySet<RawPath>;
}

export async function restoreDirectory(options: RestoreOptions): Promise<void> {
  // The first pass makes an unreadable directory readable, and the second one sees into it.
  if ((await restoreChangedPaths(options)) || (await restoreChangedPaths(options))) return;
  throw new Error(`${options.target} cannot be reset, because a directory in it cannot be read.`);
}

async function restoreChangedPaths({ template, target, timestampFile, sourceFiles }: RestoreOptions): Promise<boolean> {
  const { paths, isComplete } = await listChangedPaths(target, timestampFile);
  const changed = new Set(paths);
  const visited = new Set<RawPath>();

  const replace = (path: RawPath, expected: Stats | undefined): void => {
    removePath(target, path);
    if (expected) copyPath(template, target, path);
    if (sourceFiles.has(path)) lutimesSync(resolveRawPath(target, path), new Date(), new Date());
  };

  const restoreEntries = (directory: RawPath, expected: Stats): void => {
    visited.add(directory);
    chmodSync(resolveRawPath(target, directory), expected.mode | 0o700);
    for (const name of new Set([...listRawNames(template, directory), ...listRawNames(target, directory)])) {
      const path = joinRawPath(directory, name);
      const [original, current] = [statRawPath(template, path), statRawPath(target, path)];
      if (!changed.has(path) && isSameEntry(original, current)) continue;
      if (original?.isDirectory() && current?.isDirectory() && !mayBeMoved(current)) restoreEntries(path, original);
      else replace(path, original);
    }
    chmodSync(resolveRawPath(target, directory), expected.mode);
    lutimesSync(resolveRawPath(target, directory), expected.atimeMs / 1000, expected.mtimeMs / 1000);
  };

  // A changed file is restored through its directory, which may be read-only.
  for (const path of paths) {
    const parent = path === "" || dirname(path) === "." ? "" : dirname(path);
    const expected = visited.has(parent) ? undefined : statRawPath(template, parent);
    if (expected?.isDirectory()) restoreEntries(parent, expected);
  }
  return isComplete;
}

/** A rename changes a directory's ctime but not its mtime, and nothing in the directory is listed as changed. */
function mayBeMoved(directory: Stats): boolean {
  return directory.ctimeMs !== directory.mtimeMs;
}

function isSameEntry(a: Stats | undefined, b: Stats | undefined): boolean {
  if (!a || !b || a.mode !== b.mode) return false;
  return Math.abs(a.mtimeMs - b.mtimeMs) < 1 && (a.isDirectory() || a.size === b.size);
}
