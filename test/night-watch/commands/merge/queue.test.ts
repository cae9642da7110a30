import { existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test, vi } from "vitest";
import { getBinPath } from "../../../../harness/test-environment.ts";
import { CALL_OLD_NAME, createMergeSimulation, RENAME_FUNCTION } from "./support.ts";

/** Such a task finishes sooner, and `merge` still verifies it in a copy. */
const NO_PROOF = { flags: ["--no-proof"] };
const listMergeCopies = ({ repo }) => readdirSync(dirname(repo)).filter((name) => name.includes("--merge"));

test("merge --all skips a branch that conflicts and one that fails only in combination", async () => {
  const { testEnv, git, finishTask, runCli, runCliOk, readMergeStatuses } = await createMergeSimulation();
  const runs = [
    await finishTask("rename", `${RENAME_FUNCTION}; echo First > title`),
    await finishTask("conflict", "echo Second > title"),
    await finishTask("caller", CALL_OLD_NAME),
    await finishTask("other"),
  ];
  expect(await readMergeStatuses(...runs)).toEqual(["mergeable", "mergeable", "mergeable", "mergeable"]);
  testEnv.runShell("echo uncommitted >> test.sh; echo untracked > calls/draft");

  const { code, stdout } = await runCli("merge", "--all");
  expect(stdout).toMatch(
    /Skipped conflict: .* conflicts with main in title\.\nNext +night-watch resume conflict --rebase/,
  );
  expect(stdout).toMatch(/Skipped caller: The criteria exited with code 1 on the merge with main.*undefined: parse/s);
  expect(stdout).toContain("Merged 2 of 4 tasks.");
  expect(code).toBe(1);
  expect(git("log --first-parent -2 --format=%s")).toBe("Merge branch 'night-watch/other'\nImplement rename");
  expect(git("status --short")).toBe("M test.sh\n?? calls/draft");
  expect(listMergeCopies(testEnv)).toEqual([]);

  const objectCount = git("count-objects");
  const entries = JSON.parse(await runCliOk("list", "--json"));
  expect(entries.map(({ mergeStatus }) => mergeStatus)).toEqual(["merged", "conflicting", "behind", "merged"]);
  expect(git("count-objects")).toBe(objectCount);
  expect(await runCliOk("status", "caller")).toMatch(/failed on the last merge.*resume caller --rebase/s);
  expect(await runCliOk("status", "other")).not.toContain("night-watch merge");
});

test("merge --all leaves out exceptions, unverified work and changed branches, which merge by name", async () => {
  const { git, start, finishTask, merge } = await createMergeSimulation();
  const exception = await finishTask("exception", "pwd > example", {
    intended: ["example"],
  });
  const unverified = await finishTask("unverified", ":", NO_PROOF);
  const changed = await finishTask("changed");
  git("branch -f night-watch/changed $(git commit-tree -m Edit -p night-watch/changed night-watch/changed^{tree})");
  const halted = await start("--slug", "halted", "--worktree", "--max-rounds", "1", "--no-proof");
  await halted.runRound("touch unfinished", { rejectionNotes: "No." });
  const runs = [exception, unverified, changed, halted];

  const { results } = await merge(runs, { all: true });
  expect(results).toEqual(["exception: needs-review", "unverified: needs-review", "changed: needs-review"]);
  const named = await merge(runs);
  expect(named.results).toEqual([
    "exception: merged",
    "unverified: merged",
    "changed: merged",
    "halted: not-mergeable",
  ]);
});

test("merge --squash merges a chain in order, and later edits do not unmerge it", async () => {
  const { git, finishTask, merge, commit, readMergeStatuses } = await createMergeSimulation();
  const parent = await finishTask("parent", "echo Parent > title");
  const child = await finishTask("child", "echo Child > title", { flags: ["--from", "parent"] });
  commit("echo Person > title");
  expect((await merge([parent, child], { all: true })).results).toEqual(["parent: conflict", "child: missing-base"]);

  git("revert --no-edit HEAD");
  expect((await merge([child], { squash: true })).results).toEqual(["parent: merged", "child: merged"]);
  expect(git("log -2 --no-merges --first-parent --format=%s")).toBe("Implement child\nImplement parent");
  expect(git("show HEAD:title")).toBe("Child");
  commit("echo Later > title");
  expect(await readMergeStatuses(parent, child)).toEqual(["merged", "merged"]);
  expect((await merge([parent])).results).toEqual(["parent: already-merged"]);
});

