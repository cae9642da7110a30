import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildJobResult } from "../../src/jobs/format.ts";
import { readJob } from "../../src/jobs/job.ts";
import { storeScript } from "../../src/jobs/job-ids.ts";
import { getSessionDirectory, readSessionRecord } from "../../src/session/directory.ts";
import { importInboxMessage, listInboxFileNames } from "../../src/wake/inbox.ts";
import { listPendingWakeIds, readWake } from "../../src/wake/mailbox.ts";
import { createTempDirectory } from "../temp-environment.ts";

const FIXTURE = join(import.meta.dirname, "../fixtures/wake/v1");

test.each(["../x", "a/b", "..", ".hidden", ""])("rejects the session id %j", (id) => {
  expect(() => getSessionDirectory(id)).toThrow("not a session id");
});

test("opens a session directory of format version 1", () => {
  const directory = createTempDirectory();
  cpSync(FIXTURE, directory, { recursive: true });
  expect(readSessionRecord(directory).sessionFile).toMatch(/\.jsonl$/);
  expect(buildJobResult(readJob({ sessionDirectory: directory, id: "j1" }))).toMatchObject({
    state: "exited",
    exit_code: 3,
    matched: "ready",
  });
  expect(storeScript(directory, "true").id).toBe("j8");
  for (const name of listInboxFileNames(directory)) importInboxMessage(directory, name);
  expect(listPendingWakeIds(directory).map((id) => readWake(directory, id).content)).toEqual([
    expect.stringContaining("exited with code 3"),
    expect.stringContaining("deployed"),
  ]);
});
