import { expect, test } from "vitest";
import { createEndWake, createMatchWake } from "../../src/jobs/wakes.ts";

const JOB = { sessionDirectory: "/nonexistent", id: "j1", mark: "abc", name: "tsc", command: "tsc", maxLogBytes: 1024 };

test.each([
  ["match", (job, output) => createMatchWake({ ...job, match: { serial: 1, line: "error TS1" } }, output)],
  ["end", (job, output) => createEndWake({ ...job, end: { at: Date.now(), ending: { kind: "timedOut" } } }, output)],
])("the dedupe key of the %s wake depends on neither the job's age nor the omission notices", (_, createWake) => {
  const keys = [
    [59_000, "[… 1 line left out …]"],
    [61_000, "[… 2 lines left out …]"],
    [7_200_000, "[… 9 KB left out …]"],
  ].map(([ageMs, text]: [number, string]) => createWake({ ...JOB, startedAt: Date.now() - ageMs }, { text }).gist);
  expect(new Set(keys).size).toBe(1);
});
