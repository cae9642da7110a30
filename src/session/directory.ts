// Each session has one directory. `session.json` identifies a directory as created by pi-nightjar.
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { createDirectory, createExclusive } from "../util/files.ts";
import { getWakeRoot, isSafePathSegment } from "../util/paths.ts";
import { readRecord, writeRecord } from "../util/records.ts";

const SessionRecord = v.object({
  version: v.literal(1),
  /** The path of pi's session file. Null if the session is not saved; absent if pi has not opened this directory. */
  sessionFile: v.nullish(v.string()),
});
export type SessionRecord = v.InferOutput<typeof SessionRecord>;

export function getSessionDirectory(sessionId: string): string {
  if (!isSafePathSegment(sessionId)) {
    throw new Error(`${JSON.stringify(sessionId)} is not a session id. In pi's bash, the id is in $PI_SESSION_ID.`);
  }
  return join(getWakeRoot(), sessionId);
}

export function getSessionRecordPath(directory: string): string {
  return join(directory, "session.json");
}

export function ensureSessionDirectory(directory: string): void {
  createSubdirectories(directory);
  createExclusive(getSessionRecordPath(directory), JSON.stringify({ version: 1 } satisfies SessionRecord));
}

/** Records `sessionFile` in the directory. Returns true if the directory had no session record before. */
export function openSessionDirectory(directory: string, sessionFile: string | null): boolean {
  const isFirstOpen = !existsSync(getSessionRecordPath(directory));
  createSubdirectories(directory);
  writeRecord<SessionRecord>(getSessionRecordPath(directory), { version: 1, sessionFile });
  return isFirstOpen;
}

export function readSessionRecord(directory: string): SessionRecord | undefined {
  return readRecord(getSessionRecordPath(directory), SessionRecord);
}

function createSubdirectories(directory: string): void {
  for (const name of ["wakes", "inbox"]) createDirectory(join(directory, name));
}
