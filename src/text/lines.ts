const NEWLINE = 0x0a;

export interface LineOptions {
  /** A longer line is discarded, which bounds memory use. */
  maxBytes: number;
  /** Called with the first bytes of each line. If it returns false, the line is skipped without being buffered. */
  shouldReadLine?: (firstBytes: Buffer) => boolean;
  /** The byte that ends a line. */
  separator?: number;
  encoding?: BufferEncoding;
}

/** Returns a chunk listener that calls `onLine` for each complete line. An unterminated last line is not reported. */
export function createLineSplitter(onLine: (line: string) => void, options: LineOptions): (chunk: Buffer) => void {
  const { maxBytes, shouldReadLine, separator = NEWLINE, encoding } = options;
  let parts: Buffer[] | undefined = [];
  let lineBytes = 0;
  return (chunk) => {
    for (let start = 0; start < chunk.length;) {
      const end = chunk.indexOf(separator, start);
      const part = chunk.subarray(start, end === -1 ? undefined : end);
      const isSkipped = lineBytes === 0 && shouldReadLine?.(part) === false;
      lineBytes += part.length;
      if (isSkipped || lineBytes > maxBytes) parts = undefined;
      parts?.push(part);
      if (end === -1) return;
      const line = parts && Buffer.concat(parts).toString(encoding);
      parts = [];
      lineBytes = 0;
      start = end + 1;
      if (line !== undefined) onLine(line);
    }
  };
}
