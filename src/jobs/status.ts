// `live/jN.status` has one line per event of a running job. It is plain text so that a shell can append to it.
import { appendFileSync, readFileSync, statSync } from "node:fs";
import type { ExitStatus } from "../process/exit-status.ts";
import { ignoreNotFound } from "../util/errors.ts";
import { createDirectory, PRIVATE_FILE_MODE } from "../util/files.ts";
import { getRuntimeDirectory, getRuntimeFilePath, type JobRef } from "./job.ts";

export interface TimestampedExit {
  at: number;
  ending: ExitStatus;
}

export interface JobStatus {
  /** PID of the script. Once it is set, the output pipe can be read. */
  pid?: number;
  /** Time during which the machine was suspended, which does not count towards the timeout. */
  sleptMs: number;
  /** The revision of the job's latest pattern change, or 0. */
  patternRevision: number;
  /** Whether a supervisor was killed while it was copying output. */
  hasGap: boolean;
  /** The first exit, stop or timeout in the file. Later ones are ignored. */
  end?: TimestampedExit;
}

export function appendStatus(
  ref: JobRef,
  line: "stopped" | "timedOut" | "gap" | `${"slept" | "pattern"} ${number}`,
): void {
  createDirectory(getRuntimeDirectory(ref.sessionDirectory));
  appendFileSync(getRuntimeFilePath(ref, "status"), `${line}\n`, { mode: PRIVATE_FILE_MODE });
}

export function readStatus(ref: JobRef): JobStatus {
  const path = getRuntimeFilePath(ref, "status");
  const text = ignoreNotFound(() => readFileSync(path, "latin1")) ?? "";
  const status: JobStatus = { sleptMs: 0, patternRevision: 0, hasGap: false };
  let ending: ExitStatus | undefined;
  for (const [, kind, number] of text.matchAll(/^(\w+) ?(\d*)\n/gm)) {
    if (kind === "pid") status.pid = Number(number);
    else if (kind === "slept") status.sleptMs = Number(number);
    else if (kind === "pattern") status.patternRevision = Number(number);
    else if (kind === "gap") status.hasGap = true;
    else if (kind === "exited") ending ??= { kind, code: Number(number) };
    else if (kind === "stopped" || kind === "timedOut") ending ??= { kind };
    else if (kind === "unstarted") ending ??= { kind, error: "its named pipe could not be created" };
  }
  return { ...status, end: ending && { at: Math.ceil(statSync(path).mtimeMs), ending } };
}
