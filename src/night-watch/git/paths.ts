// Paths relative to the repository root. The empty string is the root itself.

import { lstatSync, type Stats } from "node:fs";
import { dirname, matchesGlob } from "node:path";
import { ignoreNotFound } from "../../util/errors.ts";

const MAX_LISTED_PATHS = 12;

/** The bytes of a path, one per character. A file name need not be UTF-8, and must reach git unchanged. */
export type RawPath = string;

export function decodeRawPath(path: RawPath): string {
  return Buffer.from(path, "latin1").toString();
}

export function encodeRawPath(path: string): RawPath {
  return Buffer.from(path).toString("latin1");
}

/** Returns the absolute path of `path` below `root`, in the form that `node:fs` accepts for any bytes. */
export function resolveRawPath(root: string, path: RawPath): Buffer {
  return Buffer.concat([Buffer.from(path === "" ? root : `${root}/`), Buffer.from(path, "latin1")]);
}

/** Returns undefined if nothing exists at `path`. Does not follow a link. */
export function statRawPath(root: string, path: RawPath): Stats | undefined {
  return ignoreNotFound(() => lstatSync(resolveRawPath(root, path), { throwIfNoEntry: false }));
}

/** Whether `path` is one of `patterns`, lies in a directory among them, or matches a glob among them. */
export function matchesAnyPath(patterns: readonly string[], path: string): boolean {
  return patterns.some(
    (pattern) =>
      pattern === "" ||
      `${path}/`.startsWith(`${pattern.replace(/\/$/, "")}/`) ||
      (pattern.includes("*") && matchesGlob(path, pattern)),
  );
}

/** Lists the directories that contain `path`, outermost first. */
export function listParentDirectories(path: string): string[] {
  const parent = dirname(path);
  return parent === "." ? [] : [...listParentDirectories(parent), parent];
}

/** Shortens a long list of paths to their directories, so that it can be read and typed. */
export function collapseToDirectories(paths: readonly string[]): string[] {
  for (const depth of [Number.POSITIVE_INFINITY, 3, 2]) {
    const names = truncateToDepth(paths, depth);
    if (names.length <= MAX_LISTED_PATHS) return names;
  }
  return truncateToDepth(paths, 1);
}

function truncateToDepth(paths: readonly string[], depth: number): string[] {
  const truncate = (parts: string[]): string => parts.slice(0, depth).join("/") + (parts.length > depth ? "/" : "");
  const names = new Set(paths.map((path) => truncate(path.split("/"))));
  const hasListedParent = (name: string): boolean =>
    listParentDirectories(name).some((directory) => names.has(`${directory}/`));
  return [...names].filter((name) => !hasListedParent(name)).sort();
}
