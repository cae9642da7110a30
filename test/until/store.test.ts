import { cpSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { buildReceipt } from "../../src/until/format.ts";
import { SimulatedSession } from "./support.ts";

const FIXTURES = join(import.meta.dirname, "../fixtures/until");

const CORRUPT_JSON = '{"version": 1, "id"';

/** Reloads a session that contains the watch files of a released version and one corrupt file. */
async function openReleasedFixtures() {
  const session = new SimulatedSession();
  vi.setSystemTime("2027-01-01T13:00:00Z");
  cpSync(FIXTURES, session.directory, { recursive: true });
  const corruptPath = join(session.directory, "watches/open/00000000.json");
  writeFileSync(corruptPath, CORRUPT_JSON);
  await session.reopen("reload");
  return { session, damaged: corruptPath };
}

test("reads the watch files of a released version despite a corrupt file", async () => {
  const { session } = await openReleasedFixtures();
  expect(buildReceipt(session.watch)).toMatchObject({ id: "8f2c1a7d", quickRef: "Release 42", deliveries: 1 });
  expect((await session.readStoredWatches("finished")).map(buildReceipt)).toMatchObject([
    { status: "failed", lastExitCode: 127 },
  ]);
});

test("pauses a watch of another pi process on reload", async () => {
  const { session } = await openReleasedFixtures();
  expect(buildReceipt(session.watch).status).toBe("paused");
});

test("reports a corrupt watch file and leaves it unmodified", async () => {
  const { session, damaged: corruptPath } = await openReleasedFixtures();
  expect(String(session.errors)).toContain(`Cannot read ${corruptPath}`);
  expect(readFileSync(corruptPath, "utf8")).toBe(CORRUPT_JSON);
});

test("a rewritten watch file is accessible only to the user", async () => {
  const { session } = await openReleasedFixtures();
  expect(statSync(join(session.directory, "watches/open/8f2c1a7d.json")).mode & 0o077).toBe(0);
});

test("reads watch files of format version 2", async () => {
  const session = new SimulatedSession();
  vi.setSystemTime("2027-01-01T13:00:00Z");
  cpSync(`${FIXTURES}-v2`, session.directory, { recursive: true });
  await session.reopen("quit");
  expect(session.watches.listLoaded().map(({ watch }) => buildReceipt(watch))).toMatchObject([
    { kind: "recurring", cron: "0 9 * * *", status: "paused" },
    { kind: "reminder", expiresAt: "2027-01-02T00:01:00.000Z", status: "paused" },
  ]);
});
