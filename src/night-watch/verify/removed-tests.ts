// Finds the tests that the work removed or skipped although they still pass. They cause a warning only. Pure.

import type { VerificationFacts } from "./facts.ts";
import { getTestNames, listMissingTests, listNewTests, listTests } from "./run-results.ts";
import type { TestResult } from "./test-results/index.ts";

/** A test that was only moved or renamed is not listed. Each new test can account for one missing test. */
export function listRemovedTests(runs: VerificationFacts["runs"]): TestResult[] {
  const { baseline, candidate, regression, failBefore } = runs;
  const stillPassing = getTestNames(listTests(regression, "passed"));
  const skipped = getTestNames(listTests(candidate, "skipped"));
  const passingBefore = getTestNames(listTests(failBefore ?? candidate, "passed"));
  const isMoved = (test: TestResult, newTest: TestResult): boolean => getTitle(test) === getTitle(newTest);
  // A new test that depends on the change is an addition, unless its title shows that it is the old test, extended.
  const isRenamed = (test: TestResult, newTest: TestResult): boolean =>
    test.file === newTest.file && (passingBefore.has(newTest.name) || hasSimilarTitle(test, newTest));

  const removed = new Set(listMissingTests(baseline, candidate).filter(({ name }) => stillPassing.has(name)));
  const unmatched = new Set(listNewTests(baseline, candidate));
  for (const isSuccessor of [isMoved, isRenamed]) {
    for (const test of removed) {
      if (skipped.has(test.name)) continue;
      const successor = unmatched.values().find((newTest) => isSuccessor(test, newTest));
      if (!successor) continue;
      unmatched.delete(successor);
      removed.delete(test);
    }
  }
  return [...removed];
}

/** Returns the test's name without its file and its suites. */
function getTitle({ name }: TestResult): string {
  return name.split(" > ").at(-1) ?? name;
}

/** Returns whether the title of `newTest` has more than half of the words in the title of `test`. */
function hasSimilarTitle(test: TestResult, newTest: TestResult): boolean {
  const words = getTitleWords(test);
  return words.intersection(getTitleWords(newTest)).size > words.size / 2;
}

function getTitleWords(test: TestResult): Set<string> {
  const words = getTitle(test).match(/\p{Lu}?[^\P{L}\p{Lu}]+|\p{Lu}+|\d+/gu) ?? [];
  return new Set(words.map((word) => word.toLowerCase())).difference(new Set(["test", "should"]));
}
