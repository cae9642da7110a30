// A separate process owns the terminal of a `tty` job, so that the terminal stays open if the supervisor dies.
import { closeSync, constants, openSync, writeSync } from "node:fs";
import { getNodePath } from "../process/executables.ts";
import type { Command } from "../process/run-command.ts";
import { hasErrorCode } from "../util/errors.ts";
import { createLimitError } from "../util/limits.ts";
import { getDistPath } from "../util/paths.ts";
import { getLogFile, getRuntimeFilePath, type Job, type JobRef } from "./job.ts";
import { readScreen } from "./screen.ts";

/** A terminal in canonical mode truncates longer lines. */
const MAX_INPUT_BYTES = 4000;
// biome-ignore-start lint/suspicious/noControlCharactersInRegex: the patterns match ANSI escape sequences.
/** Matches text that ends in a control character or in the escape sequence of a key. */
const ENDS_WITH_KEY = /(?:\p{Cc}|\x1b[[O][\d;]*[A-Z~])$/u;
/** The arrow keys, Home and End. */
const CURSOR_KEY = /\x1b\[([A-DHF])/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: see above.

export function buildTerminalCommand(ref: JobRef, { file, args, env }: Command): Command {
  return {
    file: getNodePath(),
    args: [getDistPath("bin/job-terminal.cjs"), getRuntimeFilePath(ref, "input"), file, ...args],
    // On a terminal, git and other programs would block in a pager.
    env: { ...env, PAGER: "cat", GIT_PAGER: "cat" },
  };
}

export function assertHasTerminal({ id, tty }: Job): void {
  if (!tty) throw new Error(`Job ${id} has no terminal. Start it again with tty: true.`);
}

/** Converts `text` to keystrokes. If `enter` is undefined, Enter follows unless `text` ends in a special key. */
export function encodeKeystrokes(text: string, enter = !ENDS_WITH_KEY.test(text)): string {
  const keys = text.replace(/\r?\n/g, "\r");
  return enter && !keys.endsWith("\r") ? `${keys}\r` : keys;
}

/** Writes `text` to the job's terminal through a named pipe. It is stored on disk only if the terminal echoes it. */
export function writeTerminalInput(job: Job, text: string): void {
  if (Buffer.byteLength(text) > MAX_INPUT_BYTES) throw createLimitError("text", MAX_INPUT_BYTES, "bytes");
  const usesApplicationKeys = text.search(CURSOR_KEY) !== -1 && readScreen(getLogFile(job)).hasApplicationCursorKeys;
  let pipeFd: number | undefined;
  try {
    pipeFd = openSync(getRuntimeFilePath(job, "input"), constants.O_WRONLY | constants.O_NONBLOCK);
    writeSync(pipeFd, usesApplicationKeys ? text.replace(CURSOR_KEY, "\x1bO$1") : text);
  } catch (error) {
    if (!hasErrorCode(error, "ENOENT", "ENXIO", "EAGAIN")) throw error;
    throw new Error(`Job ${job.id} ${job.end ? "has ended" : "is not reading its input"}, so the text was not sent.`);
  } finally {
    if (pipeFd !== undefined) closeSync(pipeFd);
  }
}
