// Copies and removes files whose names may be any bytes, with their modes and modification times.

import {
  chmodSync,
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmdirSync,
  symlinkSync,
  unlinkSync,
} from "node:fs";
import { dirname } from "node:path";
import { formatExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import { runCommand } from "../../process/run-command.ts";
import { createTailCollector } from "../../text/tail.ts";
import { type RawPath, resolveRawPath, statRawPath } from "../git/paths.ts";

const OWNER_ACCESS = 0o700;

export function joinRawPath(directory: RawPath, name: RawPath): RawPath {
  return directory === "" ? name : `${directory}/${name}`;
}

export function listRawNames(root: string, directory: RawPath): RawPath[] {
  return readdirSync(resolveRawPath(root, directory), { encoding: "latin1" });
}

/** Copies the file, link or directory at `path` from one root to the other. Sockets and pipes are skipped. */
export function copyPath(sourceRoot: string, targetRoot: string, path: RawPath): void {
  const source = resolveRawPath(sourceRoot, path);
  const target = resolveRawPath(targetRoot, path);
  const stats = lstatSync(source);
  if (stats.isFile()) {
    copyFileSync(source, target, constants.COPYFILE_FICLONE);
  } else if (stats.isSymbolicLink()) {
    symlinkSync(readlinkSync(source, "buffer"), target);
  } else if (stats.isDirectory()) {
    mkdirSync(target, { mode: OWNER_ACCESS });
    for (const name of listRawNames(sourceRoot, path)) copyPath(sourceRoot, targetRoot, joinRawPath(path, name));
    chmodSync(target, stats.mode);
  } else {
    return;
  }
  lutimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}

/** Like `copyPath`, but creates the parent directories and replaces whatever is at the target. */
export function overwritePath(sourceRoot: string, targetRoot: string, path: RawPath): void {
  removePath(targetRoot, path);
  mkdirSync(resolveRawPath(targetRoot, dirname(path)), { recursive: true });
  copyPath(sourceRoot, targetRoot, path);
}

/** Removes the file, link or directory at `path`, if it exists. */
export function removePath(root: string, path: RawPath): void {
  const stats = statRawPath(root, path);
  if (!stats) return;
  const target = resolveRawPath(root, path);
  if (!stats.isDirectory()) {
    unlinkSync(target);
    return;
  }
  // Some tools make their directories read-only.
  if ((stats.mode & OWNER_ACCESS) !== OWNER_ACCESS) chmodSync(target, stats.mode | OWNER_ACCESS);
  for (const name of listRawNames(root, path)) removePath(root, joinRawPath(path, name));
  rmdirSync(target);
}

/** Removes a large directory in a child process, so that the event loop keeps running. */
export async function removeDirectory(directory: string): Promise<void> {
  if (!existsSync(directory)) return;
  // Only directories get write permission, because a file can be a hard link to one of the user's.
  const script = 'rm -rf "$0" 2>/dev/null || { find "$0" -type d -exec chmod u+rwx {} \\; ; rm -rf "$0"; }';
  const stderr = createTailCollector({ lines: 3, chars: 600 });
  const status = await runCommand(
    { file: "/bin/sh", args: ["-c", script, directory] },
    { cwd: "/", graceMs: 0, leaveChildren: true, onStderr: stderr.write },
  );
  if (!isSuccessfulExit(status))
    throw new Error(`Removing ${directory} ${formatExitStatus(status)}. ${stderr.getText()}`);
}

/** Removes the directories above `path` that are empty, as git does after it deletes a file. */
export function removeEmptyParents(root: string, path: RawPath): void {
  for (let parent = dirname(path); parent !== "."; parent = dirname(parent)) {
    if (!statRawPath(root, parent)?.isDirectory() || listRawNames(root, parent).length > 0) return;
    rmdirSync(resolveRawPath(root, parent));
  }
}

/** Lists the files and links below `root`. The list is empty if `root` does not exist. */
export function listFilesRecursively(root: string, directory: RawPath = ""): RawPath[] {
  if (!statRawPath(root, directory)?.isDirectory()) return [];
  return listRawNames(root, directory).flatMap((name) => {
    const path = joinRawPath(directory, name);
    return statRawPath(root, path)?.isDirectory() ? listFilesRecursively(root, path) : path;
  });
}
