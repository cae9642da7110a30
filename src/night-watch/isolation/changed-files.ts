// Finds what has changed in a directory since a marked time. It compares status change times, which no program can set.

import { statSync, writeFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { formatExitStatus } from "../../process/exit-status.ts";
import { runCommand } from "../../process/run-command.ts";
import { createLineSplitter } from "../../text/lines.ts";
import type { RawPath } from "../git/paths.ts";

/** Sets `timestampFile` to now, and returns once any later change is certain to get a later time. */
export async function markTime(timestampFile: string): Promise<void> {
  writeFileSync(timestampFile, "\n");
  const marked = statSync(timestampFile, { bigint: true }).mtimeNs;
  const probe = `${timestampFile}.probe`;
  do {
    await delay(1);
    writeFileSync(probe, "\n");
  } while (statSync(probe, { bigint: true }).mtimeNs === marked);
}

/**
 * Lists the files and directories in `root` that changed after `timestampFile` was marked, parents first.
 * `isComplete` is false if a directory could not be read.
 */
export async function listChangedPaths(
  root: string,
  timestampFile: string,
): Promise<{ paths: RawPath[]; isComplete: boolean }> {
  const paths: RawPath[] = [];
  const format = { maxBytes: Number.POSITIVE_INFINITY, separator: 0, encoding: "latin1" } as const;
  const onStdout = createLineSplitter((path) => paths.push(path.slice("./".length)), format);
  const status = await runCommand(
    { file: "find", args: [".", "-cnewer", timestampFile, "-print0"] },
    { cwd: root, graceMs: 0, leaveChildren: true, onStdout },
  );
  if (status.kind !== "exited") throw new Error(`find in ${root} ${formatExitStatus(status)}.`);
  return { paths, isComplete: status.code === 0 };
}
