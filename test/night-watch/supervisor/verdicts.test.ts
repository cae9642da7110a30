import { expect, test } from "vitest";
import { findCachedVerdict } from "../../../src/night-watch/supervisor/verdicts.ts";

const createSnapshot = (name) => ({ tree: name });
const createVerdict = (passed, name, fields) => ({
  passed,
  notes: "Findings.",
  snapshot: createSnapshot(name),
  ownerNotes: 0,
  ...fields,
});

test.each([
  ["no verdict", [], {}, "checks"],
  ["a pass of these files", [createVerdict(true, "a")], {}, "passes"],
  ["a pass of other files", [createVerdict(true, "b")], {}, "checks"],
  ["a pass from before a note", [createVerdict(true, "a")], { ownerNotes: 1 }, "checks"],
  ["a pass, at the review limit", [createVerdict(true, "a")], { requestCount: 3 }, "passes"],
  ["a rejection, at the review limit", [createVerdict(false, "b")], { requestCount: 3 }, "rejects"],
  ["a rejection of these files", [createVerdict(false, "a")], {}, "rejects"],
  [
    "a rejection of these files, and then of others",
    [createVerdict(false, "a"), createVerdict(false, "b")],
    {},
    "rejects",
  ],
  [
    "a rejection of these files, with a new report",
    [createVerdict(false, "a", { claim: "Old." })],
    { report: "New." },
    "checks",
  ],
  [
    "a rejection of these files, with an equivalent report",
    [createVerdict(false, "a", { claim: "Old." })],
    { report: " old!" },
    "rejects",
  ],
  ["a rejection of these files, with no report", [createVerdict(false, "a", { claim: "Old." })], {}, "rejects"],
  ["a rejection from before a note", [createVerdict(false, "a")], { ownerNotes: 1 }, "checks"],
  ["a reviewer that gave no verdict", [createVerdict(false, "a", { silent: true })], {}, "checks"],
])("the cached gate result after %s", (_, verdicts, overrides, expected) => {
  const result = findCachedVerdict({
    verdicts,
    snapshot: createSnapshot("a"),
    ownerNotes: 0,
    report: "",
    requestCount: 0,
    maxRequestCount: 3,
    ...overrides,
  });
  expect(result ? (result.passed ? "passes" : "rejects") : "checks").toBe(expected);
});
