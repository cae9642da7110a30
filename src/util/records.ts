// Stored records are versioned JSON objects that are validated against a schema when they are read.
import { closeSync, fstatSync, openSync, readFileSync, readSync, writeFileSync } from "node:fs";
import * as v from "valibot";
import { getErrorMessage, ignoreErrors, ignoreNotFound } from "./errors.ts";
import { PRIVATE_FILE_MODE, type WriteOptions, writeAtomic } from "./files.ts";

export interface Versioned {
  version: number;
}

const NEWLINE = 0x0a;

/** Returns undefined if the file does not exist. Throws if it is invalid, and leaves it unchanged. */
export function readRecord<T extends Versioned>(path: string, schema: v.GenericSchema<unknown, T>): T | undefined {
  const text = ignoreNotFound(() => readFileSync(path, "utf8"));
  if (text === undefined) return undefined;
  try {
    return parseRecord(text, schema);
  } catch (error) {
    throw new Error(`Cannot read ${path}: ${getErrorMessage(error)}`, { cause: error });
  }
}

export function writeRecord<T extends Versioned>(path: string, record: T, options?: WriteOptions): void {
  writeAtomic(path, `${JSON.stringify(record, null, 2)}\n`, options);
}

/** Reads the records of a JSON Lines file. Skips lines that are incomplete or do not match `schema`. */
export function readJournal<T extends Versioned>(path: string, schema: v.GenericSchema<unknown, T>): T[] {
  const lines = ignoreNotFound(() => readFileSync(path, "utf8"))?.split("\n") ?? [];
  return lines.flatMap((line) => (line && ignoreErrors(() => parseRecord(line, schema))) || []);
}

export function appendRecord<T extends Versioned>(path: string, record: T): void {
  try {
    using cleanup = new DisposableStack();
    const descriptor = cleanup.adopt(openSync(path, "a+", PRIVATE_FILE_MODE), closeSync);
    // A crash can leave a partial line, which would corrupt the next record without this newline.
    writeFileSync(descriptor, `${endsWithPartialLine(descriptor) ? "\n" : ""}${JSON.stringify(record)}\n`);
  } catch (error) {
    throw new Error(`Cannot write ${path}: ${getErrorMessage(error)}`, { cause: error });
  }
}

function endsWithPartialLine(descriptor: number): boolean {
  const { size } = fstatSync(descriptor);
  const lastByte = Buffer.alloc(1);
  return size > 0 && readSync(descriptor, lastByte, 0, 1, size - 1) === 1 && lastByte[0] !== NEWLINE;
}

function parseRecord<T>(text: string, schema: v.GenericSchema<unknown, T>): T {
  const result = v.safeParse(schema, JSON.parse(text), { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const field = v.getDotPath(issue);
  if (field === "version" && typeof issue.input === "number") {
    throw new Error(`it has format version ${issue.input}, which needs a newer pi-nightjar`);
  }
  throw new Error(`${field ?? "the record"} is damaged (${issue.message})`);
}
