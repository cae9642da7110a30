import { expect, test } from "vitest";
import { startCountedTask } from "../verify/start-counted-task.ts";

const FORMAT_STAGED_FILES = `for file in $(git diff --cached --name-only); do
  tr A-Z a-z < "$file" > .formatted; mv .formatted "$file"
done`;

function startTaskWithHook(hook, flags = ["--worktree"]) {
  return startCountedTask({
    files: { sum: "wrong\n", "test.sh": "grep -q right sum\n", "hooks/pre-commit": `#!/bin/sh\n${hook}\n` },
    before: "chmod +x hooks/pre-commit; git commit -qam Hook --no-verify; git config core.hooksPath hooks",
    criteria: "sh test.sh",
    flags,
  });
}

test.each([
  ["stages its changes", `${FORMAT_STAGED_FILES}; git add -u`, ""],
  ["fails after a change", `${FORMAT_STAGED_FILES}; git diff --quiet`, ""],
  ["the worker skipped", `${FORMAT_STAGED_FILES}; git add -u`, "git commit -qam Fix --no-verify"],
])("a formatting hook that %s runs before verification", async (_title, hook, commit) => {
  const { runRound, countRuns, testEnv, branch } = await startTaskWithHook(hook);
  expect(await runRound(`echo RIGHT > sum; ${commit}`)).toMatchObject({
    state: "DONE",
    states: ["PASS"],
    cautions: [],
  });
  expect(testEnv.runShell(`git show ${branch}:sum`)).toBe("right");
  expect(countRuns()).toBe(3);
});

test("a hook that rejects the work gives its output to the worker, and the criteria do not run", async () => {
  const { check, countRuns } = await startTaskWithHook("! git diff --cached | grep TODO");
  countRuns();
  const report = await check("echo right TODO > sum; git commit -qam Fix --no-verify");
  expect(report).toMatchObject({ cause: "commit", isCommittable: false });
  expect(report.message).toContain("+right TODO");
  expect(countRuns()).toBe(0);
});

test("no hook runs for a task that does not commit", async () => {
  const { check } = await startTaskWithHook("exit 1", []);
  expect((await check("echo right > sum")).cause).toBeUndefined();
});
