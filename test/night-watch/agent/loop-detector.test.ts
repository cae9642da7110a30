import { expect, test } from "vitest";
import { LoopDetector } from "../../../src/night-watch/agent/loop-detector.ts";

test.each([
  ["one call", () => [["bash", "ls", "a"]], [9, 17]],
  ["a cycle of three calls", (turn) => [["bash", `step ${turn % 3}`, ""]], [11, 19]],
  ["polling whose output changes", (turn) => [["bash", "status", `${turn}%`]], [0, 0]],
  [
    "the same test after each different edit",
    (turn) => [turn % 2 ? ["edit", turn, "ok"] : ["bash", "test", "fail"]],
    [0, 0],
  ],
  ["one check after each wake", (turn) => (turn % 2 ? [] : [["bash", "status", "pending"]]), [0, 0]],
])("finds the turns of the notice and the end for %s", (_, getCalls, expected) => {
  const detector = new LoopDetector();
  const actions = Array.from({ length: 150 }, (_, turn) => detector.addTurn(getCalls(turn)));
  expect([actions.indexOf("notify") + 1, actions.indexOf("end") + 1]).toEqual(expected);
});
