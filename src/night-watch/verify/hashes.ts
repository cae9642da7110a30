// Content hashes of files. Unlike a snapshot, they also cover ignored files and files outside the repository.

import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import * as v from "valibot";

export const Hashes = v.record(v.string(), v.string());
export type Hashes = v.InferOutput<typeof Hashes>;

/** A directory or a glob does not include these dependencies and caches unless it names them. */
export const SKIPPED_DIRECTORIES = ["node_modules", ".git", "__pycache__", ".pytest_cache"];

/** Lists the files at or below `path`, relative to `directory`. */
export function listFiles(directory: string, path: string): string[] {
  const absolutePath = resolve(directory, path);
  const stats = existsSync(absolutePath) ? statSync(absolutePath) : undefined;
  if (!stats?.isDirectory()) return stats?.isFile() ? [relative(directory, absolutePath)] : [];
  return readdirSync(absolutePath, { withFileTypes: true }).flatMap((entry) => {
    const child = join(absolutePath, entry.name);
    // A link to a directory could form a cycle.
    const isDirectoryLink = entry.isSymbolicLink() && existsSync(`${child}/.`);
    return SKIPPED_DIRECTORIES.includes(entry.name) || isDirectoryLink ? [] : listFiles(directory, child);
  });
}

/** Files that do not exist are left out. */
export async function hashFiles(directory: string, files: string[]): Promise<Hashes> {
  const hashes = new Map<string, string>();
  for (const file of files) {
    const path = resolve(directory, file);
    if (!existsSync(path) || !statSync(path).isFile()) continue;
    const hash = (await import("node:crypto")).createHash("sha256");
    for await (const chunk of createReadStream(path)) hash.update(chunk);
    hashes.set(file, hash.digest("hex"));
  }
  return Object.fromEntries(hashes);
}

export function findChangedHashes(before: Hashes, after: Hashes): string[] {
  return Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
}
