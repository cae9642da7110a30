import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { TaskDirectory } from "../../../../src/night-watch/state/directory.ts";
import { createSimulation, simulateTask } from "../../simulate-task.ts";

/** The fixture task was killed in round 2, after round 1 had committed `work`. Rebuilds its repository. */
function installVersion1Task({ testEnv }, inPlace) {
  const taskDirectory = join(testEnv.agentDir, `night-watch/projects/my-project-${crc32(testEnv.repo).toString(16)}/t`);
  cpSync(join(import.meta.dirname, "../../../fixtures/night-watch/v1/running"), taskDirectory, { recursive: true });
  const stored = JSON.parse(testEnv.readFile(`${taskDirectory}/manifest.json`).replaceAll("/srv", testEnv.root));
  const paths = inPlace
    ? { workspace: testEnv.repo, repository: stored.worktree.source, worktree: undefined }
    : { worktree: { ...stored.worktree, baseCommit: testEnv.runShell("git rev-parse HEAD") } };
  const manifest = { ...stored, ...paths, owner: undefined };
  if (!inPlace) testEnv.runShell(`git worktree add -q -b night-watch/t '${manifest.workspace}'`);
  const refs = `refs/night-watch/t-${manifest.id}`;
  const tree = testEnv.runShell(
    `git update-ref ${refs}/start HEAD^{tree}; echo 1 > work; git add work; git update-ref ${refs}/round-1 $(git write-tree)
    ${inPlace ? "git reset -q" : "git commit -qm 'round 1'"}; echo ok > stamp; git rev-parse ${refs}/round-1`,
    manifest.workspace,
  );
  expect(tree).toBe(manifest.latest.tree);
  testEnv.writeFile(`${taskDirectory}/manifest.json`, {
    ...manifest,
    launch: { ...manifest.launch, host: hostname(), node: process.execPath },
  });
  const link = join(testEnv.repo, ".pi/night-watch/t");
  mkdirSync(dirname(link), { recursive: true });
  testEnv.writeFile(".pi/night-watch/.gitignore", "*\n");
  symlinkSync(taskDirectory, link);
  return taskDirectory;
}

test.each(["in place", "in a worktree"])(
  "a version 1 task %s supports report, diff, resume and clean",
  async (mode) => {
    const simulation = await createSimulation();
    const { testEnv } = simulation;
    const taskDirectory = installVersion1Task(simulation, mode === "in place");
    expect(await simulation.runCliOk("report")).toMatch(/Half done.*\+1/s);
    await simulation.runCliOk("stop");
    expect(await simulation.runCliOk("diff")).toContain("+1");

    const { resume, runRound } = await simulateTask(testEnv, new TaskDirectory(taskDirectory));
    await resume();
    const ended = await runRound("echo 2 > work");
    expect(ended).toMatchObject({ state: "DONE", states: ["FAIL", "PASS"] });
    expect((await simulation.runCliOk("diff")).match(/^(diff|\+\d).*/gm)).toEqual(["diff --git a/work b/work", "+2"]);
    expect(await simulation.runCliOk("diff", "--round", "1")).toContain("+1");
    if (ended.branch) testEnv.runShell("git merge -q night-watch/t");
    await simulation.runCliOk("clean");
    expect([testEnv.runShell("git for-each-ref --format='%(refname)'"), existsSync(taskDirectory)]).toEqual([
      "refs/heads/main",
      false,
    ]);
  },
);
