import { expect, test } from "vitest";
import { findPrompt, formatPromptNotice } from "../../src/jobs/prompt.ts";

function createScreen(line: string, overrides = {}) {
  const modes = { isCursorHidden: false, hasApplicationCursorKeys: false };
  return { lines: [line], topIndex: 0, cursorIndex: 0, ...modes, ...overrides };
}

test.each([
  ">>>",
  "Password:",
  "host-01%",
  "--More--(45%)",
  "The disk is 95% full. Continue [y/N]",
  "Compression level (50%):",
  "Press any key to continue...",
  "Waiting for confirmation...",
  "? Project name …",
])("%j is a prompt", (line) => {
  expect(findPrompt(createScreen(line), false)).toBe(line);
});

test.each([
  "Downloading [###   ] 10% 3.2MB/s eta 0:01:02",
  "Receiving objects:  45% (450/1000), 1.20 MiB | 2.00 MiB/s",
  "    Building [=======>                 ] 12/40: syn",
  "   ━━━━━━━━━━━━━━━━ 1.2/9.8 MB",
  "120it [00:12,  9.81it/s]",
  "⠹ resolve dependencies",
  "Compiling...",
])("%j is progress, also above a hidden cursor", (line) => {
  expect(findPrompt(createScreen(line), false)).toBeUndefined();
  expect(findPrompt(createScreen(line, { cursorIndex: 1, isCursorHidden: true }), false)).toBeUndefined();
});

test("the status line of a pager is a prompt although it has a percentage", () => {
  const line = "README.md lines 1-39/120 30%";
  expect(findPrompt(createScreen(line, { hasApplicationCursorKeys: true }), false)).toBe(line);
});

test.each([
  ["[sudo] password for ada:", true],
  ["Enter passphrase for key 'id_ed25519':", true],
  ["Reset the password? [y/N]", false],
])("the notice for %j refers the model to the user: %s", (line, expected) => {
  expect(formatPromptNotice(line)).toContain("answer with job_input");
  expect(formatPromptNotice(line).includes("ask the user")).toBe(expected);
});
