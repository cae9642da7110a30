// Copies a directory tree with `cp`, which shares blocks where the file system can and never makes a hard link to the source.

import { chmodSync, mkdirSync, statSync } from "node:fs";
import { formatExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import { runCommand } from "../../process/run-command.ts";
import { createLineSplitter } from "../../text/lines.ts";
import { hasErrorCode } from "../../util/errors.ts";
import {
  decodeRawPath,
  encodeRawPath,
  listParentDirectories,
  type RawPath,
  resolveRawPath,
  statRawPath,
} from "../git/paths.ts";
import { copyPath, joinRawPath, listRawNames } from "./file-operations.ts";

const CP_FLAGS = process.platform === "darwin" ? ["-a", "-c"] : ["-a"];
const PATHS_PER_COMMAND = 500;
/** A file that the user deletes during the copy, or may not read, is left out. */
const SKIPPED_FILE_ERROR = /No such file or directory|Permission denied|is a socket/;

export interface CopyOptions {
  /** Paths below the source that are not copied. */
  excludedPaths?: readonly string[];
  signal?: AbortSignal;
}

/** `target` must not exist. */
export async function copyDirectory(source: string, target: string, options: CopyOptions = {}): Promise<void> {
  const excluded = new Set(options.excludedPaths?.map(encodeRawPath));
  const partlyCopied = new Set([...excluded].flatMap(listParentDirectories));

  const copyContent = async (directory: RawPath): Promise<void> => {
    mkdirSync(resolveRawPath(target, directory), { mode: 0o700 });
    const wholeDirectories: string[] = [];
    for (const name of listRawNames(source, directory)) {
      const path = joinRawPath(directory, name);
      if (excluded.has(path)) continue;
      const isDirectory = statRawPath(source, path)?.isDirectory();
      // A command's arguments must be UTF-8.
      const isValidArgument = encodeRawPath(decodeRawPath(path)) === path;
      if (isDirectory && partlyCopied.has(path)) await copyContent(path);
      else if (isDirectory && isValidArgument) wholeDirectories.push(`${source}/${decodeRawPath(path)}`);
      else copyIfReadable(source, target, path);
    }
    for (let index = 0; index < wholeDirectories.length; index += PATHS_PER_COMMAND) {
      const paths = wholeDirectories.slice(index, index + PATHS_PER_COMMAND);
      await runCp(paths, `${target}/${decodeRawPath(directory)}`, options.signal);
    }
    chmodSync(resolveRawPath(target, directory), statSync(resolveRawPath(source, directory)).mode | 0o700);
  };
  await copyContent("");
}

function copyIfReadable(source: string, target: string, path: RawPath): void {
  try {
    copyPath(source, target, path);
  } catch (error) {
    if (!hasErrorCode(error, "ENOENT", "EACCES")) throw error;
  }
}

async function runCp(paths: string[], target: string, signal: AbortSignal | undefined): Promise<void> {
  let firstError: string | undefined;
  const onStderr = createLineSplitter(
    (line) => {
      if (!SKIPPED_FILE_ERROR.test(line)) firstError ??= line;
    },
    { maxBytes: 16_384 },
  );
  const status = await runCommand(
    { file: "cp", args: [...CP_FLAGS, ...paths, target], env: { ...process.env, LC_ALL: "C" } },
    { cwd: "/", graceMs: 0, leaveChildren: true, signal, onStderr },
  );
  if (isSuccessfulExit(status) || (status.kind === "exited" && firstError === undefined)) return;
  throw new Error(`Copying the project to ${target} ${formatExitStatus(status)}. ${firstError ?? ""}`.trim());
}
