// Removes the checkout's path from the ignored links and files of a copy.

import { isUtf8 } from "node:buffer";
import { lstatSync, lutimesSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { ignoreNotFound } from "../../util/errors.ts";
import { writeAtomic } from "../../util/files.ts";
import { LIMITS } from "../../util/limits.ts";
import { isPathInside } from "../../util/paths.ts";
import type { PathRewriter } from "./rewrite-paths.ts";

/** A modification time that is earlier than that of any source file. */
const OUTDATED_MTIME_SECONDS = 1;
const CARGO_DEP_INFO_FILE = /\/\.?fingerprint\/([^/]+\/)?dep-[^/]+$/;
/** The paths of a Cargo unit's outputs and of its fingerprint contain the same hash. */
const CARGO_UNIT_HASH = /\b[0-9a-f]{16}\b/g;

export function rewriteLink({ from, to }: PathRewriter, path: string): void {
  const link = join(to, path);
  const text = ignoreNotFound(() => readlinkSync(link));
  if (text === undefined) return;
  const original = resolve(from, dirname(path), text);
  const expected = isPathInside(original, from) ? join(to, relative(from, original)) : original;
  if (resolve(dirname(link), text) === expected) return;
  rmSync(link);
  symlinkSync(isAbsolute(text) || expected === original ? expected : relative(dirname(link), expected), link);
}

/**
 * `paths` are those of `ignoredFiles` that contain the checkout's path. A binary file cannot be rewritten, so it is
 * marked as outdated, and the next build replaces it.
 */
export function rewriteFiles(rewriter: PathRewriter, paths: string[], ignoredFiles: string[]): void {
  const binaryPaths: string[] = [];
  for (const path of paths) {
    const file = join(rewriter.to, path);
    const stats = ignoreNotFound(() => lstatSync(file));
    if (!stats?.isFile()) continue;
    const content = stats.size <= LIMITS.newFileBytes ? readFileSync(file) : undefined;
    if (!content || content.includes(0) || !isUtf8(content)) {
      binaryPaths.push(path);
      continue;
    }
    writeAtomic(file, rewriter.rewriteText(content.toString()), { mode: stats.mode });
    lutimesSync(file, stats.atimeMs / 1000, stats.mtimeMs / 1000);
  }
  for (const path of [...binaryPaths, ...selectCargoDepInfoFiles(binaryPaths, ignoredFiles)]) {
    ignoreNotFound(() => lutimesSync(join(rewriter.to, path), OUTDATED_MTIME_SECONDS, OUTDATED_MTIME_SECONDS));
  }
}

/** Cargo compares the time of a source file with that of the unit's dep-info file, and not with that of its output. */
function selectCargoDepInfoFiles(outputPaths: string[], ignoredFiles: string[]): string[] {
  const listHashes = (path: string): string[] => path.match(CARGO_UNIT_HASH) ?? [];
  const outdatedHashes = new Set(outputPaths.flatMap(listHashes));
  return ignoredFiles.filter(
    (path) => CARGO_DEP_INFO_FILE.test(path) && listHashes(path).some((hash) => outdatedHashes.has(hash)),
  );
}
