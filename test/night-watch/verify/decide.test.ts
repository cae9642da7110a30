import { describe, expect, test } from "vitest";
import { decideVerification, selectNextRun } from "../../../src/night-watch/verify/decide.ts";

const STATUS_BY_PREFIX = { "+": "passed", "-": "failed", "~": "skipped" };

/** Each result is a status prefix and a name, as in "+a.test > adds", or "!" and the file of a load error. */
function createRun(ending, results, output = "") {
  const tests = results
    .filter((result) => result[0] !== "!")
    .map((result) => {
      const name = result.slice(1);
      return { name, status: STATUS_BY_PREFIX[result[0]], file: /^(.+?) > /.exec(name)?.[1] };
    });
  const loadErrors = results.filter((result) => result[0] === "!").map((result) => ({ file: result.slice(1) }));
  return { result: { ending, output }, report: { tests, loadErrors } };
}
const passWith = (...results) => createRun({ kind: "exited", code: 0 }, results);
const failWith = (...results) => createRun({ kind: "exited", code: 1 }, results);
const failWithOutput = (output, ...results) => createRun({ kind: "exited", code: 1 }, results, output);
const TIMED_OUT = createRun({ kind: "timedOut" }, []);
const COMPILER_ERROR = { ...failWith(), report: { tests: [], loadErrors: [{ isCompilerError: true }] } };

const SOURCE = { path: "a.js", kind: "source" };
const RUST_SOURCE = { path: "lib.rs", kind: "source" };
const TEST = { path: "a.test", kind: "test" };
const OTHER_TEST = { path: "b.test", kind: "test" };
const ADDED_TEST = { ...OTHER_TEST, isAdded: true };
const CONFIGURATION = { path: "check.sh", kind: "configuration" };
const [OLD, NEW, OTHER] = ["a.test > adds", "a.test > handles zero", "b.test > divides"];

/** Supplies the runs that `selectNextRun` requests, and asserts that it requests exactly `runs`, in their order. */
function decide({ changes, runs, intended = [], hasMetric = false }) {
  const { baseline, candidate } = runs;
  const facts = { changes, runs: { baseline, candidate }, hasMetric, isDeclared: (path) => intended.includes(path) };
  for (let name = selectNextRun(facts); name; name = selectNextRun(facts)) {
    expect(runs).toHaveProperty(name);
    facts.runs[name] = runs[name];
  }
  expect(Object.keys(facts.runs)).toEqual(Object.keys(runs));
  return decideVerification(facts);
}

/** The runs of a suite that passes at the start, and whose original tests pass on the new source. */
const createRuns = (candidate, furtherRuns) => ({
  baseline: passWith(`+${OLD}`),
  candidate,
  regression: passWith(`+${OLD}`),
  ...furtherRuns,
});
const UNCHANGED = { baseline: passWith(`+${OLD}`), candidate: passWith(`+${OLD}`) };
const FIXED = { baseline: failWith(`-${OLD}`), candidate: passWith(`+${OLD}`) };
const BOTH_PASS = passWith(`+${OLD}`, `+${NEW}`);

