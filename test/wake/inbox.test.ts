import { linkSync, readdirSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { openSessionDirectory } from "../../src/session/directory.ts";
import { importInboxMessage, listInboxFileNames } from "../../src/wake/inbox.ts";
import { listPendingWakeIds, postWake, readWake } from "../../src/wake/mailbox.ts";
import { formatSystemNotice } from "../../src/wake/system-message.ts";
import { createTempDirectory } from "../temp-environment.ts";

function createInbox(directory = createTempDirectory()) {
  openSessionDirectory(directory, null);
  const path = join(directory, "inbox/a b.json");
  const importAll = () => listInboxFileNames(directory).every((name) => importInboxMessage(directory, name));
  const readWakeContents = () => listPendingWakeIds(directory).map((id) => readWake(directory, id).content);
  const readBackup = () => readFileSync(/saved at (.*)/.exec(readWakeContents()[0])[1], "utf8");
  return { directory, path, importAll, readWakeContents, readBackup };
}

test("orders a message by its modification time, not by its import time", () => {
  const { directory, path, importAll } = createInbox();
  writeFileSync(path, '{"text":"data is ready"}');
  const { mtimeMs } = statSync(path);
  postWake(directory, { id: "exit", customType: "pi-wake", content: "exit", urgency: "afterTools" }, mtimeMs + 0.5);
  importAll();
  const wakes = listPendingWakeIds(directory).map((id) => readWake(directory, id));
  expect(wakes.sort((a, b) => a.at - b.at).at(-1).id).toBe("exit");
});

test("imports a partially written file only once it is complete", () => {
  const { path, importAll, readWakeContents } = createInbox();
  writeFileSync(path, '{"text":"hel');
  expect([importAll(), readWakeContents()]).toEqual([false, []]);
  writeFileSync(path, 'lo","from":"ci"}', { flag: "a" });
  expect([importAll(), readWakeContents()]).toEqual([true, [formatSystemNotice('Message from "ci":', "hello")]]);
});

test.each([
  ["long", JSON.stringify({ text: `start ${"x".repeat(100_000)} end` }), /start x+\n.* cut .*\nx+ end/],
  ["huge", JSON.stringify({ text: "x".repeat(5_000_000) }), /5000011 bytes/],
  ["incomplete", '{"text":"hel', /Invalid inbox file/],
])("posts a bounded wake and saves the file if it is %s", (_, content, expectedPattern) => {
  const { path, importAll, readWakeContents, readBackup } = createInbox();
  writeFileSync(path, content);
  utimesSync(path, 1, 1);
  expect(importAll()).toBe(true);
  expect(readWakeContents()).toEqual([expect.stringMatching(expectedPattern)]);
  expect(readWakeContents()[0].length).toBeLessThan(9000);
  expect(readBackup()).toBe(content);
});

test("posts one wake if a file is imported again after a crash", () => {
  const { directory, path, importAll, readWakeContents } = createInbox();
  writeFileSync(path, '{"text":"once"}');
  linkSync(path, join(directory, "copy"));
  importAll();
  renameSync(join(directory, "copy"), path);
  importAll();
  expect(readWakeContents()).toHaveLength(1);
});

const anyText = fc.string({ unit: "binary" });
const fields = fc.record({ from: fc.oneof(anyText, fc.jsonValue()), text: fc.oneof(anyText, fc.jsonValue()) });
const message = fields.map((record) => JSON.stringify(record));
const truncatedMessage = fc.tuple(message, fc.nat(40)).map(([text, length]) => text.slice(0, length));
const content = fc.oneof(message, truncatedMessage, fc.json(), fc.uint8Array()).map((written) => Buffer.from(written));
const stem = fc.string({ unit: fc.constantFrom(..."aZ9 .-_\n'\"$*\\é鳥"), minLength: 1, maxLength: 60 });

test("converts any content and file name to one sanitized wake, and saves an invalid file", () => {
  const root = createTempDirectory();
  let runCount = 0;
  const property = fc.property(stem, content, (name, bytes) => {
    const directory = join(root, String(runCount++));
    openSessionDirectory(directory, null);
    const path = join(directory, "inbox", `m${name}.json`);
    writeFileSync(path, bytes);
    utimesSync(path, 1, 1);
    expect(listInboxFileNames(directory).map((file) => importInboxMessage(directory, file))).toEqual([true]);
    expect(readdirSync(join(directory, "inbox"))).toEqual([]);

    const wakes = listPendingWakeIds(directory).map((id) => readWake(directory, id).content);
    expect(wakes).toEqual([expect.not.stringMatching(/[^\P{Cc}\t\n]/u)]);
    const backupPath = /^.*Invalid inbox file.*saved at (.*)/.exec(wakes[0])?.[1];
    if (backupPath) expect(readFileSync(backupPath)).toEqual(bytes);
    else expect(JSON.parse(String(bytes)).text).toBeTypeOf("string");
  });
  fc.assert(property, { seed: 11, numRuns: 150 });
});
