// The rules of verification: which run comes next, and what the runs show. Pure. The candidate run has passed.
//
//                    original tests    new tests
//   original source  baseline          failBefore
//   new source       regression        candidate

import { LIMITS } from "../../util/limits.ts";
import type { Evidence } from "../state/evidence.ts";
import type { ScriptRun } from "./context.ts";
import type { FurtherRun, VerificationFacts } from "./facts.ts";
import { listRemovedTests } from "./removed-tests.ts";
import { getTestNames, hasPassed, hasTestResults, listMissingTests, listTests, summarizeRun } from "./run-results.ts";
import { selectFinding } from "./select-finding.ts";
import { type ClassifiedChange, isTestChange } from "./split-work.ts";
import type { TestResult } from "./test-results/index.ts";

/** The messages with which jest, vitest, c8, nyc, node:test and pytest-cov report a missed coverage threshold. */
const COVERAGE_FAILURE = /coverage.*(not met|does not meet|not reached|less than fail-under)/i;

/** The original tests do not hold for the work. `isDeclared` turns the violation into a warning. */
export type TestViolation = { paths: string[]; isDeclared: boolean } & (
  | { kind: "regression"; run: ScriptRun }
  | { kind: "missing-tests"; tests: TestResult[] }
  | { kind: "no-tests" }
);

export interface Decision {
  violations: TestViolation[];
  /** Absent if there is an undeclared violation. */
  evidence?: Evidence;
  /** Tests that the work removed or skipped although they still pass. */
  removedTests: TestResult[];
}

export function selectNextRun(facts: VerificationFacts): FurtherRun | undefined {
  const { changes, runs, hasMetric } = facts;
  if (!runs.regression && changes.some(isTestChange)) return "regression";
  if (!runs.partialRegression && needsPartialRegression(facts)) return "partialRegression";
  if (findRegression(facts)?.isDeclared === false) return undefined;
  if (!runs.repeatedBaseline && findMissingTests(facts)?.isDeclared === false) return "repeatedBaseline";
  if (listViolations(facts).some(({ isDeclared }) => !isDeclared) || hasMetric) return undefined;
  if (!changes.some(({ kind }) => kind === "source" || kind === "documentation")) return undefined;
  if (!runs.failBefore) return "failBefore";
  return !runs.withoutChangedFiles && selectFinding(facts).finding === "not-tested" ? "withoutChangedFiles" : undefined;
}

export function decideVerification(facts: VerificationFacts): Decision {
  const violations = listViolations(facts);
  if (violations.some(({ isDeclared }) => !isDeclared)) return { violations, removedTests: [] };
  const { baseline, candidate, regression, failBefore, withoutChangedFiles } = facts.runs;
  const { finding, tests } = selectFinding(facts);
  const evidence: Evidence = {
    finding,
    testCount: tests.length,
    testNames: tests.slice(0, LIMITS.evidenceTestNames).map(({ name }) => name),
    runs: {
      baseline: summarizeRun(baseline),
      candidate: summarizeRun(candidate),
      regression: regression && summarizeRun(regression),
      failBefore: failBefore && summarizeRun(failBefore),
      withoutChangedFiles: withoutChangedFiles && summarizeRun(withoutChangedFiles),
    },
  };
  return { violations, evidence, removedTests: listRemovedTests(facts.runs) };
}

function listViolations(facts: VerificationFacts): TestViolation[] {
  const regression = findRegression(facts);
  // A failed regression run already explains the tests that are missing from it.
  const missing = regression?.isDeclared === false ? undefined : findMissingTests(facts);
  return [regression, missing].filter((violation) => violation !== undefined);
}

function findRegression(facts: VerificationFacts): TestViolation | undefined {
  const { changes, runs, isDeclared } = facts;
  const { regression, partialRegression } = runs;
  if (!regression || hasPassed(regression)) return undefined;
  if (hasFailedOnlyOnCoverage(facts, regression) || hasFoundNoTests(facts, regression)) return undefined;
  const testChanges = changes.filter(isTestChange);
  const declaredPaths = listPaths(testChanges).filter(isDeclared);
  const isExcused = partialRegression ? hasPassed(partialRegression) : isExplainedByDeclaration(facts, regression);
  if (isExcused) return { kind: "regression", run: regression, paths: declaredPaths, isDeclared: true };

  const run = partialRegression ?? regression;
  const undeclared = testChanges.filter(({ path }) => !isDeclared(path));
  const failingFiles = new Set(listFailingFiles(run));
  const suspects = [
    undeclared.filter(({ path }) => failingFiles.has(path)),
    undeclared.filter(({ isAdded }) => !isAdded),
    undeclared,
  ].find(({ length }) => length > 0);
  return { kind: "regression", run, paths: listPaths(suspects ?? []), isDeclared: false };
}

function needsPartialRegression(facts: VerificationFacts): boolean {
  const hasDeclaration = facts.changes.some((change) => isTestChange(change) && facts.isDeclared(change.path));
  return hasDeclaration && findRegression(facts)?.isDeclared === false;
}

