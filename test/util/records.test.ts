import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { expect, test } from "vitest";
import { appendRecord, readJournal, readRecord, writeRecord } from "../../src/util/records.ts";
import { createTempDirectory } from "../temp-environment.ts";

const Sample = v.object({ version: v.literal(1), n: v.number() });

function writeSampleRecord() {
  const directory = createTempDirectory();
  const path = join(directory, "a.json");
  writeRecord(path, { version: 1, n: 7 });
  return { directory, path };
}

test("returns undefined for a missing record", () => {
  expect(readRecord(join(createTempDirectory(), "a.json"), Sample)).toBeUndefined();
});

test("reads back a written record", () => {
  expect(readRecord(writeSampleRecord().path, Sample)).toEqual({ version: 1, n: 7 });
});

test("writes a record with mode 0600", () => {
  expect(statSync(writeSampleRecord().path).mode & 0o777).toBe(0o600);
});

test("writing a record leaves no temporary file", () => {
  expect(readdirSync(writeSampleRecord().directory)).toEqual(["a.json"]);
});

test.each([
  ['{"version":1,"n":', /Cannot read .*a\.json/],
  ['{"version":1,"n":"x"}', /n is damaged/],
  ['{"version":2,"n":1}', /needs a newer pi-nightjar/],
])("reading %s throws with the cause and leaves the file unchanged", (text, cause) => {
  const path = join(createTempDirectory(), "a.json");
  writeFileSync(path, text);
  expect(() => readRecord(path, Sample)).toThrow(cause);
  expect(readFileSync(path, "utf8")).toBe(text);
});

test("a partial line does not corrupt the next appended record", () => {
  const path = join(createTempDirectory(), "a.jsonl");
  appendRecord(path, { version: 1, n: 1 });
  appendFileSync(path, '{"version":1,"n');
  appendRecord(path, { version: 1, n: 2 });
  expect(readJournal(path, Sample).map(({ n }) => n)).toEqual([1, 2]);
});
