import { expect, test } from "vitest";
import { listChangeDescriptions, selectCommitDescription } from "../../../src/night-watch/report/change-description.ts";

const createRound = (state, submission, fields = {}) => ({ state, changed: true, report: "", submission, ...fields });
const createManifest = (rounds) => ({ config: {}, rounds });
const FEATURE = { firstReport: "Add CSV export" };
const TYPO = { firstReport: "Fix a typo" };

test.each([
  ["a correction after a rejected round", [createRound("FAIL", FEATURE, { commit: "a" }), createRound("PASS", TYPO)]],
  ["a summary before a correction", [createRound("FAIL", { summary: "Add CSV export" }), createRound("PASS", TYPO)]],
  [
    "a summary that replaces an earlier one",
    [createRound("FAIL", { summary: "Add XML export" }), createRound("PASS", { ...TYPO, summary: "Add CSV export" })],
  ],
  ["a report that precedes any change", [createRound("FAIL", TYPO, { changed: false }), createRound("PASS", FEATURE)]],
  [
    "a handoff without a submission",
    [createRound("CONTINUED", undefined, { report: "Began." }), createRound("PASS", FEATURE)],
  ],
  ["a final reply about the correction", [createRound("FAIL", FEATURE, { report: "Fixed a typo." })]],
  ["a failed round after one that was not committed", [createRound("FAIL", FEATURE), createRound("FAIL", TYPO)]],
  ["a final reply alone", [createRound("PASS", {}, { report: "Done. Add CSV export" })]],
  ["a pass without changes", [createRound("PASS", FEATURE, { changed: false })]],
  [
    "a summary after an earlier pass",
    [createRound("PASS", { summary: "Add export" }), createRound("PASS", { summary: "Add CSV export" })],
  ],
])("the commit and the pull request describe the feature with %s", (_, rounds) => {
  expect(selectCommitDescription(createManifest(rounds.slice(0, -1)), rounds.at(-1))).toMatch(/Add CSV export$/);
  expect(listChangeDescriptions(createManifest(rounds))).toEqual([{ subject: "Add CSV export", body: "" }]);
});

test.each([
  ["a follow-up to a pass", "PASS", "PASS", ["Add CSV export", "Fix a typo"]],
  ["a failed round after a committed one", "FAIL", "FAIL", ["Add CSV export"]],
])("the commit of %s describes only its own change", (_, firstState, secondState, expectedSubjects) => {
  const rounds = [createRound(firstState, FEATURE, { commit: "a" }), createRound(secondState, TYPO)];
  expect(selectCommitDescription(createManifest(rounds.slice(0, 1)), rounds[1])).toBe("Fix a typo");
  expect(listChangeDescriptions(createManifest(rounds)).map(({ subject }) => subject)).toEqual(expectedSubjects);
});

test("a metric task describes each kept round, and no dropped round", () => {
  const rounds = [
    createRound("PASS", { summary: "Cache the index" }, { metric: 8 }),
    createRound("FAIL", { summary: "Unroll the loop" }, { metric: 9 }),
    createRound("PASS", { firstReport: "Batch the writes" }, { metric: 7 }),
  ];
  const manifest = { config: { minimize: "true" }, baseline: { metric: { value: 9, noise: 0 } }, shift: {}, rounds };
  expect(selectCommitDescription({ ...manifest, rounds: rounds.slice(0, 2) }, rounds[2])).toBe("Batch the writes");
  expect(listChangeDescriptions(manifest).map(({ subject }) => subject)).toEqual([
    "Cache the index",
    "Batch the writes",
  ]);
});
