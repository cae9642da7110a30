import { decodeKittyPrintable, parseKey } from "@earendil-works/pi-tui";

const LEGACY_SEQUENCES: Record<string, string> = {
  enter: "\r",
  backspace: "\x7f",
  tab: "\t",
  space: " ",
  up: "\x1b[A",
  down: "\x1b[B",
  right: "\x1b[C",
  left: "\x1b[D",
};
// biome-ignore lint/suspicious/noControlCharactersInRegex: the pattern matches escape sequences.
const BRACKETED_PASTE_MARKERS = /\x1b\[20[01]~/g;
const CONTROL_KEY_MASK = 0x1f;

/** Converts a key to legacy terminal encoding. pi enables the Kitty keyboard protocol, which jobs do not expect. */
export function toLegacyKeySequence(data: string): string {
  const key = parseKey(data) ?? "";
  if (/^ctrl\+[a-z]$/.test(key)) return String.fromCharCode(key.charCodeAt(key.length - 1) & CONTROL_KEY_MASK);
  return LEGACY_SEQUENCES[key] ?? decodeKittyPrintable(data) ?? data.replace(BRACKETED_PASTE_MARKERS, "");
}
