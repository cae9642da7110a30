import { expect, test } from "vitest";
import { Transcript } from "../../../src/night-watch/agent/transcript.ts";
import { beginRound, completeRound } from "../../../src/night-watch/supervisor/round.ts";
import { createTaskContext } from "../../../src/night-watch/supervisor/task-context.ts";
import { createSimulation } from "../simulate-task.ts";

test("a round's first report outlives its worker, and describes the commit after a correction", async () => {
  const { testEnv, start } = await createSimulation();
  const { task, workspace, resume, runRound } = await start("--worktree");
  const context = createTaskContext(task, new AbortController().signal);
  await completeRound(context, (await beginRound(context)).round, async (roundContext) => {
    testEnv.runShell("echo 1 > work; git add work; git commit -qm 'Add a draft'", workspace);
    for (const report of ["Done.", "Add CSV export", "Rename a column"]) {
      roundContext.recordSubmission({ summary: "", report });
    }
    roundContext.abortWithError("The provider is unavailable.");
    return { transcript: new Transcript(), exit: { kind: "interrupted", reason: "" } };
  });
  context.store.save({
    state: { kind: "ended", outcome: "STOPPED", reasonCode: "stop-requested", reason: "", at: 0, told: true },
  });
  await resume();
  const { reviewer, states } = await runRound("echo 2 > work", { report: "Fix a typo" });
  expect(states).toEqual(["PASS"]);
  expect(reviewer).toMatch(/## Commits since the task began, newest first\n\n```\n\w+ Add a draft\n```/);
  expect(testEnv.runShell("git log -2 --format=%s night-watch/t")).toBe("Add CSV export\nAdd a draft");
});
