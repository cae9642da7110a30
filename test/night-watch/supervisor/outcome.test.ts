import { expect, test } from "vitest";
import { computeRoundOutcome } from "../../../src/night-watch/supervisor/outcome.ts";

const createFailure = (cause) => ({ cause, reason: cause });
const UNREVIEWED = { review: createFailure("unreviewed") };

test.each([
  ["finished", {}, "PASS verified"],
  ["finished", UNREVIEWED, "FAIL unreviewed"],
  ["finished", { ...UNREVIEWED, checks: createFailure("criteria") }, "FAIL criteria"],
  ["finished", { checks: createFailure("objection") }, "FAIL objection"],
  ["finished", { review: createFailure("void"), commit: createFailure("commit") }, "FAIL void"],
  ["finished", { commit: createFailure("commit") }, "FAIL commit"],
  ["finished", { checks: "not run" }, "CRASHED interrupted"],
  ["emptyReply", UNREVIEWED, "FAIL silent"],
  ["handedOff", UNREVIEWED, "CONTINUED deadline"],
  ["handedOff", { checks: createFailure("criteria") }, "CONTINUED deadline"],
  ["handedOff", { ...UNREVIEWED, changed: false }, "FAIL deadline"],
  ["handedOff", { ...UNREVIEWED, lowBudget: { reasonCode: "cost-limit", limitText: "$1.00" } }, "CONTINUED cap"],
  ["handedOff", {}, "PASS verified"],
  ["asked", {}, "BLOCKED blocked"],
  ["providerError", UNREVIEWED, "FAIL provider"],
  ["providerError", {}, "PASS verified"],
  ["timedOut", UNREVIEWED, "CRASHED deadline"],
  ["crashed", UNREVIEWED, "CRASHED died"],
  ["crashed", { checks: createFailure("criteria") }, "CRASHED died"],
  ["interrupted", {}, "PASS verified"],
  ["interrupted", { checks: "not run" }, "CRASHED interrupted"],
])("worker exit %s with results %j gives %s", (kind, { lowBudget, ...results }, expected) => {
  const { state, cause } = computeRoundOutcome({
    worker: { kind, lowBudget },
    changed: true,
    hasCriteria: true,
    ...results,
  });
  expect(`${state} ${cause}`).toBe(expected);
});

test("the reason of a pass mentions the criteria only if the task has criteria", () => {
  const getReason = (hasCriteria) =>
    computeRoundOutcome({ worker: { kind: "finished" }, changed: true, hasCriteria }).reason;
  expect([getReason(true), getReason(false)]).toEqual([
    "The reviewer passed the work, and the criteria hold.",
    "The reviewer passed the work.",
  ]);
});

test("a handoff before a budget limit stores the limit's reason code", () => {
  const worker = { kind: "handedOff", lowBudget: { reasonCode: "token-limit", limitText: "100 tokens" } };
  expect(computeRoundOutcome({ worker, changed: true, ...UNREVIEWED })).toMatchObject({
    reasonCode: "token-limit",
    reason: "The limit of 100 tokens is nearly reached, so the worker handed off.",
  });
});
