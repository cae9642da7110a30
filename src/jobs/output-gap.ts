// If the supervisor receives SIGKILL between reading a chunk of output and logging it, that chunk is lost. While output
// is flowing, `live/jN.gap` therefore holds a notice, which the pipe's next reader appends to the log.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import type { CappedLog } from "../text/capped-log.ts";
import { ignoreErrors } from "../util/errors.ts";
import { PRIVATE_FILE_MODE } from "../util/files.ts";
import { getRuntimeFilePath, type JobRef } from "./job.ts";
import { appendStatus } from "./status.ts";

const GAP_NOTICE = "\n[… the job supervisor was killed; up to 64 KB of output may be missing here …]\n";
/** Output is flowing until no chunk has arrived for this long. */
const FLOW_IDLE_TIMEOUT_MS = 250;
/** An isolated short line does not justify creating and deleting a file. */
const MIN_FLOW_BYTES = 4096;

const activeGuards = new Set<OutputGapGuard>();

/** Call this before the supervisor exits between two events, when every chunk that it has read is logged. */
export function releaseOutputGapGuards(): void {
  for (const guard of activeGuards) guard.release();
}

/** Appends the notice that a killed supervisor left to `log`, and records the gap in the job's status file. */
export function logOutputGap(job: JobRef, log: CappedLog): void {
  const path = getRuntimeFilePath(job, "gap");
  ignoreErrors(() => {
    log.write(readFileSync(path));
    rmSync(path);
    appendStatus(job, "gap");
  });
}

export class OutputGapGuard {
  readonly #path: string;
  #idleTimer: NodeJS.Timeout | undefined;
  #flowBytes = 0;

  constructor(job: JobRef) {
    this.#path = getRuntimeFilePath(job, "gap");
  }

  onOutput(byteCount: number): void {
    this.#idleTimer ??= setTimeout(() => this.release(), FLOW_IDLE_TIMEOUT_MS);
    this.#idleTimer.refresh();
    this.#flowBytes += byteCount;
    if (this.#flowBytes < MIN_FLOW_BYTES || activeGuards.has(this)) return;
    activeGuards.add(this);
    ignoreErrors(() => writeFileSync(this.#path, GAP_NOTICE, { mode: PRIVATE_FILE_MODE }));
  }

  release(): void {
    clearTimeout(this.#idleTimer);
    this.#idleTimer = undefined;
    this.#flowBytes = 0;
    if (activeGuards.delete(this)) ignoreErrors(() => rmSync(this.#path));
  }
}