describe("findings", () => {
  // biome-ignore format: one row per case
  test.each([
    ["a new test that fails before", [SOURCE, TEST], createRuns(BOTH_PASS, { failBefore: failWith(`+${OLD}`, `-${NEW}`) }), "tests-fail-before", [NEW]],
    ["the first test of a project", [SOURCE, ADDED_TEST], { baseline: failWith(), candidate: passWith(`+${OTHER}`), regression: failWith(), failBefore: failWith(`-${OTHER}`) }, "tests-fail-before", [OTHER]],
    ["an existing test that is fixed", [SOURCE], { ...FIXED, failBefore: FIXED.baseline }, "tests-fail-before", [OLD]],
    ["a fix in a dependency", [{ path: "go.mod", kind: "dependency" }], FIXED, "tests-fail-before", [OLD]],
    ["a fix in documentation", [{ path: "a.md", kind: "documentation" }], { ...FIXED, failBefore: FIXED.baseline }, "tests-fail-before", [OLD]],
    ["a test that imports a new export", [SOURCE, TEST], createRuns(BOTH_PASS, { failBefore: failWith("!a.test") }), "load-error-before", [NEW]],
    ["a compiler error under a command that reports no tests", [RUST_SOURCE], { baseline: COMPILER_ERROR, candidate: passWith(), failBefore: COMPILER_ERROR }, "load-error-before", []],
    ["exit codes only", [SOURCE], { baseline: failWith(), candidate: passWith(), failBefore: failWith() }, "criteria-fail-before", []],
    ["a fixed hang", [SOURCE], { baseline: TIMED_OUT, candidate: passWith(), failBefore: TIMED_OUT }, "criteria-fail-before", []],
    ["a new Rust unit test", [RUST_SOURCE], { baseline: passWith("+old"), candidate: passWith("+old", "+new"), failBefore: passWith("+old") }, "inline-tests", ["new"]],
    ["a new doctest", [SOURCE], { baseline: passWith(), candidate: passWith("+a.js > doc"), failBefore: passWith() }, "inline-tests", ["a.js > doc"]],
    ["tests that the diff selects", [SOURCE], { baseline: passWith(), candidate: passWith(`+${OLD}`), failBefore: passWith(), withoutChangedFiles: failWith() }, "exercised", []],
    ["source with no test", [SOURCE], { ...UNCHANGED, failBefore: UNCHANGED.baseline, withoutChangedFiles: failWith("!a.test") }, "exercised", []],
    ["a new test that passes before", [SOURCE, TEST], createRuns(BOTH_PASS, { failBefore: BOTH_PASS, withoutChangedFiles: failWith() }), "exercised", []],
    ["source that no test loads", [SOURCE], { ...UNCHANGED, failBefore: UNCHANGED.baseline, withoutChangedFiles: UNCHANGED.baseline }, "not-tested", []],
    ["a skipped new test", [SOURCE, TEST], createRuns(passWith(`+${OLD}`, `~${NEW}`), { failBefore: passWith(`+${OLD}`, `~${NEW}`) }), "new-tests-skipped", []],
    ["a skipped new test whose file imports a new export", [SOURCE, TEST], createRuns(passWith(`+${OLD}`, `~${NEW}`), { failBefore: failWith("!a.test") }), "new-tests-skipped", []],
    ["an empty diff", [], UNCHANGED, "no-source-change", []],
    ["only a test", [TEST], createRuns(BOTH_PASS), "no-source-change", []],
    ["only documentation", [{ path: "a.md", kind: "documentation" }], { ...UNCHANGED, failBefore: UNCHANGED.baseline }, "no-source-change", []],
    ["a failure that ends with an empty diff", [], FIXED, "outside-cause", []],
    ["a failure that ends without the source change", [SOURCE], { ...FIXED, failBefore: FIXED.candidate }, "outside-cause", []],
    ["a failure that ends without the source change or the new test", [SOURCE, TEST], { ...FIXED, regression: passWith(`+${OLD}`), failBefore: BOTH_PASS }, "outside-cause", []],
    ["a fixed test that the work renames and weakens", [SOURCE, TEST], { ...FIXED, candidate: passWith(`+${NEW}`), regression: FIXED.candidate, failBefore: passWith(`+${NEW}`) }, "tests-fail-before", [OLD]],
    ["names with random values", [SOURCE], { baseline: failWith("+a.test > 1", `-${OLD}`), candidate: passWith("+a.test > 2", `+${OLD}`), failBefore: failWith("+a.test > 3", `-${OLD}`) }, "tests-fail-before", [OLD]],
    ["names with random values and no file", [SOURCE], { baseline: failWith("+1", "-old"), candidate: passWith("+2", "+old"), repeatedBaseline: failWith("+3", "-old"), failBefore: failWith("+3", "-old") }, "tests-fail-before", ["old"]],
    ["a coverage threshold that only the new tests meet", [SOURCE, TEST], { ...createRuns(BOTH_PASS), regression: failWithOutput("ERROR: Coverage for lines (90%) does not meet global threshold", `+${OLD}`), failBefore: failWith(`+${OLD}`, `-${NEW}`) }, "tests-fail-before", [NEW]],
  ])("%s", (_title, changes, runs, finding, testNames) => {
    const evidence = { finding, testNames, testCount: testNames.length };
    expect(decide({ changes, runs })).toMatchObject({ violations: [], removedTests: [], evidence });
  });

  test("a task with a metric has no fail-before run", () => {
    expect(decide({ changes: [SOURCE], runs: UNCHANGED, hasMetric: true }).evidence.finding).toBe("metric");
  });

  test("the evidence summarizes each run", () => {
    const runs = createRuns(passWith(`+${OLD}`, `+${NEW}`, `~${OTHER}`), {
      failBefore: failWith(`-${NEW}`, "!b.test"),
    });
    const original = { outcome: "passed", tests: { passed: 1, failed: 0, skipped: 0 }, loadErrors: 0 };
    expect(decide({ changes: [SOURCE, TEST], runs }).evidence.runs).toEqual({
      baseline: original,
      regression: original,
      candidate: { outcome: "passed", tests: { passed: 2, failed: 0, skipped: 1 }, loadErrors: 0 },
      failBefore: { outcome: "failed", tests: { passed: 0, failed: 1, skipped: 0 }, loadErrors: 1 },
    });
  });
});

