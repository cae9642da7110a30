// Other programs send messages by writing `inbox/*.json`. Every file becomes a wake, even if it is invalid.
import { lstatSync, readFileSync, renameSync, rmSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { generateId } from "../process/environment-markers.ts";
import type { RetentionChecks } from "../session/feature.ts";
import { formatSingleLine, sanitizeText } from "../text/sanitize.ts";
import { truncateMiddle } from "../text/truncate.ts";
import { ignoreErrors } from "../util/errors.ts";
import { createDirectory, listDirectory, writeAtomic } from "../util/files.ts";
import { LIMITS } from "../util/limits.ts";
import { WAKE_MESSAGE_TYPE } from "./batch.ts";
import { createMonotonicClock, listPendingWakeIds, postWake, type Wake } from "./mailbox.ts";
import { formatPreview, formatSystemNotice } from "./system-message.ts";

/** A file that does not parse counts as partially written until this long after its last modification. */
const WRITE_TIMEOUT_MS = 10_000;
const MAX_SENDER_CHARS = 80;

const InboxMessage = v.pipe(
  v.string(),
  v.trim(),
  v.parseJson(),
  v.object({ from: v.fallback(v.string(), ""), text: v.string() }),
);
type InboxMessage = v.InferOutput<typeof InboxMessage>;

const getUniqueSendTime = createMonotonicClock();

/** Retains a session directory while it contains undelivered messages or wakes. */
export const WAKE_RETENTION_CHECKS = {
  hasPendingWork: (directory) => listInboxFileNames(directory).length + listPendingWakeIds(directory).length > 0,
} satisfies RetentionChecks;

export function getInboxDirectory(sessionDirectory: string): string {
  return join(sessionDirectory, "inbox");
}

export function writeInboxMessage(sessionDirectory: string, message: { from?: string; text: string }): void {
  const record = { version: 1, ...message, at: Date.now() };
  writeAtomic(join(getInboxDirectory(sessionDirectory), `${record.at}-${generateId(8)}.json`), JSON.stringify(record));
}

export function listInboxFileNames(sessionDirectory: string): string[] {
  return listDirectory(getInboxDirectory(sessionDirectory)).filter((name) => name.endsWith(".json"));
}

/**
 * Converts an inbox file to a wake. The file is then deleted, or moved to `kept/` if the wake does not contain all of
 * it. Returns false, and does nothing, if the file may be partially written.
 */
export function importInboxMessage(sessionDirectory: string, fileName: string): boolean {
  const path = join(getInboxDirectory(sessionDirectory), fileName);
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return true;
  const message = readMessage(path, stats);
  if (!message && Math.abs(Date.now() - stats.mtimeMs) < WRITE_TIMEOUT_MS) return false;

  // The id is derived from the file, so a crash before the file is removed cannot cause a second delivery.
  const id = `message-${stats.ino}-${stats.mtimeMs}-${fileName.replace(/[^\w-]/g, "_").slice(0, 100)}`;
  const isComplete = message !== undefined && message.text.length <= LIMITS.messageChars;
  const backupPath = isComplete ? undefined : join(sessionDirectory, "kept", `${id}.json`);
  // The modification time orders a job's message before the job's exit, even if both arrived while pi was closed.
  const sentAt = getUniqueSendTime(Math.min(stats.mtimeMs, Date.now()));
  postWake(sessionDirectory, createMessageWake(id, message, stats.size, backupPath), sentAt);

  if (backupPath) {
    createDirectory(dirname(backupPath));
    renameSync(path, backupPath);
  } else {
    rmSync(path, { force: true });
  }
  return true;
}

/** `message` is undefined for an invalid file. `backupPath` is given if the file is invalid or its text too long. */
function createMessageWake(id: string, message: InboxMessage | undefined, fileSize: number, backupPath?: string): Wake {
  const sender = formatSingleLine(message?.from ?? "", MAX_SENDER_CHARS);
  const title = message ? `Message${sender && ` from ${JSON.stringify(sender)}`}` : "Invalid inbox file";
  const output = sanitizeText(truncateMiddle(message?.text ?? "", LIMITS.messageChars)).trimEnd();
  const problem = message
    ? `truncated to ${LIMITS.messageChars} characters`
    : `${fileSize} bytes, too large or not JSON with a "text" string`;
  const headline = backupPath ? `${title}: ${problem}. The file is saved at ${backupPath}` : `${title}:`;
  return {
    id,
    customType: WAKE_MESSAGE_TYPE,
    content: formatSystemNotice(headline, output),
    preview: formatPreview(headline, output),
    details: { title, output: backupPath ? `${output}\nSaved at ${backupPath}`.trim() : output },
    urgency: "afterTools",
  };
}

function readMessage(path: string, stats: Stats): InboxMessage | undefined {
  if (!stats.isFile() || stats.size > LIMITS.inboxFileBytes) return undefined;
  return ignoreErrors(() => v.parse(InboxMessage, readFileSync(path, "utf8")));
}
