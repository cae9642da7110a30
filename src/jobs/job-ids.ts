// Job IDs are sequential within a session, and a fork continues its parent's sequence.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { getErrorMessage, hasErrorCode, ignoreErrors } from "../util/errors.ts";
import { createExclusive, PRIVATE_FILE_MODE } from "../util/files.ts";
import { readRecord } from "../util/records.ts";
import { getJobFilePath, type JobRef } from "./job.ts";

/** Records are padded with spaces to this length, so that each one fully overwrites the previous one. */
const RECORD_LENGTH = 64;
const JobIdSequence = v.object({ version: v.literal(1), last: v.pipe(v.number(), v.integer(), v.minValue(0)) });

/** Stores `script` under the next free job ID. Creating the file exclusively reserves the ID. */
export function storeScript(sessionDirectory: string, script: string): JobRef {
  for (let last = readLastJobNumber(sessionDirectory) + 1; ; last++) {
    const ref = { sessionDirectory, id: `j${last}` };
    try {
      writeFileSync(getJobFilePath(ref, "sh"), script, { flag: "wx", mode: PRIVATE_FILE_MODE });
    } catch (error) {
      if (hasErrorCode(error, "EEXIST")) continue;
      throw new Error(`Cannot write ${getJobFilePath(ref, "sh")}: ${getErrorMessage(error)}`, { cause: error });
    }
    writeLastJobNumber(sessionDirectory, last);
    return ref;
  }
}

/**
 * Copies the parent's last job number. Returns false if the parent has no jobs or the session already has a sequence.
 */
export function inheritJobIdSequence(parentDirectory: string, sessionDirectory: string): boolean {
  const last = readLastJobNumber(parentDirectory);
  return last > 0 && createExclusive(getSequencePath(sessionDirectory), JSON.stringify({ version: 1, last }));
}

/**
 * Overwrites the file in place, because creating a file is slower, and renaming over it or truncating it makes ext4
 * flush. The write need not be atomic, because the number is only a hint.
 */
function writeLastJobNumber(sessionDirectory: string, last: number): void {
  const record = JSON.stringify({ version: 1, last }).padEnd(RECORD_LENGTH);
  const path = getSequencePath(sessionDirectory);
  writeFileSync(path, record, { flag: existsSync(path) ? "r+" : "w", mode: PRIVATE_FILE_MODE });
}

/** Returns 0 if the record is missing or corrupt. The existing script files still prevent an ID from being reused. */
function readLastJobNumber(sessionDirectory: string): number {
  return ignoreErrors(() => readRecord(getSequencePath(sessionDirectory), JobIdSequence))?.last ?? 0;
}

function getSequencePath(sessionDirectory: string): string {
  return join(sessionDirectory, "last-job.json");
}
