import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { describeCheckout, FIX, startSumTask } from "./support.ts";

const LINES = "seq 9 > lines; git add lines; git commit -qm lines";
const editLine = (number, text) => `sed '${number}s/.*/${text}/' lines > lines.new; mv lines.new lines`;

test("DONE merges the work with the user's edits and commits, unstaged, and undo takes back only the work", async () => {
  const { testEnv, runRound, check, runCliOk } = await startSumTask({ before: LINES });
  await check(`${FIX}; ${editLine(1, "worker")}; mkdir out; echo new > out/new; rm README.md`);
  testEnv.runShell(
    `${editLine(9, "user")}; echo mine > mine; echo 1 > committed; git add committed; git commit -qm user`,
  );
  expect(await runRound(":")).toMatchObject({ state: "DONE", cautions: [], applied: true });
  expect(testEnv.runShell("git status --porcelain; sed -n '1p;9p' lines")).toBe(
    "D README.md\n M lines\n M sum\n?? mine\n?? out/\nworker\nuser",
  );
  expect(await runCliOk("diff")).not.toMatch(/user|mine/);

  testEnv.runShell("echo later > out/later");
  await runCliOk("undo");
  await runCliOk("clean");
  expect(testEnv.runShell("git status --porcelain -uall; sed -n '1p;9p' lines; git log -1 --format=%s")).toBe(
    "M lines\n?? mine\n?? out/later\n1\nuser\nuser",
  );
});

test("each kind of change is applied, and undo restores the user's files byte for byte", async () => {
  const { testEnv, runRound, runCliOk, runInWorkspace } = await startSumTask({
    files: {
      ".gitattributes": "*.txt text\n*.nb filter=strip\n",
      "to-directory": "f",
      "to-file/inner": "i",
      script: "s",
    },
    before: `git config filter.strip.clean 'grep -v output'; printf 'code\\noutput\\n' > book.nb; printf 'a\\r\\nb\\n' > mixed.txt
      echo private > private; chmod 600 private`,
  });
  const before = describeCheckout(testEnv);
  writeFileSync(
    Buffer.from(`${runInWorkspace("pwd")}/${process.platform === "linux" ? "caf\xe9" : "cafe"}`, "latin1"),
    "x",
  );
  await runRound(`${FIX}; echo more | tee -a book.nb mixed.txt >> private; chmod +x script; ln -s sum link
    rm -r to-directory to-file; mkdir to-directory; echo 1 | tee to-file > to-directory/inner; mkdir locked; touch locked/a; chmod 555 locked`);
  expect(
    testEnv.runShell("cat caf* to-file to-directory/inner link; ls locked; ls -l private script | cut -c1-4"),
  ).toBe("x1\n1\nright\na\n-rw-\n-rwx");
  expect(testEnv.runShell("ls -l private | cut -c1-10")).toBe("-rw-------");
  await runCliOk("undo");
  expect(describeCheckout(testEnv)).toBe(before);
});

test.each([
  ["an edit of the same line", "echo mine > sum", "git checkout -q sum", /conflicts with your version of sum/],
  ["another branch", "git switch -qc other", "git switch -q main", /on the branch other, but the task began on main/],
  ["a merge in progress", "git rev-parse HEAD > .git/MERGE_HEAD", "rm .git/MERGE_HEAD", /A merge is in progress/],
  ["an ignored file at a new path", "echo mine > new.db", "rm new.db", /conflicts with your version of new\.db/],
  ["a link in the place of a directory", "ln -s .. out", "rm out", /in the way of out\/new/],
])("with %s in the checkout, nothing is written until apply can succeed", async (_, cause, remedy, message) => {
  const { testEnv, runRound, runCli, runCliOk } = await startSumTask();
  testEnv.runShell(cause);
  const describeState = () => testEnv.runShell("git status --porcelain --ignored; cat sum; ls ..");
  const before = describeState()
    .replace(/^.*night-watch-t.*\n?/gm, "")
    .trim();
  const done = await runRound(`${FIX}; mkdir out; echo new | tee out/new > new.db; git add -f new.db`);
  expect(done).toMatchObject({ state: "DONE", applied: false, cautions: [expect.stringMatching(message)] });
  expect((await runCli("apply")).stderr).toMatch(message);
  expect((await runCli("clean")).stderr).toContain("work that is not in your checkout");
  expect(describeState()).toBe(before);
  testEnv.runShell(remedy);
  await runCliOk("apply");
  expect(JSON.parse(await runCliOk("status", "--json"))).toMatchObject({ applied: true, cautions: [] });
  expect(testEnv.runShell("cat sum out/new")).toBe("right\nnew");
});

/** Makes the command's `index`th change of the checkout fail with ENOSPC, or kills the command there. */
function injectFault(testEnv, index, fault) {
  testEnv.writeFile(
    "../fault.cjs",
    `const fs = require("node:fs");
    const { renameSync } = fs;
    let count = 0;
    fs.renameSync = (from, to) => {
      if (String(from).includes(".staging-") && ++count === ${index}) {
        if (${fault === "kill"}) process.kill(process.pid, "SIGKILL");
        throw Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" });
      }
      renameSync(from, to);
    };`,
  );
  return { env: { ...testEnv.env, NODE_OPTIONS: `--require ${testEnv.root}/fault.cjs` } };
}

