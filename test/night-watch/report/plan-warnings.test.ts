import { expect, test } from "vitest";
import { listPlanWarnings } from "../../../src/night-watch/report/plan-view.ts";

test("a plan's warning names its items, or its round if that has no items", () => {
  const rounds = [
    { n: 1, state: "PASS", items: [2], warnings: ["No test fails."] },
    { n: 2, state: "PASS", warnings: ["Only tests changed."] },
  ];
  expect(listPlanWarnings({ plan: { undoneRounds: [] }, rounds })).toEqual([
    "In item 2: No test fails.",
    "In round 2: Only tests changed.",
  ]);
});
