import { expect, test } from "vitest";
import { suggestNextCommands } from "../../../src/night-watch/report/next-steps.ts";
import { readTaskView } from "../../../src/night-watch/report/task-view.ts";
import { createSimulation } from "../simulate-task.ts";

const listSuggestedCommands = (task) =>
  suggestNextCommands(readTaskView(task)).map((step) => step.replace(/night-watch | t\b| \(.*/g, ""));

test.each([
  ["in place", [], ["report", "diff", "git status", "report --pr", "clean"]],
  ["in a worktree", ["--worktree"], ["report", "diff", "report --pr", "merge", "clean"]],
])("suggests merge commands for a DONE task %s, but not after undo", async (_, flags, expectedCommands) => {
  const { start, runCliOk } = await createSimulation();
  const { task, runRound } = await start(...flags);
  await runRound("touch work");
  expect(listSuggestedCommands(task)).toEqual(expectedCommands);
  await runCliOk("undo");
  expect(listSuggestedCommands(task)).toEqual(["report", "clean"]);
  expect(readTaskView(task).warnings).toEqual([expect.stringContaining("The work was reverted by undo")]);
});

test("an undo to the last round does not count as reverting the work", async () => {
  const { start, runCliOk } = await createSimulation();
  const { task, runRound } = await start();
  await runRound("touch work");
  await runCliOk("undo", "--round", "1");
  expect(listSuggestedCommands(task)).toContain("git status");
  expect(readTaskView(task).warnings).toEqual([]);
  expect(await runCliOk("clean")).toBe("Removed t.\n");
});

test("suggests clean without --force once the accepted items of a halted plan are merged", async () => {
  const { testEnv, start, runCliOk } = await createSimulation({ files: { "plan.md": "- [ ] Add a\n- [ ] Add b\n" } });
  const { runRound } = await start("--plan", "plan.md", "--max-rounds", "1");
  await runRound("touch a", { items: [1] });
  await runRound(":", { skipsGate: true });
  expect(await runCliOk("status")).toMatch(/clean t --force\n$/);
  testEnv.runShell("git merge -q night-watch/t");
  expect(await runCliOk("status")).toMatch(/clean t\n$/);
});
