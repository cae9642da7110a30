// Decides what the runs show about work that has no undeclared violation. Pure.

import type { Finding } from "../state/evidence.ts";
import type { ScriptRun } from "./context.ts";
import type { VerificationFacts } from "./facts.ts";
import type { FileKind } from "./file-kinds.ts";
import { getTestNames, hasPassed, listNewTests, listTests } from "./run-results.ts";
import type { TestResult } from "./test-results/index.ts";

/** `tests` are the tests that support `finding`. */
interface SupportedFinding {
  finding: Finding;
  tests: TestResult[];
}

export function selectFinding(facts: VerificationFacts): SupportedFinding {
  const { changes, runs, hasMetric } = facts;
  const { baseline, regression, failBefore, withoutChangedFiles } = runs;
  if (hasMetric) return { finding: "metric", tests: [] };
  const hasChanged = (kind: FileKind): boolean => changes.some((change) => change.kind === kind);
  if (failBefore && !hasPassed(failBefore)) return compareWithFailure(runs, failBefore);
  if (!hasPassed(baseline)) {
    // Every run after the baseline has the work's dependencies, so only the baseline can show that they were the fix.
    if (hasChanged("dependency")) return compareWithFailure(runs, baseline);
    // The changed test files no longer run the tests that failed, so only the regression run shows that they are fixed.
    if (regression && hasPassed(regression) && omitsFailedTests(baseline, runs.candidate)) {
      return compareWithFailure({ ...runs, candidate: regression }, baseline);
    }
    // The test changes are the cause if the original tests still fail, or if the regression run had to keep them.
    const isFixedByTests = regression !== undefined && (!hasPassed(regression) || regression === runs.candidate);
    if (!isFixedByTests) return { finding: "outside-cause", tests: [] };
  }
  if (!failBefore || !hasChanged("source")) return { finding: "no-source-change", tests: [] };

  const inlineTests = listNewInlineTests(facts, failBefore);
  if (inlineTests.length > 0) return { finding: "inline-tests", tests: inlineTests };
  if (addsOnlySkippedTests(runs)) return { finding: "new-tests-skipped", tests: [] };
  const isExercised = withoutChangedFiles && !hasPassed(withoutChangedFiles);
  return { finding: isExercised ? "exercised" : "not-tested", tests: [] };
}

function compareWithFailure(runs: VerificationFacts["runs"], before: ScriptRun): SupportedFinding {
  const { baseline, candidate } = runs;
  const failedBefore = getTestNames(listTests(before, "failed"));
  const fixed = listTests(candidate, "passed").filter(({ name }) => failedBefore.has(name));
  if (fixed.length > 0) return { finding: "tests-fail-before", tests: fixed };
  // A test file fails to load without a new export even if its new tests are all skipped.
  if (hasPassed(baseline) && addsOnlySkippedTests(runs)) return { finding: "new-tests-skipped", tests: [] };
  const finding = before.report.loadErrors.length > 0 ? "load-error-before" : "criteria-fail-before";
  return { finding, tests: listNewTests(baseline, candidate) };
}

function omitsFailedTests(baseline: ScriptRun, candidate: ScriptRun): boolean {
  const passedNames = getTestNames(listTests(candidate, "passed"));
  return listTests(baseline, "failed").some(({ name }) => !passedNames.has(name));
}

function addsOnlySkippedTests({ baseline, candidate }: VerificationFacts["runs"]): boolean {
  const known = getTestNames(baseline.report.tests);
  const newTests = candidate.report.tests.filter(({ name }) => !known.has(name));
  return newTests.length > 0 && newTests.every(({ status }) => status === "skipped");
}

/** A runner that selects tests by the diff, such as `vitest --changed`, also reports more tests, but in test files. */
function listNewInlineTests({ changes, runs }: VerificationFacts, failBefore: ScriptRun): TestResult[] {
  // Names with random values are new in every run, but their number is the same.
  if (listTests(runs.candidate, "passed").length <= listTests(failBefore, "passed").length) return [];
  const sourcePaths = new Set(changes.filter(({ kind }) => kind === "source").map(({ path }) => path));
  // cargo does not report the file of a unit test.
  const hasRustSource = sourcePaths.values().some((path) => path.endsWith(".rs"));
  return listNewTests(failBefore, runs.candidate).filter(({ file }) => (file ? sourcePaths.has(file) : hasRustSource));
}
