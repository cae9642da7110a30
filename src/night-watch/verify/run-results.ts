// Pure functions that compare runs of the criteria.

import { isSuccessfulExit } from "../../process/exit-status.ts";
import type { RunSummary } from "../state/evidence.ts";
import type { ScriptRun } from "./context.ts";
import type { TestResult } from "./test-results/index.ts";

export function hasPassed({ result }: ScriptRun): boolean {
  return isSuccessfulExit(result.ending);
}

export function hasTestResults({ report }: ScriptRun): boolean {
  return report.tests.length > 0 || report.loadErrors.length > 0;
}

export function listTests(run: ScriptRun | undefined, ...statuses: TestResult["status"][]): TestResult[] {
  return run?.report.tests.filter(({ status }) => statuses.includes(status)) ?? [];
}

export function getTestNames(tests: TestResult[]): Set<string> {
  return new Set(tests.map(({ name }) => name));
}

/** Lists the tests that ran in `before`, and are absent or skipped in `after`. */
export function listMissingTests(before: ScriptRun | undefined, after: ScriptRun): TestResult[] {
  const executed = getTestNames(listTests(after, "passed", "failed"));
  return listTests(before, "passed", "failed").filter(({ name }) => !executed.has(name));
}

/** Lists the tests that pass in `after`, and that `before` did not report at all. */
export function listNewTests(before: ScriptRun | undefined, after: ScriptRun): TestResult[] {
  const known = getTestNames(before?.report.tests ?? []);
  return listTests(after, "passed").filter(({ name }) => !known.has(name));
}

export function summarizeRun(run: ScriptRun): RunSummary {
  const count = (status: TestResult["status"]): number => listTests(run, status).length;
  const failure = run.result.ending.kind === "timedOut" ? "timedOut" : "failed";
  return {
    outcome: hasPassed(run) ? "passed" : failure,
    tests: hasTestResults(run)
      ? { passed: count("passed"), failed: count("failed"), skipped: count("skipped") }
      : undefined,
    loadErrors: run.report.loadErrors.length,
  };
}
