import { isAscii } from "node:buffer";
import { stripVTControlCharacters } from "node:util";
import { truncateEnd } from "./truncate.ts";

/** Control characters other than tab, LF and CR, and the Unicode bidirectional overrides. */
const INVISIBLE_CHARACTERS = /[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069]/gu;
// biome-ignore lint/suspicious/noControlCharactersInRegex: the pattern matches an ANSI escape sequence.
const CURSOR_TO_FIRST_COLUMN = /\x1b\[[01]?G/g;
/** The ASCII control codes other than tab and LF. */
const ASCII_CONTROL_CODES = [...Array(32).keys(), 127].filter((code) => code !== 9 && code !== 10);

/** Returns the text that a terminal would display: no escape sequences, and only the last state of a redrawn line. */
export function sanitizeText(raw: string): string {
  // A terminal echoes a typed backspace as "\b \b".
  const edited = raw.includes("\b \b") ? applyBackspaces(raw) : raw;
  const text = stripControlCodes(normalizeCarriageReturns(edited));
  return text.includes("\r") ? text.split("\n").map(getLastRedraw).join("\n") : text;
}

/** Sanitizes `text`, collapses its whitespace to single spaces, and truncates it to `maxChars`. */
export function formatSingleLine(text: string, maxChars: number): string {
  return truncateEnd(sanitizeText(text).replace(/\s+/g, " ").trim(), maxChars);
}

/** Whether `bytes` holds only printable ASCII, tabs and LFs, and therefore needs no sanitizing. */
export function isPlainAscii(bytes: Buffer): boolean {
  // One Buffer.includes() call per code is several times faster than a regular expression with a character class.
  return isAscii(bytes) && !ASCII_CONTROL_CODES.some((code) => bytes.includes(code));
}

export function stripControlCodes(raw: string): string {
  return stripVTControlCharacters(raw).replace(INVISIBLE_CHARACTERS, "");
}

/** Replaces the "cursor to column 1" escape sequence, which spinners use, with the equivalent carriage return. */
export function normalizeCarriageReturns(raw: string): string {
  return raw.replace(CURSOR_TO_FIRST_COLUMN, "\r");
}

function applyBackspaces(raw: string): string {
  const characters: string[] = [];
  for (const character of raw) {
    if (character !== "\b") characters.push(character);
    else if (characters.at(-1) !== "\n") characters.pop();
  }
  return characters.join("");
}

/** Returns the last non-empty part of a line that was overwritten with carriage returns. */
function getLastRedraw(line: string): string {
  return line.split("\r").findLast((part) => part !== "") ?? "";
}