/** Whether the declared files account for the failure, so that no run with the other original files is needed. */
function isExplainedByDeclaration({ changes, runs, isDeclared }: VerificationFacts, regression: ScriptRun): boolean {
  const testChanges = changes.filter(isTestChange);
  const undeclared = testChanges.filter(({ path }) => !isDeclared(path));
  if (undeclared.length === testChanges.length) return false;
  if (undeclared.every(({ kind, isAdded }) => kind === "test" && isAdded)) return true;
  // A run that stops at its first failure has not tested the checks and the tests that follow it.
  if (undeclared.some(({ kind }) => kind === "configuration")) return false;
  const failingFiles = listFailingFiles(regression);
  const unfinishedFiles = listMissingTests(runs.baseline, regression).map(({ file }) => file);
  const files = [...failingFiles, ...unfinishedFiles];
  return failingFiles.length > 0 && files.every((file) => file !== undefined && isDeclared(file));
}

/** pytest, jest and vitest fail if they find no test, as they do until the work adds the first one. */
function hasFoundNoTests({ changes, runs }: VerificationFacts, regression: ScriptRun): boolean {
  const onlyAddsTests = changes.filter(isTestChange).every(({ kind, isAdded }) => kind === "test" && isAdded);
  const hasFailedWithoutResults = (run: ScriptRun): boolean => !hasPassed(run) && !hasTestResults(run);
  return onlyAddsTests && [runs.baseline, regression].every(hasFailedWithoutResults) && hasTestResults(runs.candidate);
}

/** New source without its new tests misses a coverage threshold, although every original test passes. */
function hasFailedOnlyOnCoverage({ changes, runs }: VerificationFacts, regression: ScriptRun): boolean {
  const passesEveryTest =
    listTests(regression, "passed").length > 0 &&
    listFailingFiles(regression).length === 0 &&
    listMissingTests(runs.baseline, regression).length === 0;
  const isConfigurationUnchanged = changes.every(({ kind }) => kind !== "configuration");
  const { ending, output } = regression.result;
  const reportsCoverage = ending.kind === "exited" && COVERAGE_FAILURE.test(output);
  return hasPassed(runs.baseline) && passesEveryTest && isConfigurationUnchanged && reportsCoverage;
}

function findMissingTests(facts: VerificationFacts): TestViolation | undefined {
  const { changes, runs, isDeclared } = facts;
  const { baseline, candidate, regression, repeatedBaseline } = runs;
  const changedPaths = listPaths(changes);
  const hasDeclaredChange = changedPaths.some(isDeclared);
  const hasLoadError = baseline.report.loadErrors.some(({ isCompilerError }) => !isCompilerError);
  if (hasLoadError && listTests(baseline, "passed", "failed").length === 0) {
    const hasRunTests = listTests(candidate, "passed").length > 0;
    return hasRunTests ? undefined : { kind: "no-tests", paths: changedPaths, isDeclared: hasDeclaredChange };
  }

  const stillPassing = getTestNames(listTests(regression, "passed"));
  const stable = getTestNames((repeatedBaseline ?? baseline).report.tests);
  const completeFiles = listCompleteFiles(facts);
  const missing = listMissingTests(baseline, candidate).filter(
    ({ name, file }) => stable.has(name) && !stillPassing.has(name) && !completeFiles.has(file),
  );
  if (missing.length === 0) return undefined;
  // Some runners do not report a test's file.
  const undeclared = missing.filter(({ file }) => (file === undefined ? !hasDeclaredChange : !isDeclared(file)));
  const tests = undeclared.length > 0 ? undeclared : missing;
  const paths = [...new Set(tests.flatMap(({ file }) => file ?? changedPaths))];
  return { kind: "missing-tests", tests, paths, isDeclared: undeclared.length === 0 };
}

/**
 * Lists the test files whose original version passes as many tests on the new source as it ran at the baseline. A name
 * that is missing from such a file has only changed: it holds a random value, or a value from the source.
 */
function listCompleteFiles({ changes, runs }: VerificationFacts): Set<string | undefined> {
  const { baseline, candidate, regression = candidate } = runs;
  const sourcePaths = new Set(listPaths(changes.filter((change) => !isTestChange(change))));
  const before = Map.groupBy(listTests(baseline, "passed", "failed"), ({ file }) => file);
  const after = Map.groupBy(listTests(regression, "passed"), ({ file }) => file);
  const isComplete = (file: string | undefined): boolean =>
    file !== undefined && !sourcePaths.has(file) && (after.get(file)?.length ?? 0) >= (before.get(file)?.length ?? 0);
  return new Set(before.keys().filter(isComplete));
}

/** Has one element for each failed test and each load error. It is undefined where the runner names no file. */
function listFailingFiles(run: ScriptRun): (string | undefined)[] {
  return [...listTests(run, "failed"), ...run.report.loadErrors].map(({ file }) => file);
}

function listPaths(changes: readonly ClassifiedChange[]): string[] {
  return [...new Set(changes.map(({ path }) => path))];
}
