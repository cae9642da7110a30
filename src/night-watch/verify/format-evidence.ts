// The sentences for a round's evidence. Every view and both prompts use these.

import type { Evidence } from "../state/evidence.ts";

const EXIT_CODE_NOTE = "This rests on exit codes, because they gave no per-test results.";

/** For example: "3 tests fail without the change and pass with it; 412 still pass." */
export function formatEvidence({ finding, testCount, runs }: Evidence): string {
  const passedCount = runs.candidate.tests?.passed;
  const otherCount = (passedCount ?? 0) - testCount;
  const others = otherCount > 0 ? `; ${formatPhrase(otherCount, "still passes", "still pass")}.` : ".";
  const newTests = formatPhrase(testCount, "new test passes", "new tests pass");
  const formatAllTests = (article: string): string =>
    passedCount === undefined
      ? `${article} criteria pass. ${EXIT_CODE_NOTE}`
      : `${formatPhrase(passedCount, "test passes", "tests pass")}.`;
  const withChange = testCount > 0 ? `With it, ${newTests}${others}` : `With it, ${formatAllTests("the")}`;
  switch (finding) {
    case "tests-fail-before": {
      const failingTests = formatPhrase(testCount, "test fails", "tests fail");
      return `${failingTests} without the change and ${testCount === 1 ? "passes" : "pass"} with it${others}`;
    }
    case "load-error-before":
      return `The tests do not build or load without the change. ${withChange}`;
    case "criteria-fail-before":
      return `The criteria ${runs.failBefore?.outcome === "timedOut" ? "time out" : "fail"} without the change. ${withChange}`;
    case "inline-tests":
      return `${newTests} inside the changed source${others}`;
    default:
      return formatAllTests("The");
  }
}

function formatPhrase(count: number, singular: string, plural: string): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? singular : plural}`;
}
