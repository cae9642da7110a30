// Moves git objects between repositories without a transport, so that no protocol setting and no missing blob of a
// partial clone can make it fail.

import { copyFileSync, existsSync, linkSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { hasErrorCode, ignoreNotFound } from "../../util/errors.ts";
import type { Git } from "./client.ts";

/** Loose objects, packs with their indexes, and Git LFS objects. Caches and temporary files do not match. */
const OBJECT_FILE = /^([0-9a-f]{2}\/){1,2}[0-9a-f]{38,64}$|^pack\/[a-z]+-[0-9a-f]+\.(pack|idx|promisor|mtimes)$/;
const MAX_SCAN_COUNT = 10;

/** Makes every object of the git directory `source` available in `target`. Object files never change, so they are linked. */
export function linkObjects(source: string, target: string): void {
  const alternates = ignoreNotFound(() => readFileSync(join(source, "objects/info/alternates"), "utf8")) ?? "";
  const borrowed = alternates.split("\n").filter((line) => line !== "" && !line.startsWith("#"));
  for (const directory of [".", ...borrowed].map((path) => resolve(source, "objects", path))) {
    if (directory !== join(target, "objects")) linkObjectFiles(directory, join(target, "objects"));
  }
  linkLfsObjects(source, target);
}

/** A concurrent `git gc` moves objects into a new pack, so `source` is scanned until a scan finds nothing to link. */
function linkObjectFiles(source: string, target: string): void {
  for (let scanCount = 1; scanCount <= MAX_SCAN_COUNT && existsSync(source); scanCount++) {
    try {
      const names = listObjectFiles(source).filter((name) => !existsSync(join(target, name)));
      if (names.length === 0) return;
      for (const name of names) linkOrCopyFile(join(source, name), join(target, name));
    } catch (error) {
      if (!hasErrorCode(error, "ENOENT") || scanCount === MAX_SCAN_COUNT) throw error;
    }
  }
}

/** git uses a pack as soon as its index exists, so the indexes are listed last. */
function listObjectFiles(directory: string): string[] {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .map((entry) => relative(directory, join(entry.parentPath, entry.name)))
    .filter((name) => OBJECT_FILE.test(name))
    .toSorted((a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")));
}

function linkOrCopyFile(source: string, target: string): void {
  mkdirSync(dirname(target), { recursive: true });
  try {
    linkSync(source, target);
  } catch (error) {
    if (!hasErrorCode(error, "EXDEV", "EPERM", "EMLINK", "ENOTSUP")) throw error;
    copyFileSync(source, `${target}.tmp`);
    renameSync(`${target}.tmp`, target);
  }
}

/** Copies the objects that `commit` adds to `knownCommit`, and no others. `target` must have `knownCommit`. */
export async function copyCommits(source: Git, target: Git, commit: string, knownCommit: string): Promise<void> {
  const packCommand = ["pack-objects", "--quiet", "--revs", "--stdout", "--missing=allow-any"];
  const pack = await source.readBytes(packCommand, { input: `${commit}\n^${knownCommit}\n` });
  await target.run(["unpack-objects", "-q"], { input: pack });
}

/** Makes the Git LFS objects of `source` available in `target`. */
export function linkLfsObjects(source: string, target: string): void {
  linkObjectFiles(join(source, "lfs/objects"), join(target, "lfs/objects"));
}

/** Returns the directory that holds the objects, refs and config. For a linked worktree it is the main git directory. */
export function getCommonDirectory(gitDir: string): string {
  return resolve(gitDir, ignoreNotFound(() => readFileSync(join(gitDir, "commondir"), "utf8").trim()) ?? ".");
}
