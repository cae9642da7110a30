import { statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import { ignoreNotFound } from "./errors.ts";

const SAFE_PATH_SEGMENT = /^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$/;

export function expandHome(path: string): string {
  return path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : path;
}

/** Resolves a tool's `cwd` parameter against `base`. Throws if the result is not a directory. */
export function resolveWorkingDirectory(cwd: string, base: string): string {
  const directory = resolve(base, expandHome(cwd));
  if (ignoreNotFound(() => statSync(directory))?.isDirectory()) return directory;
  throw new Error(`cwd ${JSON.stringify(directory)} is not a directory. Create it first, or omit cwd.`);
}

/** Returns pi's per-user configuration directory. */
export function getAgentDirectory(): string {
  return resolve(expandHome(process.env.PI_CODING_AGENT_DIR || "~/.pi/agent"));
}

/** Returns the parent of the session directories, which store jobs, watches and wakes. */
export function getWakeRoot(): string {
  return resolve(expandHome(process.env.PI_WAKE_DIR || "~/.pi/wake"));
}

/** Returns the absolute path of a file in dist/. Bundles and this source file are both two levels below the root. */
export function getDistPath(path: string): string {
  return resolve(import.meta.dirname, "../../dist", path);
}

/** Whether `name` is a single path segment that cannot escape its parent directory. */
export function isSafePathSegment(name: string): boolean {
  return SAFE_PATH_SEGMENT.test(name);
}

export function isPathInside(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory.endsWith(sep) ? directory : directory + sep);
}

/** Returns `directory` followed by each of its ancestors. */
export function listAncestorDirectories(directory: string): string[] {
  return dirname(directory) === directory ? [directory] : [directory, ...listAncestorDirectories(dirname(directory))];
}
