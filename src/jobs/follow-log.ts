import { setTimeout as delay } from "node:timers/promises";
import { openByteReader } from "../text/byte-reader.ts";
import { getJobFilePath, isUnreported, type Job } from "./job.ts";
import { readJobLogExtent } from "./output.ts";

const POLL_INTERVAL_MS = 100;

/**
 * Yields the job's log from `startPosition` on, until the job has ended. Output that the log size limit removes before
 * it is read is replaced by the log's truncation notice.
 */
export async function* followLog(job: Job, startPosition: number): AsyncGenerator<Buffer> {
  for (let position = startPosition; ; await delay(POLL_INTERVAL_MS)) {
    // Check this before the read, so that the last output is included.
    const hasEnded = !isUnreported(job);
    const { end, getFileOffset } = readJobLogExtent(job);
    if (end > position)
      yield openByteReader(getJobFilePath(job, "log")).read(getFileOffset(position), getFileOffset(end));
    position = Math.max(position, end);
    if (hasEnded) return;
  }
}
