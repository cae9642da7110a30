// Files whose content is recorded: those that the user pinned with --criteria-files, and the project's pi resources.
// Their paths are relative to the directory in which the task was started.

import { existsSync, globSync, realpathSync } from "node:fs";
import { basename, dirname, join, normalize, relative, resolve } from "node:path";
import * as v from "valibot";
import { formatPathList } from "../../text/format.ts";
import { createLimitError, LIMITS } from "../../util/limits.ts";
import { isPathInside } from "../../util/paths.ts";
import { readRecord, writeRecord } from "../../util/records.ts";
import { matchesAnyPath } from "../git/paths.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { Manifest } from "../state/manifest.ts";
import { findChangedHashes, Hashes, hashFiles, listFiles, SKIPPED_DIRECTORIES } from "./hashes.ts";
import { hashPiResources } from "./pi-resources.ts";

const Pins = v.object({
  version: v.literal(1),
  pinned: Hashes,
  /** Patterns whose files are pinned once the workspace exists. */
  pending: v.optional(v.array(v.string()), []),
  piResources: Hashes,
});
type Pins = v.InferOutput<typeof Pins>;

export function readPins(task: TaskDirectory): Pins {
  const pins = readRecord(task.getFilePath("pins.json"), Pins);
  if (!pins) throw new Error(`${task.getFilePath("pins.json")} is missing.`);
  return pins;
}

export function writePins(task: TaskDirectory, pins: Omit<Pins, "version">): void {
  writeRecord(task.getFilePath("pins.json"), { ...pins, version: 1 }, { durable: true });
}

export function listProtectedFiles(task: TaskDirectory): string[] {
  const { pinned, pending } = readPins(task);
  return [...new Set([...Object.keys(pinned), ...pending])];
}

/** Lists the files in `directory` that `patterns` match. Throws if a pattern matches none. */
function findFilesToPin(directory: string, patterns: string[]): string[] {
  const files = patterns.flatMap((pattern) => {
    // A name such as app/[id].test.ts is a path before it is a glob.
    const matches = existsSync(resolve(directory, pattern)) ? [pattern] : expandGlob(pattern, directory);
    const found = matches.flatMap((match) => listFiles(directory, match));
    if (found.length === 0) throw new Error(`--criteria-files: "${pattern}" matches no file in ${directory}.`);
    return found;
  });
  if (files.length > LIMITS.protectedFiles) throw createLimitError("--criteria-files", LIMITS.protectedFiles, "files");
  return files;
}

/** Resolves `patterns` in the checkout, to paths that name the same files from the workspace. */
export function resolvePins(
  { project, checkout }: Pick<Manifest, "project" | "checkout">,
  patterns: string[],
): string[] {
  return findFilesToPin(project, patterns).map((file) => {
    const path = join(realpathSync(resolve(project, dirname(file))), basename(file));
    if (isPathInside(resolve(project, file), checkout.root)) return file;
    return isPathInside(path, checkout.root) ? relative(project, path) : path;
  });
}

/** Lists the pinned files that `patterns` match. Throws if a pattern matches none. */
export function findPinsToRelease(task: TaskDirectory, patterns: string[]): string[] {
  const pinned = listProtectedFiles(task);
  return patterns.flatMap((pattern) => {
    const found = pinned.filter((path) => matchesAnyPath([normalize(pattern)], path));
    if (found.length > 0) return found;
    throw new Error(`--unpin: "${pattern}" matches none of the pinned files: ${formatPathList(pinned) || "none"}.`);
  });
}

/**
 * Pins the files as they are in a new workspace, so that a test that the user corrected during a halt is the original.
 * A file in `changedPaths`, which the work has changed, keeps the hash that it had.
 */
export async function renewPins(
  task: TaskDirectory,
  manifest: Manifest,
  changedPaths: ReadonlySet<string>,
): Promise<void> {
  const { workspace, workspaceRoot, baseline } = manifest;
  const { pinned, pending, piResources } = readPins(task);
  const absolute = pending.filter((pattern) => pattern.startsWith("/") && existsSync(pattern));
  const added = [...absolute, ...findFilesToPin(workspace, [...new Set(pending).difference(new Set(absolute))])];
  const current = await hashFiles(workspace, [...Object.keys(pinned), ...added]);
  const kept = Object.entries(pinned).filter(([path]) =>
    changedPaths.has(relative(workspaceRoot, resolve(workspace, path))),
  );
  writePins(task, {
    pinned: { ...current, ...Object.fromEntries(kept) },
    pending: [],
    piResources: baseline ? piResources : await hashPiResources(workspace),
  });
}

/** `isAsInBase` tells whether a path, relative to the workspace's root, is in the base and unchanged by the work. */
export async function findModifiedProtectedFiles(
  task: TaskDirectory,
  { workspace, workspaceRoot }: Manifest,
  isAsInBase: (path: string) => boolean,
): Promise<string[]> {
  const { pinned } = readPins(task);
  const modified = findChangedHashes(pinned, await hashFiles(workspace, Object.keys(pinned)));
  return modified.filter((path) => !isAsInBase(relative(workspaceRoot, resolve(workspace, path))));
}

function expandGlob(pattern: string, cwd: string): string[] {
  const skipped = SKIPPED_DIRECTORIES.filter((name) => !pattern.includes(name));
  return globSync(pattern, { cwd, exclude: skipped.flatMap((name) => [`**/${name}`, `**/${name}/**`]) });
}
