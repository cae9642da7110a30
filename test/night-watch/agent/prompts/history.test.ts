import { expect, test } from "vitest";
import { formatRoundHistory } from "../../../../src/night-watch/agent/prompts/history.ts";

const createRounds = (count, chars) =>
  Array.from({ length: count }, (_, index) => ({
    n: index + 1,
    state: "CONTINUED",
    reason: "The worker handed over at the round's deadline.",
    changed: true,
    report: `Step ${index + 1}. ${"x".repeat(chars)}`,
  }));

test.each([60, 600, 8000])(
  "lists all 49 reports of %i characters in at most twice the prompt length of 4 reports",
  (chars) => {
    const [early, late] = [4, 49].map((count) => formatRoundHistory(createRounds(count, chars), "rounds"));
    // The length of the other sections in the shortest prompt.
    const otherPromptChars = 600;
    expect(otherPromptChars + late.length).toBeLessThanOrEqual(2 * (otherPromptChars + early.length));
    expect(late.match(/Step \d+\./g)).toHaveLength(49);
  },
);

test("includes the previous report in full if the last round has none", () => {
  const [reportedRound] = createRounds(1, 5000);
  expect(formatRoundHistory([reportedRound, { ...reportedRound, n: 2, report: "" }], "rounds")).toContain(
    reportedRound.report,
  );
});
