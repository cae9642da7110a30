// The warnings about work that has passed its checks. Each names something to act on before merging. Pure.

import { formatCount, formatPathList } from "../../text/format.ts";
import type { Evidence } from "../state/evidence.ts";
import type { FileKind } from "./file-kinds.ts";
import type { WorkScan } from "./scan-work.ts";
import { type ClassifiedChange, isTestChange } from "./split-work.ts";
import type { TestResult } from "./test-results/index.ts";
import { formatTestNames, type Violation } from "./violations.ts";

const MAX_LISTED_PATHS = 8;
/** Such a file silences findings without a comment in the source. */
const SUPPRESSION_FILE = /(^|[/._-])(suppressions?|baseline)\.\w+$/;

export const NO_TEST_FILES_WARNING =
  "No file counts as a test, so weakened tests cannot be detected. Name them with testFiles in the config.";

const NOUN_BY_FILE_KIND: Record<FileKind, string> = {
  test: "tests",
  configuration: "check configuration",
  dependency: "dependencies",
  documentation: "documentation",
  source: "source",
};

export interface WorkFacts {
  changes: readonly ClassifiedChange[];
  scan: WorkScan;
  violations: Violation[];
  evidence?: Evidence;
  removedTests: TestResult[];
  hasTestFiles: boolean;
  /** The changed files that Git LFS stores. */
  lfsPaths: string[];
}

export function listSuppressions({ changes, scan }: Pick<WorkFacts, "changes" | "scan">): string[] {
  const files = changes.filter(({ path, kind }) => kind === "configuration" && SUPPRESSION_FILE.test(path));
  return [...new Set([...scan.suppressions, ...files.map(({ path }) => path)])];
}

export function listWorkWarnings(facts: WorkFacts): string[] {
  const { violations, evidence, removedTests, hasTestFiles, lfsPaths } = facts;
  const formatPaths = (paths: string[]): string => formatPathList(paths, MAX_LISTED_PATHS);
  const hasFailedAtStart = evidence?.runs.baseline !== undefined && evidence.runs.baseline.outcome !== "passed";
  const suppressions = hasFailedAtStart ? listSuppressions(facts) : [];
  const earlyExits = listEarlyExits(facts);
  const deletedTestFiles = listDeletedTestFiles(facts);
  const needsTestFiles = evidence?.finding !== "metric" && evidence?.finding !== "not-verified";
  const warnings = [
    ...violations.filter(({ isDeclared }) => isDeclared).map(({ fact }) => `The worker declared an exception. ${fact}`),
    describeMissingEvidence(facts),
    needsTestFiles && restsOnExitCodes(evidence) && !hasTestFiles && NO_TEST_FILES_WARNING,
    removedTests.length > 0 &&
      `The work removes or skips ${formatCount(removedTests.length, "passing test")}: ${formatTestNames(removedTests)}.`,
    deletedTestFiles.length > 0 && `The work deletes test files: ${formatPaths(deletedTestFiles)}.`,
    suppressions.length > 0 &&
      `The criteria failed at the start, and the work silences a linter or type checker in: ${formatPaths(suppressions)}.`,
    earlyExits.length > 0 &&
      `The work adds a successful exit, which could end the criteria before their checks run: ${formatPaths(earlyExits)}.`,
    lfsPaths.length > 0 &&
      `Git LFS stores these changed files, so the diff and the review show only a pointer: ${formatPaths(lfsPaths)}.`,
  ];
  return warnings.filter((warning) => typeof warning === "string");
}

/** Returns undefined if the runs show that the criteria depend on the work. */
function describeMissingEvidence({ evidence, changes }: WorkFacts): string | undefined {
  switch (evidence?.finding) {
    case "exercised": {
      const cause = changes.some(isTestChange) ? "Its new or changed tests also pass without it." : "It adds no test.";
      return `No test fails without this change. ${cause} The tests do load the changed files, which is enough only for a refactoring.`;
    }
    case "not-tested":
      return "The criteria do not test this work: they pass even with the changed source files removed. They may skip those files, or reach another copy through a link or a running server.";
    case "new-tests-skipped":
      return "No test shows that this change works, because the tests that it adds are skipped.";
    case "no-source-change": {
      const nouns = new Set(changes.map(({ kind }) => NOUN_BY_FILE_KIND[kind]));
      const content = nouns.size > 0 ? `It changes only ${[...nouns].join(" and ")}.` : "Its diff is empty.";
      return `The work changes no source file, so no test depends on it. ${content}`;
    }
    case "outside-cause":
      return "The criteria failed at the start and now pass without this change, so the cause is outside the work.";
    case "not-verified":
      return "The work is not verified on a copy: the criteria ran only in the workspace.";
    default:
      return undefined;
  }
}

function restsOnExitCodes(evidence: Evidence | undefined): boolean {
  return evidence !== undefined && evidence.runs.candidate.tests === undefined;
}

/** With per-test results, an early exit shows as missing tests, unless those tests could not load before. */
function listEarlyExits({ changes, scan, evidence }: WorkFacts): string[] {
  const mayHideTests = restsOnExitCodes(evidence) || (evidence?.runs.failBefore?.loadErrors ?? 0) > 0;
  if (!mayHideTests) return [];
  // A new file with a conditional exit is usually a command-line program.
  const isSuspicious = ({ path, kind, isAdded }: ClassifiedChange): boolean =>
    (kind === "source" && scan.topLevelExits.includes(path)) ||
    (restsOnExitCodes(evidence) && !isAdded && scan.earlyExits.includes(path));
  return changes.filter(isSuspicious).map(({ path }) => path);
}

/** Without per-test results, only the files show that tests are gone. An added file may be a deleted one, renamed. */
function listDeletedTestFiles({ changes, violations, evidence }: WorkFacts): string[] {
  if (!restsOnExitCodes(evidence) || violations.some(({ isDeclared }) => isDeclared)) return [];
  const testFiles = changes.filter(({ kind }) => kind === "test");
  const deleted = testFiles.filter(({ isDeleted }) => isDeleted).map(({ path }) => path);
  return deleted.length > testFiles.filter(({ isAdded }) => isAdded).length ? deleted : [];
}
