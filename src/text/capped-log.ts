import { closeSync, constants, fstatSync, ftruncateSync, openSync, readSync, writeSync } from "node:fs";
import { getErrorMessage } from "../util/errors.ts";
import { PRIVATE_FILE_MODE } from "../util/files.ts";
import { openByteReader } from "./byte-reader.ts";

/** The fraction of `maxBytes` that is retained at each end when the middle of the log is truncated. */
const RETAINED_FRACTION = 0.2;
const COPY_BLOCK_BYTES = 256 * 1024;
const TRUNCATION_NOTICE = /^\n\[… (\d+) bytes cut …\]\n/;
const MAX_NOTICE_BYTES = 64;

export interface LogFile {
  path: string;
  maxBytes: number;
}

/** A position counts every byte ever written to the log, so it stays valid after the middle is truncated. */
export interface LogExtent {
  /** The position of the end of the log. */
  end: number;
  truncatedBytes: number;
  /** Converts a position to the file offset at which the output from that position now starts. */
  getFileOffset(position: number): number;
}

export function formatTruncationNotice(bytes: number): string {
  return `[… ${bytes} bytes cut …]\n`;
}

export function readLogExtent({ path, maxBytes }: LogFile): LogExtent {
  const retainedBytes = Math.floor(maxBytes * RETAINED_FRACTION);
  const file = openByteReader(path);
  const notice = TRUNCATION_NOTICE.exec(file.read(retainedBytes, retainedBytes + MAX_NOTICE_BYTES).toString());
  const truncatedBytes = notice ? Number(notice[1]) : 0;
  const removedBytes = notice ? truncatedBytes - Buffer.byteLength(notice[0]) : 0;
  return {
    end: file.size + removedBytes,
    truncatedBytes,
    getFileOffset: (position) =>
      position <= retainedBytes ? position : Math.max(retainedBytes, position - removedBytes),
  };
}

/** A log file of at most `maxBytes`. When it is full, its middle is replaced with the number of bytes removed. */
export class CappedLog {
  /** The error message of the first failed write, if any. */
  error: string | undefined;
  readonly #descriptor: number;
  readonly #maxBytes: number;
  readonly #retainedBytes: number;
  #size: number;
  #totalBytes: number;

  constructor(path: string, maxBytes: number, { append = false } = {}) {
    this.#descriptor = openSync(path, append ? constants.O_RDWR | constants.O_CREAT : "w+", PRIVATE_FILE_MODE);
    this.#size = fstatSync(this.#descriptor).size;
    this.#totalBytes = this.#size && readLogExtent({ path, maxBytes }).end;
    this.#maxBytes = maxBytes;
    this.#retainedBytes = Math.floor(maxBytes * RETAINED_FRACTION);
  }

  /** Never throws, because a full disk must not terminate the command that produces the output. */
  write(chunk: Buffer): void {
    try {
      for (let remaining = chunk; remaining.length > 0;) {
        if (this.#size >= this.#maxBytes) this.#truncateMiddle();
        const writtenBytes = writeSync(
          this.#descriptor,
          remaining,
          0,
          Math.min(remaining.length, this.#maxBytes - this.#size),
          this.#size,
        );
        this.#size += writtenBytes;
        this.#totalBytes += writtenBytes;
        remaining = remaining.subarray(writtenBytes);
      }
    } catch (error) {
      this.error ??= getErrorMessage(error);
    }
  }

  close(): void {
    closeSync(this.#descriptor);
  }

  /** Truncates in place, so that no free disk space is needed and the newest output stays at the end of the file. */
  #truncateMiddle(): void {
    const retainedBytes = this.#retainedBytes;
    const tailStart =
      retainedBytes +
      writeSync(this.#descriptor, `\n${formatTruncationNotice(this.#totalBytes - 2 * retainedBytes)}`, retainedBytes);
    const block = Buffer.allocUnsafe(Math.min(retainedBytes, COPY_BLOCK_BYTES));
    for (let copiedBytes = 0; copiedBytes < retainedBytes; copiedBytes += block.length) {
      const readBytes = readSync(this.#descriptor, block, 0, block.length, this.#size - retainedBytes + copiedBytes);
      writeSync(this.#descriptor, block, 0, readBytes, tailStart + copiedBytes);
    }
    this.#size = tailStart + retainedBytes;
    ftruncateSync(this.#descriptor, this.#size);
  }
}