test("a full disk changes nothing, a kill is reported, and a retry of undo or apply completes", async () => {
  const { testEnv, runRound, runCliOk } = await startSumTask({ files: { a: "0", b: "0", c: "0" } });
  const original = describeCheckout(testEnv);
  await runRound(`${FIX}; echo 1 | tee a b new; rm c`);
  const applied = describeCheckout(testEnv);
  for (const [command, from, to] of [
    ["undo", applied, original],
    ["apply", original, applied],
  ]) {
    const { code, stderr } = await testEnv.runBin("night-watch", [command], injectFault(testEnv, 3, "full"));
    expect([code, stderr, describeCheckout(testEnv)]).toEqual([
      1,
      expect.stringContaining("No file was changed"),
      from,
    ]);
    await testEnv.runBin("night-watch", [command], injectFault(testEnv, 2, "kill"));
    expect(await runCliOk("status")).toContain(`An ${command} was interrupted`);
    await runCliOk(command);
    expect(describeCheckout(testEnv)).toBe(to);
  }
  await runCliOk("undo");
  expect(describeCheckout(testEnv)).toBe(original);
});

test("a halted task writes nothing, and apply --round and undo --round move between its rounds", async () => {
  const { testEnv, runRound, runCliOk } = await startSumTask({ flags: ["--max-rounds", "2"] });
  await runRound("echo 1 > sum");
  expect(await runRound("echo 2 > sum")).toMatchObject({ state: "HALT_BUDGET", applied: false });
  const values = [testEnv.readFile("sum")];
  for (const args of [["apply", "--round", "1"], ["apply"], ["undo", "--round", "1"], ["undo"]]) {
    await runCliOk(...args);
    values.push(testEnv.readFile("sum"));
  }
  expect(values).toEqual(["wrong\n", "1\n", "2\n", "1\n", "wrong\n"]);
});

test("undo needs --force over the user's conflicting edit, which clean then keeps", async () => {
  const { testEnv, runRound, runCli, runCliOk } = await startSumTask();
  await runRound(FIX);
  testEnv.writeFile("sum", "better\n");
  expect((await runCli("undo")).stderr).toContain("conflicts with your version of sum");
  await runCliOk("undo", "--force");
  const [, directory] = /They are now in (.*)/.exec(await runCliOk("clean"));
  expect([testEnv.readFile("sum"), testEnv.readFile(`${directory}/sum`)]).toEqual(["wrong\n", "better\n"]);
  expect(testEnv.readFile(`${directory}/undone-work.patch`)).toContain("+right");
});

test("a resume takes in a corrected test and a new key, and gives a conflict to the worker", async () => {
  const { testEnv, runRound, resume, runCliOk } = await startSumTask({ flags: ["--criteria-files", "test.sh"] });
  await runRound("echo half > sum; echo 1 > work; git add work; git commit -qm 'Begin the work'", {
    question: "Which value?",
  });
  testEnv.runShell("echo 'grep -q $(cat .env) sum' > test.sh; echo correct > .env; echo user > sum");
  await resume("--note", "See the test.");
  const first = await runRound("echo correct >> sum; git log -1 --format=%s");
  expect([first.worker, first.workerOutput]).toEqual([
    expect.stringMatching(/conflict markers.*- sum/s),
    "Begin the work",
  ]);
  expect(first.checkFailure).toContain("still have conflict markers: sum.");
  expect(await runRound("echo correct > sum")).toMatchObject({ state: "DONE", cautions: [], applied: true });
  expect((await runCliOk("diff")).match(/^[-+]\w+/gm)).toEqual(["-user", "+correct", "+1"]);
});

test("after a resume of applied work, the diff and undo cover all of it, without the user's edits", async () => {
  const { testEnv, runRound, resume, runCliOk } = await startSumTask({ before: LINES });
  await runRound(`${FIX}; ${editLine(1, "first")}`);
  testEnv.runShell(editLine(5, "user"));
  await resume("--note", "More.");
  expect(await runRound(editLine(9, "second"))).toMatchObject({ state: "DONE", cautions: [], applied: true });
  expect((await runCliOk("diff")).match(/^\+\w+/gm)).toEqual(["+first", "+second", "+right"]);
  await runCliOk("undo");
  expect(testEnv.runShell("sed -n '1p;5p;9p' lines; cat sum")).toBe("1\nuser\n9\nwrong");
});

test("--in-place edits the checkout, ignores what the criteria write, and can be undone", async () => {
  const { testEnv, runRound, runCliOk, workspace } = await startSumTask({
    flags: ["--in-place"],
    before: "echo draft > draft",
    criteria: "date > report.xml; sh test.sh",
  });
  expect(workspace).toBe(testEnv.repo);
  const done = await runRound(`${FIX}; rm draft`);
  expect(done).toMatchObject({ state: "DONE", applied: true, cautions: [expect.stringContaining("not verified")] });
  expect((await runCliOk("diff")).match(/^diff.*/gm)).toEqual(["diff --git a/draft b/draft", "diff --git a/sum b/sum"]);
  await runCliOk("undo");
  expect(testEnv.runShell("cat sum draft")).toBe("wrong\ndraft");
});
