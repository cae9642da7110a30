import type { Theme } from "@earendil-works/pi-coding-agent";
import * as fc from "fast-check";

const style = (text: string) => `\x1b[1m${text}\x1b[22m`;

/** pi exports no theme outside its TUI. This stub also emits escape codes, which width calculations must ignore. */
export const theme = {
  ...{ bold: style, inverse: style, underline: style },
  fg: (_: string, text: string) => style(text),
  bg: (_: string, text: string) => style(text),
} as Theme;

const TEXT_FRAGMENTS = [
  "日本語",
  "🎉",
  "👨‍👩‍👧",
  "é",
  "\t",
  "\n",
  "\r",
  "\x07",
  "\x1b[2J",
  "\x1b]0;title\x07",
  "\x1b",
  "a word ",
];
export const anyText = fc.string({ unit: fc.constantFrom(...TEXT_FRAGMENTS), maxLength: 40, size: "max" });

/** Matches any control code except an SGR style sequence. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: the pattern matches control codes.
export const UNSAFE_CONTROL_CODE = /[\x00-\x1a]|\x1b(?!\[[\d;]*m)/;
