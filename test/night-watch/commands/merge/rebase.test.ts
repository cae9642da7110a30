import { expect, test } from "vitest";
import { CALL_OLD_NAME, createMergeSimulation, RENAME_FUNCTION } from "./support.ts";

test("resume --rebase verifies a clean rebase without a worker, and keeps the user's commit", async () => {
  const { testEnv, git, finishTask, merge, commit, readMergeStatuses } = await createMergeSimulation();
  const run = await finishTask("t", ":", { flags: ["--max-rounds", "1"] });
  git("switch -q night-watch/t");
  commit("echo Mine > title");
  await expect(run.resume("--rebase")).rejects.toThrow("while it is checked out");
  git("switch -q main");
  commit(RENAME_FUNCTION);

  const status = await run.resume("--rebase");
  expect(status).toMatchObject({ state: "DONE", states: ["PASS", "PASS"], cautions: [], usage: { tokens: 0 } });
  expect(status.rounds[1].verdicts).toEqual([]);
  expect(git("log --format=%s main..night-watch/t")).toBe("Change by a person\nImplement t");
  expect(status.rounds[0].commit).toBe(git("rev-parse night-watch/t~"));
  expect(await readMergeStatuses(run)).toEqual(["mergeable"]);
  expect((await merge([run], { all: true })).results).toEqual(["t: merged"]);
  expect([testEnv.readFile("title"), testEnv.readFile("functions")]).toEqual(["Mine\n", "read\n"]);
  await expect(run.resume("--rebase")).rejects.toThrow("already merged");
});

test("resume --rebase gives a failure on the new base to a worker, beyond the round limit", async () => {
  const { git, finishTask, merge, commit } = await createMergeSimulation();
  const run = await finishTask("t", CALL_OLD_NAME, { flags: ["--max-rounds", "1"] });
  commit(RENAME_FUNCTION);
  expect(await run.resume("--rebase")).toMatchObject({ state: "RUNNING", states: ["PASS", "FAIL"] });
  const status = await run.runRound("echo read > calls/extra");
  expect(status.worker).toMatch(/has been moved onto the newer commit.*undefined: parse/s);
  expect(status.state).toBe("DONE");
  expect((await merge([run], { all: true })).results).toEqual(["t: merged"]);
  expect(git("log --first-parent -2 --format=%s")).toBe("Merge branch 'night-watch/t'\nChange by a person");
});

test("resume --rebase does not ask a DONE metric task for another improvement", async () => {
  const { start, commit } = await createMergeSimulation({ files: { score: "5\n" } });
  const run = await start("--worktree", "--minimize", "cat score", "--target", "3");
  await run.runRound("echo 3 > score");
  commit("touch theirs");
  expect(await run.resume("--rebase")).toMatchObject({ state: "DONE", metric: { start: 5, best: 3 } });
});

test("resume --rebase keeps the branch until a conflict is resolved, and a child follows its parent", {
  tags: "extended",
}, async () => {
  const { git, finishTask, merge, commit, runCliOk } = await createMergeSimulation();
  const run = await finishTask("t", "echo Task > title");
  const child = await finishTask("child", ":", { flags: ["--from", "t"] });
  const tip = git("rev-parse night-watch/t");
  commit("echo Person > title; touch theirs");
  expect(await run.resume("--rebase")).toMatchObject({ state: "RUNNING", states: ["PASS"] });
  const halted = await run.runRound("echo 'Unfinished' >> title", { question: "Which title?" });
  expect(halted.worker).toMatch(/conflict markers.*title/s);
  expect((await merge([run])).results).toEqual(["t: not-mergeable"]);
  expect(git("rev-parse night-watch/t")).toBe(tip);

  await run.resume("--note", "Both.");
  expect((await run.check()).message).toContain("conflict markers");
  expect((await run.runRound("echo Person and task > title")).state).toBe("DONE");
  expect(git("log --format=%s main..night-watch/t")).toBe("Implement t");
  expect((await runCliOk("diff", "t")).match(/^\+\+\+ .*/gm)).toEqual(["+++ b/t.txt", "+++ b/title"]);
  expect((await merge([run, child], { all: true })).results).toEqual(["t: merged", "child: missing-base"]);
  expect((await child.resume("--rebase")).state).toBe("DONE");
  expect(git("log --format=%s main..night-watch/child")).toBe("Implement child");
});

