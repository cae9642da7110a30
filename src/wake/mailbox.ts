// Stores a session's wakes as files, which any process can post. `wakes/` contains the undelivered wakes. `retired/`
// contains a file for every id that was delivered or withdrawn, which makes posting idempotent.
import { existsSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { ensureSessionDirectory } from "../session/directory.ts";
import { hasErrorCode } from "../util/errors.ts";
import { createDirectory, createExclusive, listDirectory, PRIVATE_FILE_MODE } from "../util/files.ts";
import { isSafePathSegment } from "../util/paths.ts";
import { readRecord, writeRecord } from "../util/records.ts";

const StoredWake = v.object({
  version: v.literal(1),
  at: v.number(),
  id: v.string(),
  customType: v.string(),
  content: v.string(),
  details: v.optional(v.record(v.string(), v.unknown())),
  urgency: v.picklist(["afterTools", "afterRun", "quiet"]),
  advice: v.optional(v.string()),
  gist: v.optional(v.string()),
  preview: v.optional(v.string()),
  fromUser: v.optional(v.boolean()),
});
export type StoredWake = v.InferOutput<typeof StoredWake>;

export interface Wake {
  /** Consists of letters, digits, `.`, `_` and `-`. A session, and any fork of it, receives each id at most once. */
  id: string;
  customType: string;
  /** The text that the model receives. See `formatSystemNotice`. */
  content: string;
  /** Fixed text that is appended to the message, unless the model has already received it. */
  advice?: string;
  /** The message's details, to which the dispatcher adds `wakeIds`. */
  details?: Record<string, unknown>;
  /**
   * `afterTools`: delivered after the current batch of tool calls, in one message with others of its `customType`.
   * `afterRun`: delivered alone, in a turn of its own. `quiet`: added to the context without starting a turn.
   */
  urgency: StoredWake["urgency"];
  /** The dedupe key. The throttle delays wakes that repeat a key. Defaults to `computeDedupeKey(content)`. */
  gist?: string;
  /** Identifies the wake to the user when it is throttled. See `formatPreview`. Defaults to the start of `content`. */
  preview?: string;
  /** True if the wake forwards a message from the user, which resets the throttle. */
  fromUser?: boolean;
}

const getUniquePostTime = createMonotonicClock();

/** Returns a function that makes timestamps strictly increasing, to order wakes posted in the same millisecond. */
export function createMonotonicClock(): (time: number) => number {
  let lastTime = 0;
  return (time) => {
    lastTime = Math.max(time, lastTime + 0.001);
    return lastTime;
  };
}

export function getWakesDirectory(sessionDirectory: string): string {
  return join(sessionDirectory, "wakes");
}

export function getAcknowledgedDirectory(sessionDirectory: string): string {
  return join(sessionDirectory, "retired");
}

/** Stores `wake`, unless its id has been posted or withdrawn before. pi need not be running. */
export function postWake(sessionDirectory: string, wake: Wake, at: number = getUniquePostTime(Date.now())): void {
  if (isAcknowledged(sessionDirectory, wake.id)) return;
  if (!existsSync(getWakesDirectory(sessionDirectory))) ensureSessionDirectory(sessionDirectory);
  const stored: StoredWake = { version: 1, at, ...wake };
  createExclusive(getWakePath(sessionDirectory, wake.id), JSON.stringify(stored));
}

/** Prevents any further delivery of `id`, even if it is posted later. */
export function withdrawWake(sessionDirectory: string, id: string): void {
  const acknowledgedPath = getAcknowledgedPath(sessionDirectory, id);
  if (!existsSync(dirname(acknowledgedPath))) createDirectory(dirname(acknowledgedPath));
  try {
    renameSync(getWakePath(sessionDirectory, id), acknowledgedPath);
  } catch (error) {
    if (!hasErrorCode(error, "ENOENT")) throw error;
    writeFileSync(acknowledgedPath, "", { flag: "a", mode: PRIVATE_FILE_MODE });
  }
}

export function rewriteWake(sessionDirectory: string, wake: StoredWake): void {
  writeRecord(getWakePath(sessionDirectory, wake.id), wake);
}

/** Returns undefined if `id` has not been posted, or has been delivered or withdrawn. */
export function readWake(sessionDirectory: string, id: string): StoredWake | undefined {
  // `postWake` can race with `withdrawWake` in another process, which leaves the id in both directories.
  if (isAcknowledged(sessionDirectory, id)) withdrawWake(sessionDirectory, id);
  return readRecord(getWakePath(sessionDirectory, id), StoredWake);
}

export function listPendingWakeIds(sessionDirectory: string): string[] {
  return listDirectory(getWakesDirectory(sessionDirectory)).filter(isSafePathSegment);
}

/** Returns whether `id` has been delivered or withdrawn. */
export function isAcknowledged(sessionDirectory: string, id: string): boolean {
  return existsSync(getAcknowledgedPath(sessionDirectory, id));
}

function getWakePath(sessionDirectory: string, id: string): string {
  return join(getWakesDirectory(sessionDirectory), validateWakeId(id));
}

function getAcknowledgedPath(sessionDirectory: string, id: string): string {
  return join(getAcknowledgedDirectory(sessionDirectory), validateWakeId(id));
}

function validateWakeId(id: string): string {
  if (isSafePathSegment(id)) return id;
  throw new Error(
    `A wake id must consist of letters, digits, ".", "_" and "-", and not start with ".". Received ${JSON.stringify(id)}.`,
  );
}
