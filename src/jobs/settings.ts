import * as v from "valibot";
import { readSettings } from "../util/config-files.ts";
import { createMinimumSchema, PositiveInteger } from "../util/number-schemas.ts";

export interface JobSettings {
  maxRunning: number;
  maxLogMb: number;
  killGraceSec: number;
  keepDays: number;
  /** 0 disables the automatic conversion of bash calls to jobs. */
  backgroundAfterSec: number;
}

export function readJobSettings(): Promise<JobSettings> {
  return readSettings("jobs", {
    maxRunning: v.optional(PositiveInteger, 200),
    maxLogMb: v.optional(createMinimumSchema(0.01), 16),
    killGraceSec: v.optional(createMinimumSchema(0), 3),
    keepDays: v.optional(createMinimumSchema(1), 14),
    backgroundAfterSec: v.optional(createMinimumSchema(0), 0),
  });
}
