import { expect, test } from "vitest";
import { buildCommitMessage } from "../../../src/night-watch/supervisor/commit-message.ts";

test.each([
  ["Fix the sum of negatives.\n\nIt dropped the sign.", false, "Fix the sum of negatives\n\nIt dropped the sign."],
  ["## Summary\n\n**Sort a copy**", false, "Sort a copy"],
  ["Fix v1.2 parsing", true, expect.stringMatching(/^chore: fix v1\.2 parsing/)],
  ["fix(parser): keep the sign", true, "fix(parser): keep the sign"],
  ["Hand-over (out of time): move four tests", false, "move four tests"],
  ["Handoff summary: move four tests", false, "move four tests"],
  ["I've finished the work. Dashes are values", false, "Dashes are values"],
  ["Drop a step. NEEDS APPROVAL: publish", false, "Drop a step"],
  ["Accept units, e.g. ms\n\nWhy.\n- **NEEDS APPROVAL:** publish", false, "Accept units, e.g. ms\n\nWhy."],
  ["Keep the sign\n\nIt was dropped.", true, "chore: keep the sign\n\nIt was dropped."],
  ["Done.", false, "Change a.js, b.js"],
  ["NEEDS APPROVAL: publish", false, expect.stringMatching(/^Change a\.js/)],
  ["\x1b[31mRed\x1b[0m words", false, "Red words"],
])("builds a commit message from the summary %j", (summary, isConventional, expected) => {
  expect(buildCommitMessage({ summary: summary, paths: ["a.js", "b.js"], trailer: "", isConventional })).toEqual(
    expected,
  );
});

test("wraps a commit message at 72 columns", () => {
  const message = buildCommitMessage({
    summary: "word ".repeat(200),
    paths: [],
    trailer: "T: t",
    isConventional: true,
  });
  expect(Math.max(...message.split("\n").map(({ length }) => length))).toBeLessThanOrEqual(72);
});
