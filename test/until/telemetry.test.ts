import { appendFileSync, cpSync, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { formatTelemetrySummary, recordAction } from "../../src/until/telemetry.ts";
import { LIMITS } from "../../src/util/limits.ts";
import { useTempTelemetryFile } from "./support.ts";

const FIXTURES = join(import.meta.dirname, "../fixtures/until");

test("summarizes the rotated telemetry of a released version and skips invalid lines", async () => {
  const file = useTempTelemetryFile();
  cpSync(join(FIXTURES, "events.jsonl"), file);
  appendFileSync(file, `{"event":"finished"}\n${"x".repeat(LIMITS.telemetryBytes)}`);
  recordAction("list", "tool");
  expect(statSync(file).size).toBeLessThan(200);
  expect((await formatTelemetrySummary()).split("\n")).toEqual([
    "Started: 2 until",
    "Wake modes: 2 agent",
    "Finished: 1 succeeded, 1 timedOut",
    "Median attempts: 3",
    "Median duration: 1m",
    "Suspended: 1 reload",
    "Resumed: 1 reload",
    `From ${file}`,
  ]);
});

test("PI_UNTIL_TELEMETRY=0 disables telemetry", () => {
  const file = useTempTelemetryFile();
  vi.stubEnv("PI_UNTIL_TELEMETRY", "0");
  recordAction("list", "tool");
  expect(existsSync(file)).toBe(false);
});

test("ignores an error when writing the telemetry file", () => {
  useTempTelemetryFile();
  vi.stubEnv("PI_UNTIL_TELEMETRY_FILE", "/dev/null/events.jsonl");
  expect(() => recordAction("list", "tool")).not.toThrow();
});
