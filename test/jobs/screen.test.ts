import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../harness/test-environment.ts";
import { readScreenLines } from "../../src/jobs/screen.ts";
import { encodeKeystrokes } from "../../src/jobs/terminal.ts";
import { createTestEnvironment } from "../temp-environment.ts";
import { buildSeqOutput } from "./support.ts";

test.each([
  ["a line that is edited in place", "", "helo\x1b[Dlo\r\n", ["hello"]],
  ["a line that is wider than the terminal", "", `${"x".repeat(400)}\r\n`, ["x".repeat(400)]],
  ["a cleared screen", "old\r\n", "\x1b[2J\x1b[3J\x1b[Hnew\r\n", ["new"]],
  ["an answer to a prompt", "banner\r\nn? ", "21\r\n42\r\n", ["n? 21", "42"]],
  ["a redrawn menu", "title\r\n> a\r\n  b\r\n", "\x1b[2A  a\r\n> b\r\n", ["title", "  a", "> b"]],
  ["the alternate screen", "shell\r\n", "\x1b[?1049h\x1b[2;3Heditor", ["", "  editor"]],
  ["a window title and an override", "", "\x1b]0;title\x07a\u202eb", ["ab"]],
  ["a huge repeat count", "", "\x1b[999999999Sa\x1b[999999999b", ["a".repeat(161)]],
  ["more lines than are rendered", "", buildSeqOutput(5000), buildSeqOutput(5000).trimEnd().split("\n")],
])("renders %s", async (_, earlierOutput, newOutput, expectedLines) => {
  const testEnv = await createTestEnvironment();
  testEnv.writeFile("log", earlierOutput + newOutput);
  const log = { path: join(testEnv.repo, "log"), maxBytes: 1024 * 1024 };
  expect(readScreenLines(log, Buffer.byteLength(earlierOutput))).toEqual({ lines: expectedLines });
});

test.each([
  ["yes", undefined, "yes\r"],
  ["a\nb\n", undefined, "a\rb\r"],
  ["", undefined, "\r"],
  ["\x03", undefined, "\x03"],
  ["\x1b[B", undefined, "\x1b[B"],
  ["\x1b[6~", undefined, "\x1b[6~"],
  ["\x1b[B", true, "\x1b[B\r"],
  ["q", false, "q"],
])("encodes the text %j with enter = %s as %j", (text, enter, expectedKeys) => {
  expect(encodeKeystrokes(text, enter)).toBe(expectedKeys);
});

test("only its own bundle contains the terminal emulator", () => {
  const bundles = ["pi/bundle.js", "bin/job-supervisor.cjs", "lib/pi-jobs.cjs", "lib/render-screen.cjs"];
  const hasEmulator = (path: string) =>
    readFileSync(join(PACKAGE_ROOT, "dist", path), "utf8").includes("_inputHandler");
  expect(bundles.filter(hasEmulator)).toEqual(["lib/render-screen.cjs"]);
});
