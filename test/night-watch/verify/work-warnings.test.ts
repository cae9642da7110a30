import { expect, test } from "vitest";
import { listWorkWarnings, NO_TEST_FILES_WARNING } from "../../../src/night-watch/verify/work-warnings.ts";

const SOURCE = { path: "a.js", kind: "source" };
const ADDED_SOURCE = { ...SOURCE, isAdded: true };
const TEST = { path: "a.test.js", kind: "test" };
const DELETED_TEST = { ...TEST, isDeleted: true };
const EXIT_CODES = { candidate: {} };
const FAILED_AT_START = { baseline: { outcome: "failed" } };
const CONDITIONAL_EXIT = { earlyExits: ["a.js"] };
const TOP_LEVEL_EXIT = { earlyExits: ["a.js"], topLevelExits: ["a.js"] };
const EXIT_WARNING = "The work adds a successful exit, which could end the criteria before their checks run: a.js.";
const SUPPRESSION_WARNING = "The criteria failed at the start, and the work silences a linter or type checker in:";
const NO_SOURCE_WARNING = "The work changes no source file, so no test depends on it.";

function createFacts({ finding = "tests-fail-before", runs, scan, ...facts }) {
  return {
    changes: [SOURCE],
    scan: { suppressions: [], earlyExits: [], topLevelExits: [], ...scan },
    violations: [],
    evidence: { finding, runs: { baseline: { outcome: "passed" }, candidate: { tests: { passed: 1 } }, ...runs } },
    removedTests: [],
    hasTestFiles: true,
    lfsPaths: [],
    ...facts,
  };
}

// biome-ignore format: one row per case
test.each([
  ["a test that fails before", { changes: [SOURCE, TEST] }],
  ["a load error before", { finding: "load-error-before" }],
  ["exit codes only", { finding: "criteria-fail-before", runs: EXIT_CODES }],
  ["inline tests and no test file", { finding: "inline-tests", hasTestFiles: false }],
  ["a metric and no test file", { finding: "metric", runs: EXIT_CODES, hasTestFiles: false }],
  ["a suppression if the baseline passed", { scan: { suppressions: ["a.js"] } }],
  ["an exit if every test is reported", { scan: TOP_LEVEL_EXIT }],
  ["a conditional exit in a new file", { changes: [ADDED_SOURCE], scan: CONDITIONAL_EXIT, runs: EXIT_CODES }],
  ["a renamed test file", { changes: [DELETED_TEST, { path: "b.test.js", kind: "test", isAdded: true }], runs: EXIT_CODES }],
  ["an undeclared violation", { violations: [{ fact: "A fact.", isDeclared: false }], evidence: undefined }],
])("no warning for %s", (_title, facts) => {
  expect(listWorkWarnings(createFacts(facts))).toEqual([]);
});

// biome-ignore format: one row per case
test.each([
  ["source with no test", { finding: "exercised" }, "No test fails without this change. It adds no test."],
  ["a test that passes before", { finding: "exercised", changes: [SOURCE, TEST] }, "No test fails without this change. Its new or changed tests also pass without it."],
  ["source that no test loads", { finding: "not-tested" }, "The criteria do not test this work: they pass even with the changed source files removed."],
  ["skipped new tests", { finding: "new-tests-skipped" }, "the tests that it adds are skipped."],
  ["an empty diff", { finding: "no-source-change", changes: [] }, `${NO_SOURCE_WARNING} Its diff is empty.`],
  ["no source change", { finding: "no-source-change", changes: [TEST, { path: "a.md", kind: "documentation" }] }, `${NO_SOURCE_WARNING} It changes only tests and documentation.`],
  ["an outside cause", { finding: "outside-cause" }, "now pass without this change, so the cause is outside the work."],
  ["--no-proof", { finding: "not-verified" }, "The work is not verified on a copy"],
  ["a declared violation", { violations: [{ fact: "A fact.", isDeclared: true }] }, "The worker declared an exception. A fact."],
  ["no test file", { runs: EXIT_CODES, hasTestFiles: false }, NO_TEST_FILES_WARNING],
  ["a removed test", { removedTests: [{ name: "adds" }] }, 'The work removes or skips 1 passing test: "adds".'],
  ["a deleted test file", { changes: [DELETED_TEST], runs: EXIT_CODES }, "The work deletes test files: a.test.js."],
  ["a suppression comment", { scan: { suppressions: ["a.js"] }, runs: FAILED_AT_START }, `${SUPPRESSION_WARNING} a.js.`],
  ["a suppression file", { changes: [{ path: "eslint-suppressions.json", kind: "configuration" }], runs: FAILED_AT_START }, `${SUPPRESSION_WARNING} eslint-suppressions.json.`],
  ["an exit in an existing file", { scan: CONDITIONAL_EXIT, runs: EXIT_CODES }, EXIT_WARNING],
  ["a top-level exit in a new file", { changes: [ADDED_SOURCE], scan: TOP_LEVEL_EXIT, runs: EXIT_CODES }, EXIT_WARNING],
  ["a top-level exit after a load error", { scan: TOP_LEVEL_EXIT, runs: { failBefore: { loadErrors: 1 } } }, EXIT_WARNING],
  ["an LFS file", { lfsPaths: ["a.bin"] }, "the diff and the review show only a pointer: a.bin."],
])("one warning for %s", (_title, facts, expected) => {
  expect(listWorkWarnings(createFacts(facts))).toEqual([expect.stringContaining(expected)]);
});
