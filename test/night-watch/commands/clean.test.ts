import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { createSimulation } from "../simulate-task.ts";

async function finishWorktreeTask() {
  const simulation = await createSimulation();
  const { workspace } = await (await simulation.start("--worktree")).runRound("echo 1 > work");
  return { ...simulation, workspace };
}

test("clean refuses unmerged commits", async () => {
  const { runCli } = await finishWorktreeTask();
  expect((await runCli("clean")).stderr).toContain("commits that are only on the branch night-watch/t");
});

test("clean refuses edits by hand in the worktree", async () => {
  const { testEnv, runCli, workspace } = await finishWorktreeTask();
  testEnv.runShell("git merge -q night-watch/t");
  testEnv.writeFile(`${workspace}/by-hand`, "");
  expect((await runCli("clean")).stderr).toContain("uncommitted changes");
});

test("a squashed branch counts as merged", async () => {
  const { testEnv, runCliOk, workspace } = await finishWorktreeTask();
  testEnv.runShell("git merge -q --squash night-watch/t; git commit -qm squashed");
  await runCliOk("clean");
  expect([testEnv.runShell("git branch --format='%(refname:short)'"), existsSync(workspace)]).toEqual(["main", false]);
});

test("a branch that started from another's counts as merged once both are squashed into one commit", async () => {
  const { testEnv, start, runCli, runCliOk } = await createSimulation();
  await (await start("--slug", "a", "--worktree")).runRound("echo a > a");
  await (await start("--slug", "b", "--worktree", "--from", "a")).runRound("echo b > b");
  expect((await runCli("clean", "b")).stderr).toContain("commits that are only on the branch night-watch/b");
  testEnv.runShell("git merge -q --squash night-watch/b; git commit -qm both");
  await runCliOk("clean", "b");
  expect(testEnv.runShell("git branch --list night-watch/b")).toBe("");
});

test("clean keeps the ignored files that the worker or the user wrote in a worktree, but not build output", async () => {
  const { testEnv, start, runCliOk } = await createSimulation({ files: { ".gitignore": "dist\nnotes\n.env*\n" } });
  const { runRound, resume, workspace } = await start("--worktree", "--criteria", "test -e .env");
  await runRound("mkdir dist notes; echo made | tee dist/app.js > notes/findings", { question: "May I have the key?" });
  testEnv.writeFile(`${workspace}/.env`, "KEY=1\n");
  await resume("--note", "It is there.");
  expect((await runRound("echo 1 > work")).state).toBe("DONE");
  testEnv.writeFile(`${workspace}/.env.later`, "KEY=2\n");
  testEnv.runShell("git merge -q night-watch/t");
  const [, directory] = /They are now in (.*)/.exec(await runCliOk("clean"));
  expect(testEnv.runShell("find . -type f | sort", directory)).toBe("./.env\n./.env.later\n./notes/findings");
});

test("clean --all removes the ended tasks that need no --force, and names the others", async () => {
  const { start, runCliOk } = await createSimulation();
  await (await start("--slug", "applied")).runRound("echo 1 > work");
  await (await start("--slug", "halted")).runRound("echo 2 > other", { question: "May I?" });
  await (await start("--slug", "unmerged", "--worktree")).runRound("echo 3 > third");
  await start("--slug", "running");
  expect((await runCliOk("clean", "--all")).match(/^\w+:? \w+/gm)).toEqual([
    "Removed applied",
    "Skipped: halted",
    "Skipped: unmerged",
  ]);
  await runCliOk("clean", "halted", "--force");
  expect(JSON.parse(await runCliOk("list", "--json")).map(({ slug }) => slug)).toEqual(["unmerged", "running"]);
});

test("clean keeps the user's version of an uncommitted file that the task has changed", async () => {
  const { testEnv, start, runCliOk } = await createSimulation();
  testEnv.runShell("echo 'limit = 10' | tee draft > untouched");
  await (await start()).runRound("echo 'limit = 20' > draft");
  const [, directory] = /They are now in (.*)/.exec(await runCliOk("clean"));
  expect(testEnv.runShell("ls; cat draft", directory)).toBe("draft\nlimit = 10");
});
