import { expect, test } from "vitest";
import { markTime } from "../../../src/night-watch/isolation/changed-files.ts";
import { copyDirectory } from "../../../src/night-watch/isolation/copy-directory.ts";
import { restoreDirectory } from "../../../src/night-watch/isolation/restore-directory.ts";
import { createTestEnvironment } from "../../temp-environment.ts";
import { FIX, startSumTask } from "./support.ts";

test("a reset restores the template after each kind of damage", async () => {
  const testEnv = await createTestEnvironment();
  testEnv.runShell(`mkdir -p a/b/c d/b readonly; echo 1 > a/b/c/file; echo 2 > d/b/other; echo 3 > readonly/file; ln -s a link
    echo 4 > "$(printf 'caf\\351')"; chmod 555 readonly; touch -r a/b d/b`);
  const [template, target, timestampFile] = [testEnv.repo, `${testEnv.root}/copy`, `${testEnv.root}/timestamp`];
  const describeFiles = (root) =>
    testEnv.runShell(
      "find . | sort; find . -type f -exec cksum {} + | sort; ls -ld a/b a/b/c/file readonly | cut -c1-10",
      root,
    );
  await copyDirectory(template, target);
  for (const script of [
    "touch -r a/b/c/file ../time; echo 9 > a/b/c/file; touch -r ../time a/b/c/file",
    "rm -r a/b; mkdir -p new/deep; touch new/deep/file",
    "mv a swapped; mv d a; mv swapped d",
    "rm -r a; echo file > a; rm link; mkdir link",
    "mv a moved; ln -s moved a",
    "chmod 000 a/b; chmod 777 readonly; echo 9 > readonly/file; touch readonly/new; chmod 555 readonly",
    "echo 9 > caf*; mkdir -p locked/in; chmod 500 locked",
    "rm -rf .git",
  ]) {
    await markTime(timestampFile);
    testEnv.runShell(script, target);
    await restoreDirectory({ template, target, timestampFile, sourceFiles: new Set() });
    expect(describeFiles(target), script).toBe(describeFiles(template));
  }
  testEnv.runShell("chmod 755 readonly ../copy/readonly");
});

test.each([
  ["in node_modules", "node_modules/dep/index.js"],
  ["in a cache", "node_modules/.cache/fix"],
  ["in an ignored build directory", "dist/sum"],
])("a fix that is only %s fails, and the worker is told why", async (_, path) => {
  const { check } = await startSumTask({ files: { "test.sh": `grep -qs right sum ${path}\n` } });
  const { cause, message } = await check(`mkdir -p $(dirname ${path}); echo right > ${path}`);
  expect([cause, message]).toEqual(["criteria", expect.stringContaining(`these ignored paths: ${path}.`)]);
});

test("what one run writes, such as a golden file, does not help the next", async () => {
  const { check } = await startSumTask({ criteria: "cmp sum app.db || { cp sum app.db; false; }" });
  expect([(await check()).cause, (await check()).cause]).toEqual(["criteria", "criteria"]);
});

test("two rounds that pass only in the workspace halt the task, and name the difference and --no-proof", async () => {
  const { runRound, resume } = await startSumTask({
    criteria: "grep -q right dist/sum; touch report.xml; test -e dist",
  });
  const work = `${FIX}; mkdir -p dist; cp sum dist`;
  expect((await runRound(work, { summary: "Fix it." })).state).toBe("RUNNING");
  const halted = await runRound(work, { summary: "Fix it." });
  expect([halted.state, halted.reason]).toEqual(["HALT_ERROR", expect.stringMatching(/dist\/sum.*--no-proof/)]);
  await resume("--no-proof");
  expect(await runRound(":")).toMatchObject({
    state: "DONE",
    cautions: [expect.stringContaining("not verified on a copy")],
  });
});

test("a changed lockfile is installed in the copy once, and its dependencies are no warning", async () => {
  const { testEnv, runRound, check } = await startSumTask({
    files: { "package-lock.json": "1\n" },
    flags: ["--setup", 'mkdir -p node_modules; cp package-lock.json node_modules/dep; echo >> "$HOME/installs"'],
    criteria: "grep -q 2 node_modules/dep && sh test.sh",
  });
  await check("echo 2 > package-lock.json");
  expect(await runRound(FIX)).toMatchObject({ state: "DONE", cautions: [] });
  // The set-up ran in both copies at the start, and once more for the new lockfile.
  expect(testEnv.readFile(`${testEnv.home}/installs`)).toHaveLength(3);
});

test.each([
  ["a build directory", "mkdir -p crate/target; touch crate/target/CACHEDIR.TAG crate/target/app", "crate/target/"],
  ["a large file", "head -c 11000000 /dev/zero > big", "big"],
])("%s that git does not ignore is a violation, and is never committed", async (_, script, path) => {
  const { testEnv, runRound } = await startSumTask({ flags: ["--worktree"] });
  const { checkFailure } = await runRound(`${FIX}; ${script}; git add -A; git commit -qm all`);
  expect(checkFailure).toContain(`git does not ignore them: ${path}.`);
  expect(await runRound(`git rm -qr --cached ${path}; echo /${path} >> .gitignore`)).toMatchObject({ state: "DONE" });
  expect(testEnv.runShell("git log --format= --name-only main..night-watch/t")).toBe(".gitignore\nsum");
});

test("a declared ignored file is verified, and delivered only where the user has none", async () => {
  const { testEnv, runRound, runCliOk } = await startSumTask({
    before: "echo mine > old.db",
    criteria: "grep -q new new.db && grep -q new old.db",
  });
  const { state, cautions } = await runRound("echo new | tee new.db > old.db; echo 1 > source", { intended: ["*.db"] });
  expect(state).toBe("DONE");
  expect(cautions).toContainEqual(expect.stringMatching(/not in the diff: new\.db, old\.db\. .*delivered: new\.db\.$/));
  expect(testEnv.runShell("cat new.db old.db")).toBe("new\nmine");
  await runCliOk("undo");
  expect(testEnv.runShell("ls *.db")).toBe("old.db");
});

test("a task that ends keeps the worker's small ignored files for a resume, and names those that it drops", async () => {
  const { testEnv, task, runRound, resume, runInWorkspace, runCliOk } = await startSumTask();
  await runRound(
    "echo notes > notes.db; mkdir dist node_modules; head -c 11000000 /dev/urandom > dist/app; touch node_modules/a",
    { question: "May I?" },
  );
  expect(await runCliOk("status")).toContain("too large to keep: dist");
  expect(Number.parseInt(testEnv.runShell(`du -sk '${task.path}'`), 10)).toBeLessThan(1024);
  expect(await runCliOk("list")).toMatch(/ 0\.\d MB /);
  await resume("--note", "Yes.");
  expect(runInWorkspace("ls")).toBe("README.md\nnotes.db\nsum\ntest.sh");
});
