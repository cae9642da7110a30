import { expect, test } from "vitest";
import { buildPlanView } from "../../../src/night-watch/report/plan-view.ts";
import { findItemsError, getRoundPlanFields, listPlanItems } from "../../../src/night-watch/state/plan.ts";
import { selectNextStep } from "../../../src/night-watch/supervisor/next-step.ts";

const OUTCOMES = {
  pass: { state: "PASS", cause: "verified" },
  fail: { state: "FAIL", cause: "rejected" },
  timeout: { state: "CRASHED", cause: "deadline" },
  handoff: { state: "CONTINUED", cause: "deadline" },
  empty: { state: "FAIL", cause: "silent" },
  stop: { state: "CRASHED", cause: "interrupted" },
};

/** Builds the manifest of a plan with three items after `history`, such as "pass 1 2, fail 3, resume". */
function buildManifest(history, config = {}) {
  const manifest = {
    plan: { items: [{ title: "a" }, { title: "b" }, { title: "c" }], undoneRounds: [] },
    config: { maxItemRounds: 2, maxRounds: 10, stagnantRounds: 2, idleRoundDelayMin: 0, ...config },
    shift: { n: 1, firstRound: 1, startedAt: 0, earlierMs: 0 },
    prepared: { run: 1 },
    state: { kind: "running" },
    rounds: [],
  };
  for (const [name, ...numbers] of history.split(", ").map((step) => step.split(" "))) {
    const n = manifest.rounds.length + 1;
    if (name === "resume") {
      manifest.shift.firstRound = n;
      continue;
    }
    manifest.plan.submission = { round: n, items: numbers.map(Number) };
    const fields = getRoundPlanFields(
      { ...manifest, rounds: [...manifest.rounds, { state: "RUNNING" }] },
      OUTCOMES[name],
    );
    const usage = { worker: { tokens: 30, costUsd: 3 }, reviewer: { tokens: 10, costUsd: 1 } };
    manifest.rounds.push({ n, ...OUTCOMES[name], ...fields, usage, changed: false, report: "", endedAt: 0 });
  }
  return manifest;
}

test.each([
  ["pass 2", {}, "open accepted open", "work"],
  ["pass 1, pass 2, pass 3", { maxRounds: 1 }, "accepted accepted accepted", "goal-met"],
  ["pass 1, fail 2", { maxRounds: 1 }, "accepted open open", "round-limit"],
  ["pass 1, pass 2", { maxCostUsd: 8 }, "accepted accepted open", "cost-limit"],
  ["fail 2, pass 2", {}, "open accepted open", "work"],
  ["fail 2, fail 2", {}, "open skipped open", "work"],
  ["fail 2, fail 2, fail 2", { maxItemRounds: 4 }, "open open open", "work"],
  ["fail 1 2, fail 2", {}, "open skipped open", "work"],
  ["fail 2, timeout", {}, "open skipped open", "work"],
  ["pass 1, fail, fail", {}, "accepted skipped open", "work"],
  ["handoff 1, stop 1, fail 1", {}, "open open open", "work"],
  ["empty, empty", {}, "open open open", "no-progress"],
  ["fail 2, fail 2, pass 1 3", {}, "accepted skipped accepted", "items-skipped"],
  ["fail 2, fail 2, pass 1 3, resume, fail 2", {}, "accepted open accepted", "work"],
  ["fail 2, fail 2, pass 1 3, resume, pass 2", {}, "accepted accepted accepted", "goal-met"],
  ["pass 1 2 3, resume", {}, "accepted accepted accepted", "work"],
  ["pass 1 2 3, resume, fail, fail", {}, "accepted accepted accepted", "no-progress"],
])("after %j with %j, the items are %j and the next step is %s", (history, config, expectedStates, expectedStep) => {
  const manifest = buildManifest(history, config);
  const { kind, reasonCode } = selectNextStep(manifest, 1, false);
  expect(listPlanItems(manifest).map(({ state }) => state)).toEqual(expectedStates.split(" "));
  expect(reasonCode ?? kind).toBe(expectedStep);
});

test.each([
  [[3], undefined],
  [[], "items must have the numbers of the plan items that this submission completes. Open: item 3."],
  [[1, 3], "items must have only open items, but item 1 is accepted. Open: item 3."],
  [[2], "items must have only open items, but item 2 is skipped. Open: item 3."],
  [[0], "items must have only open items, but item 0 is not in the plan. Open: item 3."],
])("a submission of the items %j has the error %j", (items, expected) => {
  expect(findItemsError(buildManifest("pass 1, fail 2, fail 2"), items)).toBe(expected);
});

test("an item's cost has its share of each of its rounds, and of the handoffs before them", () => {
  const { items } = buildPlanView(buildManifest("handoff, pass 1 2, fail 3, fail, handoff"));
  expect(items.map(({ usage }) => usage.costUsd)).toEqual([4, 4, 8]);
});
