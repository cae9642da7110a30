import { cpSync, mkdirSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readJob } from "../../src/jobs/job.ts";
import { JOB_RETENTION_CHECKS } from "../../src/jobs/retention.ts";
import { getCurrentIdentity } from "../../src/process/identity.ts";
import { openSessionDirectory } from "../../src/session/directory.ts";
import { removeOldSessions } from "../../src/session/retention.ts";
import { SessionLock } from "../../src/session/session-lock.ts";
import { hasOpenWatches } from "../../src/until/store.ts";
import { WAKE_RETENTION_CHECKS, writeInboxMessage } from "../../src/wake/inbox.ts";
import { postWake } from "../../src/wake/mailbox.ts";
import { createTempDirectory } from "../temp-environment.ts";

const FIXTURE = join(import.meta.dirname, "../fixtures/wake/v1");
const WAKE = { id: "w", customType: "t", content: "", urgency: "quiet" } as const;

test("removes an old session directory only if it is valid, unlocked, and has no running or pending work", async () => {
  const root = createTempDirectory();
  const sessionFile = import.meta.filename;
  const createSession = (name, file, prepare = (_: string): unknown => 0) => {
    openSessionDirectory(join(root, name), file);
    prepare(join(root, name));
  };
  createSession("done", sessionFile);
  createSession("never-saved", null, (directory) => postWake(directory, WAKE));
  createSession("deleted", join(root, "gone.jsonl"), (directory) => postWake(directory, WAKE));
  createSession("undelivered", sessionFile, (directory) => postWake(directory, WAKE));
  createSession("unread", sessionFile, (directory) => writeInboxMessage(directory, { text: "hi" }));
  createSession("paused", sessionFile, (directory) =>
    cpSync(join(FIXTURE, "../../until-v2"), directory, { recursive: true }),
  );
  createSession("open", sessionFile, (directory) => new SessionLock(directory).tryAcquire());
  createSession("running", null, (directory) => {
    for (const name of ["jobs", "running"]) mkdirSync(join(directory, name));
    writeFileSync(join(directory, "running/j1"), "");
    const job = { ...readJob({ sessionDirectory: FIXTURE, id: "j1" }), keeper: getCurrentIdentity() };
    writeFileSync(join(directory, "jobs/j1.json"), JSON.stringify(job));
  });
  mkdirSync(join(root, "foreign"));
  writeFileSync(join(root, "foreign/session.json"), "{}");
  writeFileSync(join(root, "notes.txt"), "");
  for (const name of readdirSync(root, { recursive: true })) utimesSync(join(root, String(name)), 1, 1);
  createSession("recent", sessionFile);

  await removeOldSessions([WAKE_RETENTION_CHECKS, JOB_RETENTION_CHECKS, { hasPendingWork: hasOpenWatches }], 14, root);
  expect(readdirSync(root).sort()).toEqual([
    "foreign",
    "notes.txt",
    "open",
    "paused",
    "recent",
    "running",
    "undelivered",
    "unread",
  ]);
});
