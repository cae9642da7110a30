import { closeSync, openSync, readSync, statSync } from "node:fs";
import { ignoreNotFound } from "../util/errors.ts";

/** Random access to a file by byte offset. The cost of a read does not depend on the file size. */
export interface ByteReader {
  size: number;
  read(start: number, end: number): Buffer;
}

/** Returns a reader for the file at its current size. A missing file reads as empty. */
export function openByteReader(path: string): ByteReader {
  const size = ignoreNotFound(() => statSync(path, { throwIfNoEntry: false }))?.size ?? 0;
  return {
    size,
    read(start, end): Buffer {
      const bytes = Buffer.alloc(Math.max(0, Math.min(end, size) - start));
      const descriptor = bytes.length > 0 ? ignoreNotFound(() => openSync(path, "r")) : undefined;
      if (descriptor === undefined) return bytes;
      try {
        readSync(descriptor, bytes, 0, bytes.length, start);
        return bytes;
      } finally {
        closeSync(descriptor);
      }
    },
  };
}
