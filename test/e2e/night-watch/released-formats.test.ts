// Tasks and jobs that a release stored must still open. The tests of tasks use only the CLI, git and the file system.
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { callBash, callGate, gateCall, scriptAgents } from "../../../harness/task-replies.ts";
import { readJob } from "../../../src/jobs/job.ts";
import { ensureJobSupervisor } from "../../../src/jobs/spawn-supervisor.ts";
import { createJobEnvironment } from "../../jobs/support.ts";
import { createTestEnvironment } from "../../temp-environment.ts";
import { restoreFixture } from "./released-fixture.ts";

const USER_EDIT = "committed\nuncommitted\n";
const BRANCH = "night-watch/t";

/** Restores the fixture `name`. If the task is resumed, its worker runs `workerCommand` and then `submission`. */
async function openFixture(name, workerCommand = "true", submission = gateCall) {
  const testEnv = await createTestEnvironment({
    script: scriptAgents({ worker: [[callBash(workerCommand), submission]] }),
  });
  restoreFixture(testEnv, name);
  const runCli = (...args) => testEnv.runBin("night-watch", args);
  const getOutput = async (...args) => {
    const result = await runCli(...args);
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  };
  return {
    testEnv,
    runCli,
    getOutput,
    getStatus: async () => JSON.parse(await getOutput("status", "t", "--json")),
    listTasks: async () => JSON.parse(await getOutput("list", "--json")),
    /** Returns the file headers, added lines and removed lines of the task's patch. */
    getDiffLines: async (...args) => (await getOutput("diff", "t", ...args)).match(/^(\+\+\+ .*|[+-]\w.*)$/gm),
    hasFile: (path) => existsSync(join(testEnv.repo, path)),
  };
}

function listRefs(testEnv) {
  return testEnv.runShell("git for-each-ref --format='%(refname)'").split("\n");
}

describe.each(["v1", "v2"])("a halted in-place task in format %s", (version) => {
  const name = `${version}/halted-in-place`;

  test("status, report and diff show the stored round, without the user's uncommitted edit", async () => {
    const { testEnv, getStatus, getOutput, getDiffLines, runCli } = await openFixture(name);
    expect(await getStatus()).toMatchObject({
      state: "HALT_BUDGET",
      goal: "Set value.txt to new.",
      project: testEnv.repo,
      usage: { tokens: 2000 },
      rounds: [{ n: 1, state: "FAIL", changed: true, report: "The value is not final yet." }],
    });
    expect(await getOutput("report", "t")).toContain("The value is not final yet.");
    expect(await getDiffLines()).toEqual(["+++ b/added.txt", "+added", "+++ b/value.txt", "-old", "+partial"]);
    expect(await runCli("wait", "t")).toMatchObject({ code: 4 });
  });

  test("resume continues from the stored work and reaches DONE", async () => {
    // The worker completes the value only if it sees the previous round's work.
    const command = "sed s/partial/new/ value.txt > next.txt && mv next.txt value.txt";
    const { testEnv, getOutput, getStatus } = await openFixture(name, command);
    testEnv.writeFile("local.db", "ignored content\n");
    await getOutput("resume", "t", "--wait", "--max-rounds", "2");
    expect(await getStatus()).toMatchObject({ state: "DONE", rounds: [{ state: "FAIL" }, { state: "PASS" }] });
    expect(["value.txt", "added.txt", "notes.txt"].map((path) => testEnv.readFile(path))).toEqual([
      "new\n",
      "added\n",
      USER_EDIT,
    ]);
  });

  test("undo reverts the work and preserves the user's edit, and clean then removes the task", async () => {
    const { testEnv, getOutput, getStatus, listTasks, hasFile } = await openFixture(name);
    const taskDirectory = (await getStatus()).folder;
    await getOutput("undo", "t");
    expect(testEnv.readFile("value.txt")).toBe("old\n");
    expect(testEnv.readFile("notes.txt")).toBe(USER_EDIT);
    expect(testEnv.runShell("git status --porcelain=v2 | cut -d' ' -f2,9")).toBe(".M notes.txt");

    await getOutput("clean", "t");
    expect(await listTasks()).toEqual([]);
    expect(existsSync(taskDirectory)).toBe(false);
    expect(listRefs(testEnv)).toEqual(["refs/heads/main"]);
    expect(hasFile("notes.txt")).toBe(true);
  });
});

// Format v1 has no backup of ignored files.
test("the v2 backup of a deleted ignored file blocks clean, and undo restores it", async () => {
  const { testEnv, runCli, getOutput, hasFile } = await openFixture("v2/halted-in-place");
  expect(hasFile("local.db")).toBe(false);
  expect(await runCli("clean", "t")).toMatchObject({ code: 1 });
  await getOutput("undo", "t");
  expect(testEnv.readFile("local.db")).toBe("ignored content\n");
});

