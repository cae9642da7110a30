// An inter-process lock that is safe to take over from a dead holder. Each acquisition exclusively creates a file with
// the next generation number, and the file with the highest number names the holder.
import { readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { ignoreNotFound } from "../util/errors.ts";
import { createDirectory, createExclusive, listDirectory } from "../util/files.ts";
import { checkLiveness, getCurrentIdentity, ProcessIdentity } from "./identity.ts";
import { isOtherPidNamespace } from "./pid-namespace.ts";

export interface Lock {
  release(): void;
}

const LockFile = v.pipe(v.string(), v.parseJson(), v.object({ version: v.number(), owner: ProcessIdentity }));

/** Acquires the lock stored in `directory`. Returns undefined if a process that may be alive holds it. */
export function tryAcquireLock(directory: string): Lock | undefined {
  createDirectory(directory);
  const content = JSON.stringify({ version: 1, owner: getCurrentIdentity() });
  for (;;) {
    const latest = getLatestGeneration(directory);
    if (readHolder(directory, latest)) return undefined;
    const path = join(directory, String(latest + 1));
    if (!createExclusive(path, content)) continue;
    // A slow caller can recreate a generation that later holders have already used and removed.
    if (getLatestGeneration(directory) > latest + 1) continue;
    for (const generation of listGenerations(directory))
      if (generation <= latest) rmSync(join(directory, String(generation)), { force: true });
    // Truncating a file needs no free space, so release() works on a full disk.
    return { release: () => ignoreNotFound(() => truncateSync(path)) };
  }
}

/** Returns the lock holder, or undefined if the lock is released or its holder is known to be dead. */
export function getLockHolder(directory: string): ProcessIdentity | undefined {
  return readHolder(directory, getLatestGeneration(directory));
}

function listGenerations(directory: string): number[] {
  return listDirectory(directory).map(Number).filter(Number.isInteger);
}

function getLatestGeneration(directory: string): number {
  return Math.max(0, ...listGenerations(directory));
}

function readHolder(directory: string, generation: number): ProcessIdentity | undefined {
  const text = ignoreNotFound(() => readFileSync(join(directory, String(generation)), "utf8"));
  const lockFile = v.safeParse(LockFile, text);
  // A lock applies within one machine and one PID namespace. The exit of a holder elsewhere cannot be observed, so its
  // lock would never expire, for example after a container restart. Tasks are protected by isThisMachine() instead.
  if (lockFile.success && isOtherPidNamespace(lockFile.output.owner.pidNamespace)) return undefined;
  return lockFile.success && checkLiveness(lockFile.output.owner) !== "dead" ? lockFile.output.owner : undefined;
}
