// What the runs of the criteria showed about a piece of work, as a round stores it.

import * as v from "valibot";

const RunSummary = v.object({
  outcome: v.picklist(["passed", "failed", "timedOut"]),
  /** Absent if the criteria gave no per-test results. */
  tests: v.optional(v.object({ passed: v.number(), failed: v.number(), skipped: v.number() })),
  /** The number of files that failed to build, import or load. */
  loadErrors: v.number(),
});
export type RunSummary = v.InferOutput<typeof RunSummary>;

const Finding = v.picklist([
  // Without the source change, named tests fail; or tests do not build or load; or the criteria fail in another way.
  "tests-fail-before",
  "load-error-before",
  "criteria-fail-before",
  // New tests inside source files pass. They cannot run on the original source.
  "inline-tests",
  // Nothing fails without the change, but the criteria fail without the changed files, as in a refactoring.
  "exercised",
  // The criteria pass even without the changed files.
  "not-tested",
  "new-tests-skipped",
  "no-source-change",
  // The criteria failed at the start, and now pass without the change.
  "outside-cause",
  // The task's metric is the evidence.
  "metric",
  // Only the candidate ran, because of --no-proof or --in-place.
  "not-verified",
]);
export type Finding = v.InferOutput<typeof Finding>;

export const Evidence = v.object({
  finding: Finding,
  /** The number of tests that support `finding`, and the first of their names. */
  testCount: v.number(),
  testNames: v.array(v.string()),
  runs: v.object({
    baseline: v.optional(RunSummary),
    candidate: RunSummary,
    regression: v.optional(RunSummary),
    failBefore: v.optional(RunSummary),
    withoutChangedFiles: v.optional(RunSummary),
  }),
});
export type Evidence = v.InferOutput<typeof Evidence>;
