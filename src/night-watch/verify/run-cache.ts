// The results of earlier runs of the criteria, because one run may take twenty minutes.

import { hash } from "node:crypto";
import { join } from "node:path";
import * as v from "valibot";
import { createDirectory } from "../../util/files.ts";
import { readRecord, writeRecord } from "../../util/records.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { ScriptResult } from "../state/rounds.ts";
import type { TestReport } from "./test-results/index.ts";

const CachedRun = v.object({
  version: v.literal(1),
  /** The latest run. */
  result: ScriptResult,
  report: v.custom<TestReport>((value) => typeof value === "object"),
  /** Whether each run with this key passed, oldest first. */
  outcomes: v.array(v.boolean()),
});
export type CachedRun = v.InferOutput<typeof CachedRun>;

const Measurement = v.object({ version: v.literal(1), value: v.number(), noise: v.number() });

const CacheState = v.object({
  version: v.literal(1),
  /** The criteria that have both passed and failed on the same files. */
  flakyCriteria: v.optional(v.string()),
  /** Set once a failed run has been repeated without the per-test instrumentation. */
  instrumentation: v.optional(v.picklist(["harmless", "disabled"])),
  /** The last tree that the commit hooks accepted without a change. */
  hookedTree: v.optional(v.string()),
});
type CacheState = v.InferOutput<typeof CacheState>;

export function computeDigest(...parts: string[]): string {
  return hash("sha1", parts.join("\0"));
}

export class RunCache {
  readonly #directory: string;

  constructor(task: TaskDirectory) {
    this.#directory = task.getFilePath("runs");
    createDirectory(this.#directory);
  }

  readRun(key: string): CachedRun | undefined {
    return readRecord(join(this.#directory, `${key}.json`), CachedRun);
  }

  writeRun(key: string, run: Omit<CachedRun, "version">): CachedRun {
    const record = { version: 1, ...run } as const;
    writeRecord(join(this.#directory, `${key}.json`), record, { durable: true });
    return record;
  }

  readMeasurement(key: string): { value: number; noise: number } | undefined {
    return readRecord(join(this.#directory, `${key}.metric.json`), Measurement);
  }

  writeMeasurement(key: string, measurement: { value: number; noise: number }): void {
    writeRecord(join(this.#directory, `${key}.metric.json`), { ...measurement, version: 1 }, { durable: true });
  }

  readState(): CacheState {
    return readRecord(join(this.#directory, "state.json"), CacheState) ?? { version: 1 };
  }

  updateState(changes: Partial<CacheState>): void {
    writeRecord(join(this.#directory, "state.json"), { ...this.readState(), ...changes }, { durable: true });
  }
}
