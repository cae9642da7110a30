import { expect, test } from "vitest";
import { createSimulation } from "../simulate-task.ts";

test("--from starts on the dependency's branch and pins files from that branch", async () => {
  const { start } = await createSimulation();
  await (await start("--slug", "a", "--worktree")).runRound("touch a.txt");
  const second = await start("--slug", "b", "--worktree", "--from", "a", "--criteria-files", "a.txt");
  const { workerOutput, worker } = await second.runRound("ls");
  expect(workerOutput).toContain("a.txt");
  expect(worker).toContain("fails the round\n\n- a.txt");
});

async function createBlockedDependency() {
  const simulation = await createSimulation();
  await (await simulation.start("--slug", "a", "--worktree")).runRound(":", { question: "May I?" });
  return simulation;
}

test("--from halts with the dependency's reason if the dependency did not end DONE", async () => {
  const { start } = await createBlockedDependency();
  expect(await start("--slug", "b", "--worktree", "--from", "a")).toMatchObject({
    state: "HALT_ERROR",
    reason: expect.stringMatching(/branch of a, which ended HALT_BLOCKED\..* Its reason: May I\?/),
  });
});

test("--after starts the task regardless of the dependency's outcome", async () => {
  const { start, runCliOk } = await createBlockedDependency();
  await (await start("--slug", "b", "--after", "a")).runRound("touch work");
  expect(await runCliOk("report", "--all")).toMatch(/# `a`: HALT_BLOCKED.*# `b`: DONE/s);
});

test("--from inherits the dependency's warnings", async () => {
  const { start } = await createSimulation({ files: { "test/sum.sh": "test 1 = 2\n" } });
  await (await start("--slug", "a", "--worktree")).runRound("echo : > test/sum.sh", {
    summary: "NEEDS APPROVAL: publish",
  });
  const { cautions } = await (await start("--slug", "b", "--worktree", "--from", "a")).runRound("touch work");
  expect(cautions).toEqual(["In a, on which this task is based: Needs your approval: publish"]);
});

test("--from halts if the dependency's work has been undone", async () => {
  const { start, runCliOk } = await createSimulation();
  await (await start("--slug", "a", "--worktree")).runRound("touch work");
  await runCliOk("undo");
  expect(await start("--slug", "b", "--worktree", "--from", "a")).toMatchObject({
    state: "HALT_ERROR",
    reason: expect.stringContaining("has been undone"),
  });
});