describe.each(["v1", "v2"])("a DONE worktree task in format %s", (version) => {
  const name = `${version}/done-worktree`;

  test("status, report and diff show the stored round, and clean requires a merge", async () => {
    const { testEnv, getStatus, getOutput, getDiffLines, runCli, listTasks } = await openFixture(name);
    const status = await getStatus();
    const commit = testEnv.runShell(`git rev-parse ${BRANCH}`);
    expect(status).toMatchObject({
      state: "DONE",
      branch: BRANCH,
      rounds: [{ n: 1, state: "PASS", commit, verdicts: [{ passed: true, notes: "The goal is met." }] }],
    });
    expect(await getOutput("report", "t")).toContain("Set the value.");
    expect(await getDiffLines()).toEqual(["+++ b/added.txt", "+added", "+++ b/value.txt", "-old", "+new"]);

    expect(await runCli("clean", "t")).toMatchObject({ code: 1 });
    expect(testEnv.readFile(join(status.workspace, "value.txt"))).toBe("new\n");
    testEnv.runShell(`git merge ${BRANCH}`);
    await getOutput("clean", "t");
    expect(await listTasks()).toEqual([]);
    expect(existsSync(status.workspace)).toBe(false);
    expect(listRefs(testEnv)).toEqual(["refs/heads/main"]);
    expect(testEnv.runShell("git worktree list --porcelain").match(/^worktree /gm)).toHaveLength(1);
  });

  test("resume with a note adds a commit to the branch, and does not change the checkout", async () => {
    const { testEnv, getOutput, getStatus } = await openFixture(name, "echo second >> added.txt");
    const firstCommit = testEnv.runShell(`git rev-parse ${BRANCH}`);
    await getOutput("resume", "t", "--wait", "--note", "Add a second line.");
    expect(await getStatus()).toMatchObject({ state: "DONE", rounds: [{ state: "PASS" }, { state: "PASS" }] });
    expect(testEnv.runShell(`git show ${BRANCH}:added.txt`)).toBe("added\nsecond");
    expect(testEnv.runShell(`git rev-parse ${BRANCH}~1`)).toBe(firstCommit);
    expect(testEnv.runShell("git status --porcelain")).toBe("");
  });

  test("undo moves the branch back to the base commit", async () => {
    const { testEnv, getOutput } = await openFixture(name);
    await getOutput("undo", "t");
    expect(testEnv.runShell(`git rev-parse ${BRANCH}`)).toBe(testEnv.runShell("git rev-parse main"));
  });
});

describe("a halted metric task in format v2", () => {
  const name = "v2/halted-metric";

  test("status, report and diff show the accepted and the rejected round", async () => {
    const { getStatus, getOutput, getDiffLines } = await openFixture(name);
    expect(await getStatus()).toMatchObject({
      state: "HALT_BUDGET",
      metric: { start: 9, best: 5, noise: 0, target: 1 },
      rounds: [
        { state: "PASS", metric: 5 },
        { state: "FAIL", metric: 7 },
      ],
    });
    expect(await getOutput("report", "t")).toContain("Reduced the size.");
    expect(await getDiffLines()).toEqual(["+++ b/size.txt", "-9", "+5"]);
    expect(await getDiffLines("--round", "2")).toEqual(["+++ b/size.txt", "-5", "+7"]);
  });

  test("resume continues from the best round and reaches the target", async () => {
    const { testEnv, getOutput, getStatus } = await openFixture(name, "echo $(($(cat size.txt) - 4)) > size.txt");
    await getOutput("resume", "t", "--wait", "--max-rounds", "3");
    expect(await getStatus()).toMatchObject({ state: "DONE", metric: { start: 9, best: 1 } });
    expect(testEnv.runShell(`git show ${BRANCH}:size.txt`)).toBe("1");
    expect(testEnv.readFile("size.txt")).toBe("9\n");
  });

  test("undo moves the branch back to the base commit, and clean then removes the task", async () => {
    const { testEnv, getOutput, getStatus, listTasks } = await openFixture(name);
    const { workspace } = await getStatus();
    await getOutput("undo", "t");
    expect(testEnv.runShell(`git rev-parse ${BRANCH}`)).toBe(testEnv.runShell("git rev-parse main"));
    await getOutput("clean", "t");
    expect(await listTasks()).toEqual([]);
    expect(existsSync(workspace)).toBe(false);
    expect(listRefs(testEnv)).toEqual(["refs/heads/main"]);
  });
});