test("a halted plan's accepted items are rebased and merged by name", async () => {
  const files = { "plan.md": "- [ ] First\n- [ ] Second\n" };
  const { testEnv, start, merge, commit } = await createMergeSimulation({ files, config: { maxItemRounds: 1 } });
  const run = await start("--plan", "plan.md", "--no-proof");
  await run.runRound("touch first", { items: [1] });
  await run.runRound("touch second", { items: [2], rejectionNotes: "No." });
  commit("touch theirs");
  await run.resume("--rebase");
  expect((await run.runRound("touch second other", { items: [2], rejectionNotes: "No." })).state).toBe("HALT_STAGNANT");
  expect((await merge([run], { all: true })).results).toEqual([]);
  expect((await merge([run])).results).toEqual(["t: merged"]);
  expect(testEnv.runShell("git log --merges; ls first second theirs 2>/dev/null; :")).toBe("first\ntheirs");
});

/** Gives the repository an upstream, to which a colleague has pushed a commit that deletes a test. */
async function startWithUpstream(...flags) {
  const simulation = await createMergeSimulation({ files: { "test/old.test.sh": "true\n" } });
  const { testEnv, commit, start } = simulation;
  testEnv.runShell(
    "git clone -q . ../upstream; git remote add origin ../upstream; git fetch -q; git branch -qu origin/main",
  );
  const run = await start("--criteria", "sh test.sh && cat work", ...flags);
  commit(`${RENAME_FUNCTION}; rm test/old.test.sh`, `${testEnv.repo}/../upstream`);
  return { ...simulation, run };
}

test.each([
  ["rebases", "git commit -qm Work; git fetch -q; git rebase -q origin/main"],
  ["merges", "git commit -qm Work; git pull -q --no-rebase --no-edit origin main"],
])("the base follows a worker that %s the upstream's commit", async (_, script) => {
  const { git, run, runCliOk } = await startWithUpstream("--worktree");
  const status = await run.runRound(`touch work; git add work; ${script}`);
  expect(status).toMatchObject({ state: "DONE", cautions: [] });
  expect(status.reviewer).not.toContain("old.test.sh");
  expect((await runCliOk("diff")).match(/^diff .*/gm)).toEqual(["diff --git a/work b/work"]);
  expect(git("show night-watch/t:functions")).toBe("read");
  expect(git("rev-parse origin/main")).toBe(git("rev-parse main"));
});

test("the base follows only commits of the target branch, and returns if the worker undoes its rebase", async () => {
  const { testEnv, run, commit } = await startWithUpstream();
  const forgery = "git rm -q title; git commit -qm Mine; git update-ref refs/remotes/origin/main HEAD";
  expect((await run.check(`git tag start; touch work; ${forgery}`)).diff).toEqual(["deleted title", "added work"]);
  expect((await run.check("git fetch -q; git reset -q --hard origin/main")).diff).toEqual(["added work"]);
  expect((await run.check("git reset -q --hard start")).diff).toEqual(["added work"]);
  commit("echo Local > title");
  expect((await run.check(`git pull -q --ff-only '${testEnv.repo}' main`)).diff).toEqual(["added work"]);
});

test("a failed rebase stagnates after two worker rounds, and status does not suggest a merge", async () => {
  const { start, commit, runCliOk } = await createMergeSimulation({ files: { "plan.md": "- [ ] First\n" } });
  const run = await start("--plan", "plan.md", "--criteria", "sh test.sh", "--no-proof");
  await run.runRound(CALL_OLD_NAME, { items: [1] });
  commit(RENAME_FUNCTION);
  await run.resume("--rebase");
  expect((await run.runRound(":")).state).toBe("RUNNING");
  expect((await run.runRound(":")).state).toBe("HALT_STAGNANT");
  expect(await runCliOk("status")).not.toContain("night-watch merge");
});
