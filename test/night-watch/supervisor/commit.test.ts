import { expect, test } from "vitest";
import { createSimulation } from "../simulate-task.ts";

test.each([
  [".git/hooks", ""],
  [".husky/_", "echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_"],
])("a hook in %s is never skipped: its refusal keeps the work and reaches the next prompt", async (hooks, setUp) => {
  const { testEnv, start } = await createSimulation();
  testEnv.writeFile(`${hooks}/pre-commit`, "#!/bin/sh\nif grep -q TODO work; then echo No TODOs allowed; exit 1; fi");
  testEnv.runShell(`chmod +x ${hooks}/pre-commit; ${setUp}`);
  const { runRound } = await start("--worktree");
  await runRound("echo TODO > work");
  const { states, worker } = await runRound("sed -i.bak s/TODO/done/ work; rm work.bak");
  expect([states, testEnv.runShell("git show night-watch/t:work")]).toEqual([["FAIL", "PASS"], "done"]);
  expect(worker).toContain("No TODOs allowed");
});

test("the work reaches the task's branch although the worker has left it", async () => {
  const { testEnv, start } = await createSimulation();
  const { runRound } = await start("--worktree");
  expect((await runRound("git checkout -qb elsewhere; echo fix > work")).state).toBe("DONE");
  expect(testEnv.runShell("git show night-watch/t:work; git branch --list elsewhere")).toBe("fix");
});

test("what the user does to their own refs has no effect on a task", async () => {
  const { testEnv, start, runCliOk } = await createSimulation({
    before: "git branch merged; echo x >> README.md; git stash -q",
  });
  const { runRound } = await start("--worktree");
  testEnv.runShell("git stash pop -q; git branch -qd merged; git commit -qa --amend -m rewritten");
  expect(await runRound("echo fix > work")).toMatchObject({ state: "DONE", cautions: [] });
  testEnv.runShell("git cherry-pick night-watch/t");
  await runCliOk("clean");
});

test("a branch that the user has checked out is not moved under them", async () => {
  const { testEnv, start } = await createSimulation();
  const { runRound } = await start("--worktree");
  testEnv.runShell("git switch -q night-watch/t");
  await expect(runRound("echo fix > work")).rejects.toThrow(/night-watch.t cannot be updated while it is checked out/);
  expect(testEnv.runShell("git status --porcelain; git log --format=%s")).toBe("start");
});

test.each([
  ["a link", "rm -r data; ln -s elsewhere data; git add -f data", "data"],
  ["a file that is added by force", "echo other > data/rows; git add -f data", "data/rows"],
])("%s is not committed where a merge would replace the user's ignored files", async (_, work, path) => {
  const { testEnv, start } = await createSimulation({ files: { ".gitignore": "data/\n" } });
  testEnv.writeFile("data/rows", "irreplaceable");
  const { checkFailure } = await (await start("--worktree")).runRound(`echo 1 > work; ${work}`);
  expect(checkFailure).toContain(`would overwrite them: ${path}.`);
  expect(testEnv.runShell("git log --format=%s night-watch/t")).toBe("start");
});