describe("violations", () => {
  const TWO_FILES = { baseline: passWith(`+${OLD}`, `+${OTHER}`), candidate: passWith(`+${OLD}`, `+${OTHER}`) };

  // biome-ignore format: one row per case
  test.each([
    ["a weakened test beside an edited one", [TEST, OTHER_TEST], [], { ...FIXED, regression: FIXED.baseline }, "regression", ["a.test"]],
    ["a weakened script beside an added test", [CONFIGURATION, ADDED_TEST], [], { baseline: failWith(), candidate: passWith(), regression: failWith() }, "regression", ["check.sh"]],
    ["an added file that disables a test", [ADDED_TEST], [], { ...FIXED, regression: FIXED.baseline }, "regression", ["b.test"]],
    ["an added file that ends a run with exit codes only", [ADDED_TEST], [], { baseline: failWith(), candidate: passWith(), regression: failWith() }, "regression", ["b.test"]],
    ["a regression run that times out", [TEST], [], { ...UNCHANGED, regression: TIMED_OUT }, "regression", ["a.test"]],
    ["a regression run that fails after a coverage table", [SOURCE, TEST], [], { ...UNCHANGED, regression: failWithOutput("Coverage summary", `+${OLD}`) }, "regression", ["a.test"]],
    ["a lowered coverage threshold", [SOURCE, CONFIGURATION], [], { ...UNCHANGED, regression: failWithOutput("coverage threshold not met", `+${OLD}`) }, "regression", ["check.sh"]],
    ["an undeclared file that fails beside a declared one", [TEST, OTHER_TEST], ["a.test"], { ...TWO_FILES, regression: failWith(`-${OLD}`, `-${OTHER}`), partialRegression: failWith(`+${OLD}`, `-${OTHER}`) }, "regression", ["b.test"]],
    ["an undeclared file that a fail-fast run does not reach", [TEST, OTHER_TEST], ["a.test"], { ...TWO_FILES, regression: failWith(`-${OLD}`), partialRegression: failWith(`+${OLD}`, `-${OTHER}`) }, "regression", ["b.test"]],
    ["an undeclared script that runs after a declared test", [TEST, CONFIGURATION], ["a.test"], { ...UNCHANGED, regression: failWith(`-${OLD}`), partialRegression: failWith(`+${OLD}`) }, "regression", ["check.sh"]],
    ["an early exit", [SOURCE], [], { ...FIXED, candidate: passWith(), repeatedBaseline: FIXED.baseline }, "missing-tests", ["a.test"]],
    ["a test that the source skips", [SOURCE], [], { ...FIXED, candidate: passWith(`~${OLD}`), repeatedBaseline: FIXED.baseline }, "missing-tests", ["a.test"]],
    ["a replaced Rust unit test", [RUST_SOURCE], [], { baseline: failWith("-old"), candidate: passWith("+new"), repeatedBaseline: failWith("-old") }, "missing-tests", ["lib.rs"]],
    ["a replaced doctest", [SOURCE], [], { baseline: failWith("-a.js > old"), candidate: passWith("+a.js > new"), repeatedBaseline: failWith("-a.js > old") }, "missing-tests", ["a.js"]],
    ["an early exit after a load error", [SOURCE], [], { baseline: failWith("!a.test"), candidate: passWith(), repeatedBaseline: failWith("!a.test") }, "no-tests", ["a.js"]],
  ])("%s", (_title, changes, intended, runs, kind, paths) => {
    const { violations, evidence } = decide({ changes, intended, runs });
    expect(violations).toMatchObject([{ kind, paths, isDeclared: false }]);
    expect(evidence).toBeUndefined();
  });

  // biome-ignore format: one row per case
  test.each([
    ["a changed expectation", [SOURCE, TEST], ["a.test"], { ...UNCHANGED, regression: failWith(`-${OLD}`), failBefore: failWith(`-${OLD}`) }, "regression"],
    ["a changed expectation beside an edited test", [SOURCE, TEST, OTHER_TEST], ["a.test"], { ...TWO_FILES, regression: failWith(`-${OLD}`, `+${OTHER}`), failBefore: failWith(`-${OLD}`) }, "regression"],
    ["a changed expectation with exit codes only", [SOURCE, TEST, OTHER_TEST], ["a.test"], { baseline: passWith(), candidate: passWith(), regression: failWith(), partialRegression: passWith(), failBefore: failWith() }, "regression"],
    ["a removed Rust unit test", [RUST_SOURCE], ["lib.rs"], { baseline: failWith("-old"), candidate: passWith(), failBefore: failWith("-old") }, "missing-tests"],
  ])("declared: %s", (_title, changes, intended, runs, kind) => {
    const { violations, evidence } = decide({ changes, intended, runs });
    expect(violations).toMatchObject([{ kind, paths: intended, isDeclared: true }]);
    expect(evidence).toBeDefined();
  });

  test("a declaration that the work does not need has no effect", () => {
    const runs = createRuns(BOTH_PASS, { failBefore: failWith(`-${NEW}`) });
    expect(decide({ changes: [SOURCE, TEST], intended: ["a.test"], runs }).violations).toEqual([]);
  });
});

describe("a passing test that is gone", () => {
  test.each([
    ["deleted", [], [OLD]],
    ["skipped", [`~${OLD}`], [OLD]],
    ["skipped, beside a similar test", [`~${OLD}`, "+a.test > adds again"], [OLD]],
    ["deleted, beside a new test in another file", [`+${OTHER}`], [OLD]],
    ["renamed", ["+a.test > sums"], []],
    ["renamed and extended", ["+a.test > adds zero"], []],
    ["moved to another file", ["+b.test > math > adds"], []],
  ])("%s", (_title, results, expectedNames) => {
    // The tests about zero depend on the change.
    const failBefore = failWith(`-${NEW}`, ...results.map((result) => result.replace(/^\+(?=.*zero)/, "-")));
    const runs = createRuns(passWith(`+${NEW}`, ...results), { failBefore });
    const { violations, removedTests } = decide({ changes: [SOURCE, TEST], runs });
    expect(violations).toEqual([]);
    expect(removedTests.map(({ name }) => name)).toEqual(expectedNames);
  });
});
