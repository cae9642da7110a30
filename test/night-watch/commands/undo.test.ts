import { expect, test } from "vitest";
import { FIX, startSumTask } from "../isolation/support.ts";

test("undo moves a task's branch and worktree back, and a resume continues from there", async () => {
  const { testEnv, runRound, resume, runCliOk, runInWorkspace } = await startSumTask({ flags: ["--worktree"] });
  await runRound("echo 1 > first", { finalReply: "First" });
  await runRound(`${FIX}; echo 2 > second`);
  await runCliOk("undo", "--round", "1");
  expect(runInWorkspace("git status --porcelain; git log --format=%s; cat sum")).toBe("First\nstart\nwrong");
  await resume("--note", "Try again.");
  expect((await runRound(FIX)).state).toBe("DONE");
  expect(testEnv.runShell("git diff --name-only main night-watch/t")).toBe("first\nsum");
});

test.each([
  [
    "a commit on the branch",
    "git switch -q night-watch/t; git commit -qm mine --allow-empty; git switch -q main",
    "the branch at",
  ],
  ["an edit in the worktree", 'echo mine > "../my project.night-watch-t/notes"', "notes"],
])("undo needs --force over %s", async (_, script, expected) => {
  const { testEnv, runRound, runCli, runCliOk } = await startSumTask({ flags: ["--worktree"] });
  await runRound(FIX);
  testEnv.runShell(script);
  expect((await runCli("undo")).stderr).toContain(expected);
  await runCliOk("undo", "--force");
  expect(testEnv.runShell("git rev-parse night-watch/t")).toBe(testEnv.runShell("git rev-parse main"));
});

test("undo refuses to move a branch that the user has checked out", async () => {
  const { testEnv, runRound, runCli } = await startSumTask({ flags: ["--worktree"] });
  await runRound(FIX);
  testEnv.runShell("git switch -q night-watch/t");
  expect((await runCli("undo")).stderr).toContain("while it is checked out");
  expect(testEnv.runShell("git status --porcelain; cat sum '../my project.night-watch-t/sum'")).toBe("right\nright");
});

test("an undo and two cleans at once each finish with a clear result", async () => {
  const { testEnv, runRound, runCli } = await startSumTask();
  await runRound(FIX);
  const results = await Promise.all([runCli("undo", "t"), runCli("clean", "t"), runCli("clean", "t")]);
  for (const { stderr } of results) expect(stderr).toMatch(/^$|^error: (t has been removed|There is no task "t")/);
  expect(results.filter(({ stdout }) => stdout.includes("Removed t."))).toHaveLength(1);
  expect(testEnv.readFile("sum")).toBe(results[0].code === 0 ? "wrong\n" : "right\n");
  expect(testEnv.runShell(`ls -A '${testEnv.agentDir}'/night-watch/projects/*`)).toBe("");
});
