import { expect, test } from "vitest";
import { formatEvidence } from "../../../src/night-watch/verify/format-evidence.ts";

const EXIT_CODES = "criteria pass. This rests on exit codes, because they gave no per-test results.";

// biome-ignore format: one row per case
test.each([
  ["tests-fail-before", 3, 415, "3 tests fail without the change and pass with it; 412 still pass."],
  ["tests-fail-before", 1, 2, "1 test fails without the change and passes with it; 1 still passes."],
  ["tests-fail-before", 2, 2, "2 tests fail without the change and pass with it."],
  ["load-error-before", 2, 1502, "The tests do not build or load without the change. With it, 2 new tests pass; 1,500 still pass."],
  ["load-error-before", 0, 5, "The tests do not build or load without the change. With it, 5 tests pass."],
  ["criteria-fail-before", 0, undefined, `The criteria fail without the change. With it, the ${EXIT_CODES}`],
  ["inline-tests", 1, 9, "1 new test passes inside the changed source; 8 still pass."],
  ["exercised", 0, 1, "1 test passes."],
  ["exercised", 0, 1430, "1,430 tests pass."],
  ["not-tested", 0, undefined, `The ${EXIT_CODES}`],
])("%s with %i of %s tests", (finding, testCount, passed, expected) => {
  const runs = { candidate: { tests: passed && { passed } } };
  expect(formatEvidence({ finding, testCount, runs })).toBe(expected);
});

test("a fail-before run that times out is not called a failure", () => {
  const runs = { candidate: { tests: { passed: 2 } }, failBefore: { outcome: "timedOut" } };
  expect(formatEvidence({ finding: "criteria-fail-before", testCount: 0, runs })).toBe(
    "The criteria time out without the change. With it, 2 tests pass.",
  );
});
