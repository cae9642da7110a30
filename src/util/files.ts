// Atomic file writes. By default, files and directories are accessible only to the user.

import { existsSync, linkSync, mkdirSync, readdirSync, renameSync, unlinkSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { getErrorMessage, hasErrorCode, ignoreNotFound } from "./errors.ts";

export const PRIVATE_FILE_MODE = 0o600;

export interface WriteOptions {
  /** Calls fsync before the rename, so that a power failure cannot leave an empty file. */
  durable?: boolean;
  mode?: number;
}

export function createDirectory(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Lists a directory without its dot files, which include temporary files. Returns [] if it does not exist. */
export function listDirectory(path: string): string[] {
  return (ignoreNotFound(() => readdirSync(path)) ?? []).filter(isVisibleName);
}

/** Like `listDirectory`, but does not block the event loop on a large or heavily contended directory. */
export async function listDirectoryAsync(path: string): Promise<string[]> {
  return existsSync(path) ? (await readdir(path)).filter(isVisibleName) : [];
}

function isVisibleName(name: string): boolean {
  return !name.startsWith(".");
}

export function writeAtomic(path: string, content: string | Uint8Array, options: WriteOptions = {}): void {
  writeViaTempFile(path, content, options, renameSync);
}

/** Creates the file unless it exists. Returns true for exactly one of any number of concurrent callers. */
export function createExclusive(path: string, content: string, options: WriteOptions = {}): boolean {
  try {
    writeViaTempFile(path, content, options, linkSync);
    return true;
  } catch (error) {
    if (hasErrorCode((error as Error).cause, "EEXIST")) return false;
    throw error;
  }
}

function writeViaTempFile(
  path: string,
  content: string | Uint8Array,
  { durable = false, mode = PRIVATE_FILE_MODE }: WriteOptions,
  commit: (tempPath: string, path: string) => void,
): void {
  const tempPath = join(dirname(path), `.${basename(path)}.${process.pid}.tmp`);
  try {
    writeFileSync(tempPath, content, { mode, flush: durable });
    commit(tempPath, path);
  } catch (error) {
    throw new Error(`Cannot write ${path}: ${getErrorMessage(error)}`, { cause: error });
  } finally {
    if (existsSync(tempPath)) unlinkSync(tempPath);
  }
}
