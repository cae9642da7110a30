import { expect, test } from "vitest";
import { compareChecklists } from "../../../src/night-watch/state/checklist.ts";
import { createSimulation } from "../simulate-task.ts";

test.each([
  ["- [ ] a\n  * [ ] b\n1. [ ] c\n", "- [x] a\n  * [ ] b\n1. [X] c\n", "2 of 3"],
  ["- [ ] a\n- [ ] b", "\uFEFF- [x] a\r\n- [ ] b\r\n", "1 of 2"],
  ["- [ ] a", "- [ ] a\n```\n- [x] an example\n```\n- [x](a link)\n", "0 of 1"],
  ["- [ ] a\n- [ ] b", "\x1b[32m- [x] a\x1b[0m\n- [ ] b\n", "1 of 2"],
  ["- [x] a\n- [x] b\n- [ ] c", "- [x] a\n- [x] b\n- [ ] c", "0 of 1"],
  ["- [x] test\n- [ ] test", "- [x] test\n- [x] test", "1 of 1"],
  ["- [x] a\n- [ ] b", "- [x] b\n- [ ] added", "1 of 2"],
  ["- [ ] a\n- [ ] deleted", "- [x] a", "1 of 2"],
  ["No boxes.", "No boxes.", undefined],
])("a goal file that changes from %j to %j has %s open items checked", (initialText, currentText, expected) => {
  const checklist = compareChecklists("goal.md", initialText, currentText);
  expect(checklist && `${checklist.checkedCount} of ${checklist.total}`).toBe(expected);
});

test("the stories of a goal file are counted against the start, and an open one gives a warning at DONE", async () => {
  const formatStories = (...states) =>
    JSON.stringify({ userStories: states.map((passes, index) => ({ id: `US-${index + 1}`, passes })) });
  const { testEnv, start } = await createSimulation({ files: { "prd.json": formatStories(true, false, false) } });
  const { runRound } = await start("--goal-file", `${testEnv.repo}/prd.json`);
  expect(await runRound(`echo '${formatStories(true, true, false)}' > prd.json`)).toMatchObject({
    state: "DONE",
    checklist: { ticked: 1, total: 2, tickedAtStart: 1 },
    cautions: ['prd.json still has 1 open item: "US-3".'],
  });
});