test("merge runs git's hooks, verifies what they stage, and signs the commit", async () => {
  const { testEnv, git, finishTask, merge, installHook } = await createMergeSimulation();
  const run = await finishTask("t", ":", NO_PROOF);
  const head = git("rev-parse HEAD");
  git("config merge.ff false");
  installHook("pre-merge-commit", "git diff --cached --name-only; exit 1");
  expect((await merge([run])).t).toMatchObject({ reasonCode: "hook", output: "t.txt" });
  installHook("pre-merge-commit", "echo missing > calls/hook; git add calls/hook");
  expect((await merge([run])).results).toEqual(["t: criteria"]);
  expect(git("rev-parse HEAD")).toBe(head);

  installHook("pre-merge-commit", ":");
  installHook("commit-msg", 'echo "Change-Id: 1" >> "$1"');
  installHook("post-merge", "touch ../post-merge-ran");
  testEnv.writeFile("../sign", '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signature\n');
  testEnv.runShell('chmod +x ../sign; git config gpg.program "$PWD/../sign"; git config commit.gpgSign true');
  expect((await merge([run])).results).toEqual(["t: merged"]);
  expect(git("cat-file commit HEAD")).toMatch(/parent .*\nparent .*gpgsig signature.*Change-Id: 1/s);
  expect(existsSync(`${testEnv.repo}/../post-merge-ran`)).toBe(true);
});

test("merge keeps uncommitted work that the branch would overwrite, and honours merge.ff=only", async () => {
  const { testEnv, git, finishTask, merge, commit } = await createMergeSimulation();
  const run = await finishTask("t", "echo Task > title", NO_PROOF);
  testEnv.runShell("echo Mine > title");
  expect((await merge([run])).t).toMatchObject({ reasonCode: "checkout", output: expect.stringContaining("title") });
  expect(git("status --short")).toBe("M title");
  expect(testEnv.readFile("title")).toBe("Mine\n");

  commit("git checkout -q title; git config merge.ff only; touch other");
  expect((await merge([run])).results).toEqual(["t: not-fast-forward"]);
  git("switch -q --detach");
  await expect(merge([run])).rejects.toThrow("is not on a branch");
});

test("merge verifies again if the branch moves during the criteria", async () => {
  const { testEnv, git, finishTask, merge } = await createMergeSimulation();
  const run = await finishTask("t", CALL_OLD_NAME, NO_PROOF);
  const onVerify = vi.fn().mockImplementationOnce(() => testEnv.runShell(`${RENAME_FUNCTION}; git commit -qam Rename`));
  expect((await merge([run], { onVerify })).results).toEqual(["t: criteria"]);
  expect(onVerify).toHaveBeenCalledTimes(2);
  expect(git("log -1 --format=%s")).toBe("Rename");
});

test("a merge that is killed changes nothing, and the next one removes its copy and processes", async () => {
  const { testEnv, git, finishTask, merge } = await createMergeSimulation();
  const marker = `${testEnv.env.HOME}/.started`;
  const run = await finishTask("t", ":", {
    ...NO_PROOF,
    onMerge: `test -e "${marker}" || { touch "${marker}"; sleep 600; }`,
  });
  const head = git("rev-parse HEAD");
  const child = testEnv.spawn(process.execPath, [getBinPath("night-watch"), "merge"]);
  await expect.poll(() => existsSync(marker), { timeout: 30_000 }).toBe(true);
  const exited = new Promise((resolve) => child.on("exit", resolve));
  child.kill("SIGKILL");
  await exited;
  expect([git("rev-parse HEAD"), git("status --short")]).toEqual([head, ""]);

  expect((await merge([run])).results).toEqual(["t: merged"]);
  expect(listMergeCopies(testEnv)).toEqual([]);
  expect((await testEnv.listProcesses()).filter(({ command }) => command.includes("sleep 600"))).toEqual([]);
});

test("a skipped merge shows an early failure of a long log, and /watch merge does not label progress as an error", async () => {
  const { testEnv, finishTask } = await createMergeSimulation();
  await finishTask("t", ":", { ...NO_PROOF, onMerge: "seq 100; echo TypeError: early failure; seq 100; exit 1" });

  const { stderr } = await testEnv.run("pi", ["-p", "/watch merge"]);
  expect(stderr).toMatch(/^The command did not succeed\. Its output follows\.\nVerifying t merged with main\.\n/);
  expect(stderr).toContain("TypeError: early failure");
});
