import type * as v from "valibot";
import { appendRecord, readJournal } from "./records.ts";

/** A JSON Lines file of timestamped records. */
export class Journal<T extends { version: 1; at: number }> {
  readonly #path: string;
  readonly #schema: v.GenericSchema<unknown, T>;

  constructor(path: string, schema: v.GenericSchema<unknown, T>) {
    this.#path = path;
    this.#schema = schema;
  }

  read(): T[] {
    return readJournal(this.#path, this.#schema);
  }

  add(fields: Omit<T, "version" | "at">): T {
    const record = { version: 1, at: Date.now(), ...fields } as T;
    appendRecord(this.#path, record);
    return record;
  }
}
