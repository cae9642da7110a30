// Reads and searches a document of any size by line, without loading all of it.
import { setImmediate as nextTick } from "node:timers/promises";
import type { ByteReader } from "../../text/byte-reader.ts";
import { sanitizeText } from "../../text/sanitize.ts";

const NEWLINE = 0x0a;
/** A line is also split after a whole block without a newline, which bounds the size of every read. */
const BLOCK_BYTES = 1024;
const SEARCH_CHUNK_BYTES = 16 * 1024;

export function createTextDocument(text: string): ByteReader {
  const bytes = Buffer.from(text);
  return { size: bytes.length, read: (start, end) => bytes.subarray(start, end) };
}

/** Returns the start offset of the line that contains `offset`. */
export function findLineStart(document: ByteReader, offset: number): number {
  const blockStart = offset - (offset % BLOCK_BYTES);
  const from = Math.max(0, blockStart - BLOCK_BYTES);
  const newline = document.read(from, offset).lastIndexOf(NEWLINE);
  return newline === -1 ? blockStart : from + newline + 1;
}

/** Returns the text of the line at offset `start`, and the offset of the next line. */
export function readLineAt(document: ByteReader, start: number): { text: string; next: number } {
  const bytes = document.read(start, (Math.ceil(start / BLOCK_BYTES) + 1) * BLOCK_BYTES);
  const newline = bytes.indexOf(NEWLINE);
  if (newline === -1) return { text: bytes.toString(), next: start + bytes.length };
  return { text: bytes.toString("utf8", 0, newline), next: start + newline + 1 };
}

/** Returns the offset of the nearest matching line: at or after `from` if `direction` is 1, and before it if -1. */
export async function findLine(
  document: ByteReader,
  pattern: RegExp,
  from: number,
  direction: 1 | -1,
  signal: AbortSignal,
): Promise<number | undefined> {
  const matches = (text: string): boolean => sanitizeText(text).search(pattern) !== -1;
  for (
    let position = from;
    !signal.aborted && (direction === 1 ? position < document.size : position > 0);
    await nextTick()
  ) {
    const targetOffset = Math.max(0, position + direction * SEARCH_CHUNK_BYTES);
    const chunkBoundary = targetOffset >= document.size ? document.size : findLineStart(document, targetOffset);
    const [start, end] = direction === 1 ? [position, chunkBoundary] : [chunkBoundary, position];
    const bytes = document.read(start, end);
    position = chunkBoundary;
    if (!matches(bytes.toString().replaceAll("\r", "\n"))) continue;
    const chunk: ByteReader = { size: end, read: (a, b) => bytes.subarray(a - start, b - start) };
    let found: number | undefined;
    for (let line = start; line < end && !(direction === 1 && found !== undefined);) {
      const { text, next } = readLineAt(chunk, line);
      if (matches(text)) found = line;
      line = next;
    }
    if (found !== undefined) return found;
  }
  return undefined;
}
