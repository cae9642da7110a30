import { spawnSync } from "node:child_process";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { CappedLog } from "../../src/text/capped-log.ts";
import { isFailureLine, readExcerpt } from "../../src/text/excerpt.ts";
import { createTempDirectory } from "../temp-environment.ts";

const SIZE = { lines: 40, chars: 6000 };
const readExcerptFromPath = (path, size) => readExcerpt({ path, maxBytes: 2 ** 40 }, size);
const buildPassingLines = (count) => Array.from({ length: count }, (_, n) => `ok ${n + 2} - handles an Error: nicely`);

function writeLog(lines: string[]) {
  const path = join(createTempDirectory(), "log");
  writeFileSync(path, `${lines.join("\n")}\n`);
  return path;
}

test("shows an early failure with its context, the last line, and the number of omitted lines", () => {
  const text = readExcerptFromPath(
    writeLog(["\x1b[31mnot ok 1 - sums\x1b[0m", "  got: 3", ...buildPassingLines(149)]),
    SIZE,
  );
  expect(text).toMatch(/^not ok 1 - sums\n {2}got: 3\n\[… 148 lines left out …\]\nok 150 [^\n]+$/);
});

test.each(["spec", "tap"])("each assertion of three failing tests is shown, from node's %s reporter", (reporter) => {
  const path = writeLog([]);
  const tests = `for (let n = 1; n <= 40; n++) test("case " + n, () => assert.deepEqual({ v: n % 13 ? n : n * 100 }, { v: n }))`;
  const script = `const { test } = require("node:test"), assert = require("node:assert"); ${tests}`;
  writeFileSync(path, spawnSync(process.execPath, [`--test-reporter=${reporter}`, "-e", script], { env: {} }).stdout);
  expect(readExcerptFromPath(path, { lines: 50, chars: 8000 })).toMatch(
    /left out.*case 13.*1300.*case 26.*2600.*case 39.*3900/s,
  );
});

test("shows a short log in full", () => {
  expect(readExcerptFromPath(writeLog(["a", "", "b"]), SIZE)).toBe("a\n\nb");
});

test("a missing log is empty", () => {
  expect(readExcerptFromPath(join(createTempDirectory(), "none"), SIZE)).toBe("");
});

test("reads only the start and the end of a 64 GB log", () => {
  const path = writeLog(["error: first"]);
  truncateSync(path, 2 ** 36);
  writeFileSync(path, `\nFAILED last\n${buildPassingLines(99).join("\n")}`, { flag: "a" });
  expect(readExcerptFromPath(path, SIZE)).toMatch(
    /^error: first\n\[… 67,1\d\d,\d+ KB left out …\]\nFAILED last\n.*ok 100 /s,
  );
});

test("counts bytes truncated at maxBytes as omitted", () => {
  const file = { path: writeLog([]), maxBytes: 8 * 2 ** 20 };
  const log = new CappedLog(file.path, file.maxBytes);
  log.write(Buffer.alloc(20 * 2 ** 20, "1234567\n"));
  log.close();
  expect(readExcerpt(file, SIZE)).toMatch(/^\[… 20,480 KB left out …\]/);
});

test("an excerpt stays within its size and ends with the last line of the log", () => {
  const path = writeLog([]);
  const line = fc.tuple(fc.constantFrom("FAIL ", "ok ", "x"), fc.nat(900)).map(([head, n]) => head + "y".repeat(n));
  const property = fc.property(fc.array(line, { maxLength: 200, size: "max" }), (lines) => {
    writeFileSync(path, [...lines, "the end"].join("\n"));
    const text = readExcerptFromPath(path, SIZE);
    expect(text.length).toBeLessThanOrEqual(SIZE.chars);
    expect(text.split("\n").filter((shown) => !shown.startsWith("[…")).length).toBeLessThanOrEqual(SIZE.lines);
    expect(text).toMatch(/the end$/);
  });
  fc.assert(property, { seed: 3, numRuns: 40 });
});

test.each([
  ["✖ adds (1.2ms)", true],
  ["  AssertionError [ERR_ASSERTION]: 1 == 2", true],
  ["E       assert 1 == 2", true],
  ["--- FAIL: TestSum (0.00s)", true],
  ["src/a.ts(1,7): error TS2322: Type 'string' is not assignable", true],
  ["error[E0308]: mismatched types", true],
  ["main.c:3:5: error: expected ';'", true],
  ["thread 'main' panicked at src/main.rs:2:5:", true],
  ["sh: 1: jest: not found", true],
  ["  3:1  error  'x' is not defined  no-undef", true],
  ["✔ throws a TypeError: bad input", false],
  ["test_api.py::test_ERROR PASSED", false],
  ["Found 0 errors.", false],
  ["12 passed, 0 failed", false],
])("isFailureLine(%j) returns %s", (line, expected) => {
  expect(isFailureLine(line)).toBe(expected);
});
