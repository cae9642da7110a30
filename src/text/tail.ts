import { openByteReader } from "./byte-reader.ts";
import { sanitizeText } from "./sanitize.ts";
import { truncateStart } from "./truncate.ts";

export interface TailSize {
  lines: number;
  chars: number;
}

/** Raw bytes read per output character, to allow for escape sequences and redrawn lines. */
const RAW_BYTES_PER_CHAR = 8;

/** Sanitizes `raw` and returns its last lines, limited to `size`. */
function formatTail(raw: string, size: TailSize): string {
  return truncateStart(sanitizeText(raw).trimEnd().split("\n").slice(-size.lines).join("\n"), size.chars);
}

/** Returns the sanitized end of a file. The cost does not depend on the file size. */
export function readTail(path: string, size: TailSize): string {
  const file = openByteReader(path);
  return formatTail(file.read(Math.max(0, file.size - size.chars * RAW_BYTES_PER_CHAR), file.size).toString(), size);
}

export interface TailCollector {
  write(chunk: Buffer): void;
  getText(): string;
}

/** Creates a collector that retains the end of a stream in a fixed-size buffer. */
export function createTailCollector(size: TailSize): TailCollector {
  const buffer = Buffer.alloc(size.chars * RAW_BYTES_PER_CHAR);
  let length = 0;
  return {
    write(chunk): void {
      const newBytes = chunk.subarray(-buffer.length);
      const retainedLength = Math.min(length, buffer.length - newBytes.length);
      buffer.copyWithin(0, length - retainedLength, length);
      length = retainedLength + newBytes.copy(buffer, retainedLength);
    },
    getText: () => formatTail(buffer.toString("utf8", 0, length), size),
  };
}
