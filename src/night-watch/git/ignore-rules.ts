// Decides which new paths are not work: those that the base ignored, dependencies, caches and unignored build output.

import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { ignoreNotFound } from "../../util/errors.ts";
import { createDirectory } from "../../util/files.ts";
import { LIMITS } from "../../util/limits.ts";
import { getAgentDirectory, getWakeRoot, isPathInside } from "../../util/paths.ts";
import { LINKS_DIRECTORY } from "../state/mirror.ts";
import { joinFields } from "./client.ts";
import type { ObjectStore } from "./object-store.ts";
import { listParentDirectories, type RawPath, statRawPath } from "./paths.ts";

const DEPENDENCY_DIRECTORIES = ["node_modules", "site-packages", ".venv", ".tox", ".nox", "bower_components"];
const CACHES = [
  "__pycache__",
  ".pytest_cache",
  ".mypy_cache",
  ".ruff_cache",
  ".hypothesis",
  ".nyc_output",
  ".cache",
  ".parcel-cache",
  ".turbo",
  ".vite",
  ".vite-temp",
  ".vitest",
  ".gradle",
  ".DS_Store",
  ".eslintcache",
  ".coverage",
];
const EXCLUDED_NAMES = new Set([...DEPENDENCY_DIRECTORIES, ...CACHES]);
const NEVER_WORK_PATTERNS = [...EXCLUDED_NAMES, `**/${LINKS_DIRECTORY}/`];

/** A tool writes one of these files at the top of a directory that it generates. */
const GENERATED_DIRECTORY_MARKER = /\/(CACHEDIR\.TAG|\.rustc_info\.json|CMakeCache\.txt|pyvenv\.cfg)$/;

export function isDependencyOrCache(path: string): boolean {
  return path.split("/").some((name) => EXCLUDED_NAMES.has(name));
}

/** Lists the directories of this package's own state that lie inside `root`, as when `root` is the home directory. */
export function listStateDirectories(root: string): string[] {
  return [getAgentDirectory(), getWakeRoot()]
    .filter((directory) => isPathInside(directory, root))
    .map((directory) => relative(root, directory));
}

/** Returns the options with which `git ls-files` skips every untracked path that is never work. */
export function getExcludeOptions(root: string): string[] {
  const patterns = [...NEVER_WORK_PATTERNS, ...listStateDirectories(root).map(formatIgnorePattern)];
  return ["--exclude-standard", ...patterns.map((pattern) => `--exclude=${pattern}`)];
}

/** Makes git in the copy at `root` ignore the paths that a snapshot leaves out, so that `git add -A` skips them. */
export function shareIgnoreRules(store: ObjectStore, root: string): void {
  const rules = ignoreNotFound(() => readFileSync(join(store.path, "info/exclude"), "latin1")) ?? "";
  createDirectory(join(root, ".git/info"));
  writeFileSync(join(root, ".git/info/exclude"), [rules, ...NEVER_WORK_PATTERNS, ""].join("\n"), "latin1");
}

function formatIgnorePattern(path: string): string {
  return `/${path.replace(/[\\*?[\] ]/g, "\\$&").replaceAll("\n", "?")}`;
}

/** Saves the `.gitignore` files of `tree`, so that what the base ignored stays ignored if the work edits them. */
export async function saveBaseIgnoreRules(store: ObjectStore, tree: string): Promise<void> {
  const directory = getRulesDirectory(store);
  rmSync(directory, { recursive: true, force: true });
  createDirectory(directory);
  const paths = [...(await store.listTreePaths(tree))].filter((path) => /(^|\/)\.gitignore$/.test(path));
  await store.checkOutFiles(tree, paths, directory);
}

/** Treats `paths` as ignored for the rest of the task. */
export function addIgnoredPaths(store: ObjectStore, paths: RawPath[]): void {
  createDirectory(join(store.path, "info"));
  const lines = paths.map((path) => `\n${formatIgnorePattern(path)}`);
  appendFileSync(join(store.path, "info/exclude"), lines.join(""), "latin1");
}

/** Returns those of `paths`, new files in `root`, that the base's rules do not ignore. */
export async function removeBaseIgnored(store: ObjectStore, root: string, paths: RawPath[]): Promise<RawPath[]> {
  if (paths.length === 0) return [];
  createDirectory(getRulesDirectory(store));
  using index = store.openIndex(getRulesDirectory(store));
  // A pattern such as "data/" must also cover a link that replaces the directory.
  const links = paths.filter((path) => statRawPath(root, path)?.isSymbolicLink());
  // The "./" keeps git from reading a leading colon as pathspec magic.
  const input = joinFields([...paths, ...links.map((path) => `${path}/`)].map((path) => `./${path}`));
  const command = ["check-ignore", "--no-index", "-z", "--stdin"];
  const ignored = new Set(await index.git.listFields(command, { input, allowsExitCode1: true }));
  return paths.filter((path) => !ignored.has(`./${path}`) && !ignored.has(`./${path}/`));
}

/**
 * Separates from the new files in `root` those that are too large to be work, or lie in a generated directory.
 * `isIntended` exempts a path from both rules, but not from the limit on all new files together.
 */
export function partitionNewFiles(
  root: string,
  paths: RawPath[],
  isIntended: (path: RawPath) => boolean,
): { accepted: RawPath[]; oversized: RawPath[] } {
  const markers = paths.filter((path) => GENERATED_DIRECTORY_MARKER.test(path));
  const generated = new Set(markers.map((path) => path.replace(GENERATED_DIRECTORY_MARKER, "")));
  const oversized = new Set<RawPath>();
  const groups = new Map<string, { paths: RawPath[]; bytes: number }>();
  for (const path of paths) {
    const directory = listParentDirectories(path).find((parent) => generated.has(parent));
    const size = statRawPath(root, path)?.size ?? 0;
    if ((directory !== undefined || size > LIMITS.newFileBytes) && !isIntended(path)) {
      oversized.add(directory === undefined ? path : `${directory}/`);
      continue;
    }
    const group = groups.getOrInsert(path.replace(/\/.*/s, ""), { paths: [], bytes: 0 });
    group.paths.push(path);
    group.bytes += size;
  }

  // Past the limit on all new files, the largest top-level directories are left out.
  const accepted: RawPath[] = [];
  let totalBytes = 0;
  for (const group of [...groups.values()].sort((a, b) => a.bytes - b.bytes)) {
    const fits =
      totalBytes + group.bytes <= LIMITS.untrackedBytes &&
      accepted.length + group.paths.length <= LIMITS.untrackedFiles;
    if (fits) totalBytes += group.bytes;
    for (const path of group.paths) {
      if (fits) accepted.push(path);
      else oversized.add(path);
    }
  }
  return { accepted, oversized: [...oversized] };
}

function getRulesDirectory(store: ObjectStore): string {
  return join(store.path, "base-ignore-rules");
}