describe("a DONE and applied task in format v3", () => {
  const name = "v3/done-applied";

  test("status and diff show the stored evidence and work, and report redacts the stored secret", async () => {
    const { testEnv, getStatus, getOutput, getDiffLines } = await openFixture(name);
    const status = await getStatus();
    expect(status).toMatchObject({
      state: "DONE",
      applied: true,
      evidence: { runs: { baseline: { outcome: "failed" }, candidate: { outcome: "passed" } } },
      usage: { tokens: 3000 },
      rounds: [{ n: 1, state: "PASS", changed: true, verdicts: [{ passed: true, notes: "The goal is met." }] }],
    });
    expect(await getDiffLines()).toEqual(["+++ b/added.txt", "+added", "+++ b/value.txt", "-old", "+new"]);

    // After .env is deleted, only the task's record identifies the value as a secret.
    testEnv.writeFile(join(status.folder, "goal.md"), `Use ${testEnv.readFile(".env")}`);
    testEnv.runShell("rm .env");
    expect(await getOutput("report", "t")).toMatch(/TOKEN=\\?\[secret/);
  });

  test("undo reverts the work and preserves the user's edit, and apply restores the work", async () => {
    const { testEnv, getOutput } = await openFixture(name);
    await getOutput("undo", "t");
    expect(testEnv.runShell("git status --porcelain=v2 | cut -d' ' -f2,9")).toBe(".M notes.txt");
    await getOutput("apply", "t");
    expect(testEnv.runShell("cat value.txt added.txt")).toBe("new\nadded");
    expect(testEnv.readFile("notes.txt")).toBe(USER_EDIT);
  });
});

describe("a halted plan in format v3", () => {
  const name = "v3/halted-plan";

  test("status and diff show the accepted item, the skipped item and the failed merge", async () => {
    const { testEnv, getStatus, getOutput, getDiffLines } = await openFixture(name);
    expect(await getStatus()).toMatchObject({
      state: "HALT_STAGNANT",
      mergeStatus: "behind",
      plan: {
        items: [
          { title: "Add a", state: "accepted", round: 1, commit: testEnv.runShell(`git rev-parse ${BRANCH}`) },
          { title: "Add b", state: "skipped", round: 2, reason: expect.stringContaining("b.txt is empty.") },
        ],
      },
    });
    expect(await getOutput("status", "t")).toContain("The criteria failed on the last merge.");
    expect(await getDiffLines()).toEqual(["+++ b/a.txt", "+a", "+++ b/plan.md"]);
  });

  test("resume commits the skipped item after the accepted item", async () => {
    const { testEnv, getOutput } = await openFixture(name, "echo b > b.txt", callGate({ items: [2] }));
    const firstCommit = testEnv.runShell(`git rev-parse ${BRANCH}`);
    await getOutput("resume", "t", "--wait");
    expect(testEnv.runShell(`git rev-parse ${BRANCH}~1`)).toBe(firstCommit);
    expect(testEnv.runShell(`git show ${BRANCH}:b.txt`)).toBe("b");
    expect(testEnv.runShell(`git show ${BRANCH}:plan.md`)).toBe("# Two files\n\n- [x] Add a\n- [x] Add b");
  });
});

// Only an unfinished task has a verification copy and its template.
test("a v3 metric task that was killed in round 2 continues from its workspace and reaches the target", async () => {
  // The interrupted worker had reduced the size from 5 to 3.
  const command = "echo $(($(cat size.txt) - 2)) > size.txt";
  const { testEnv, getOutput, getStatus } = await openFixture("v3/interrupted-metric", command);
  await getOutput("wait", "t");
  expect(await getStatus()).toMatchObject({
    state: "DONE",
    metric: { start: 9, best: 1, target: 1 },
    rounds: [
      { state: "PASS", metric: 5 },
      { state: "PASS", metric: 1 },
    ],
  });
  expect(testEnv.runShell(`git show ${BRANCH}:size.txt`)).toBe("1");
});

test("a version 2 job whose pattern was set after its start keeps its match and its undelivered wake", async () => {
  const jobs = await createJobEnvironment();
  cpSync(join(import.meta.dirname, "../../fixtures/wake/v2-pattern-change"), jobs.sessionDirectory, {
    recursive: true,
  });
  const job = readJob({ sessionDirectory: jobs.sessionDirectory, id: "j1" });
  expect(job).toMatchObject({
    wakeOn: "error",
    patternChange: { revision: 1, position: 10, hadMatched: false },
    match: { revision: 1, lines: ["error TS2"], from: 10, until: 20, last: { position: 20 }, isCut: false },
  });
  ensureJobSupervisor(job);
  await jobs.waitForWake("was lost");
  expect(jobs.listWakes()).toMatchObject([
    { id: `j1-${job.mark}-match-r1`, preview: 'Job j1 "types" has been running for 1s. error TS2' },
    { id: `j1-${job.mark}-end` },
  ]);
});
