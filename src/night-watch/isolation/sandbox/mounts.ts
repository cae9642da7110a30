// The sandbox's policy: which paths are read-only and which are writable.

import { dirname } from "node:path";
import { isPathInside, listAncestorDirectories } from "../../../util/paths.ts";

/** Hidden directories hold tool state and are writable, except for these. */
const READ_ONLY_HIDDEN_DIRECTORIES = [".ssh"];
/** Other directories hold the user's data and are read-only, except for these. */
const WRITABLE_VISIBLE_DIRECTORIES = ["go", "snap"];
/** bubblewrap's start time is quadratic in the number of mounts, and it rejects more than 3,000. */
export const MAX_HOME_MOUNTS = 500;

export interface Mount {
  path: string;
  isWritable: boolean;
}

export interface HomeEntry {
  name: string;
  /** For a symbolic link, the path of its target. */
  path: string;
  isDirectory: boolean;
}

/** Every path is absolute and contains no symbolic link. */
export interface SandboxPaths {
  home: string;
  homeEntries: HomeEntry[];
  tempDirectories: string[];
  /** The caches and toolchains that the environment names, such as CARGO_HOME. */
  toolDirectories: string[];
  checkout: string;
  /** The checkout's git directories, the task's copies and their template. */
  projectPaths: string[];
  /** pi's agent directory, and the parent of the sessions' mailboxes. */
  piDirectories: string[];
  /** pi's settings and extensions, and the records of all tasks. */
  piReadOnlyPaths: string[];
  /** The user's `writablePaths`. */
  writablePaths: string[];
  /** The directory in which the process works, and the task files that it must write. */
  processPaths: string[];
}

interface HomeMounts {
  directory: Mount;
  entries: Mount[];
}

/** Returns the mounts in the order in which to apply them: parents first, so that the deeper path wins. */
export function buildMounts(paths: SandboxPaths): Mount[] {
  const homeMounts = buildHomeMounts(paths);
  const toolDirectories = paths.toolDirectories.filter((path) => !isPathInside(path, paths.checkout));
  const piReadOnlyPaths = paths.piReadOnlyPaths.filter((path) => !isInsideAny(path, paths.processPaths));
  // If two rules name the same path, the later one wins.
  const rules = [
    ...homeMounts.entries,
    ...toMounts(toolDirectories, true),
    ...toMounts([dirname(paths.checkout)], false),
    homeMounts.directory,
    ...toMounts(paths.tempDirectories, true),
    ...toMounts(["/", paths.checkout, ...paths.projectPaths], false),
    ...toMounts([...paths.piDirectories, ...paths.writablePaths], true),
    ...toMounts(piReadOnlyPaths, false),
    ...toMounts(paths.processPaths, true),
  ];
  return removeRedundantMounts(rules).toSorted((a, b) => (a.path < b.path ? -1 : 1));
}

function buildHomeMounts({ home, homeEntries, checkout, processPaths }: SandboxPaths): HomeMounts {
  // In a dotfiles repository, entries of the home directory link into the checkout, whose own rule must apply.
  const entries = homeEntries.filter(({ path }) => !isInsideAny(path, [checkout, ...processPaths]));
  const readOnlyPaths = entries.filter((entry) => !isToolState(entry)).map(({ path }) => path);
  // A link such as ~/.cache may lead to another disk, but ~/.vim must not make a part of ~/dotfiles writable.
  const writablePaths = entries
    .filter(isToolState)
    .map(({ path }) => path)
    .filter((path) => !isInsideAny(path, readOnlyPaths) && !isPathInside(home, path));
  return {
    // A read-only home directory protects any number of entries with one mount, but does not accept new ones.
    directory: { path: home, isWritable: readOnlyPaths.length <= MAX_HOME_MOUNTS },
    entries: [...toMounts(readOnlyPaths, false), ...toMounts(writablePaths, true)],
  };
}

function isToolState({ name, isDirectory }: HomeEntry): boolean {
  if (!isDirectory) return false;
  return name.startsWith(".")
    ? !READ_ONLY_HIDDEN_DIRECTORIES.includes(name)
    : WRITABLE_VISIBLE_DIRECTORIES.includes(name);
}

function toMounts(paths: string[], isWritable: boolean): Mount[] {
  return paths.map((path) => ({ path, isWritable }));
}

function isInsideAny(path: string, directories: string[]): boolean {
  return directories.some((directory) => isPathInside(path, directory));
}

/** Each mount costs start time, and makes `link` and `rename` across it fail with EXDEV. */
function removeRedundantMounts(rules: Mount[]): Mount[] {
  const isWritableByPath = new Map(rules.map(({ path, isWritable }) => [path, isWritable]));
  return Array.from(isWritableByPath, ([path, isWritable]) => ({ path, isWritable })).filter(({ path, isWritable }) => {
    const parentMount = listAncestorDirectories(path)
      .slice(1)
      .find((directory) => isWritableByPath.has(directory));
    return parentMount === undefined || isWritableByPath.get(parentMount) !== isWritable;
  });
}
