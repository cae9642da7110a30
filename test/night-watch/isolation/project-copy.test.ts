import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { selectOmittedPaths } from "../../../src/night-watch/isolation/project-copy.ts";
import { FIX, startSumTask } from "./support.ts";

const MODES = [
  ["by default", []],
  ["with --worktree", ["--worktree"]],
];
const ORIGIN = "git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q";
const cloneOver = (options) =>
  `git config uploadpack.allowFilter true; mv "$PWD" ../upstream; cd ..; git clone -q ${options} "file://$PWD/upstream" "my project"; cd "my project"`;

describe.each(MODES)("%s", (_, flags) => {
  test("nothing that the worker does to files, config, stashes or remotes reaches the user", async () => {
    const { testEnv, runRound, runInWorkspace } = await startSumTask({
      flags,
      before: `${ORIGIN}; mkdir data; seq 100 > data/rows.csv; echo rows > app.db; echo "DB=$PWD/app.db" > .env
        ln -s "$PWD/data" node_modules; echo stashed >> sum; git stash -q; git worktree add -q ../other; echo draft > draft`,
    });
    const before = testEnv.runShell("cat data/rows.csv app.db draft .git/config ../other/.git; git stash list");
    expect(runInWorkspace("git push origin HEAD:main 2>&1 || true")).toContain("--allow-push");
    expect(runInWorkspace("git push ../origin.git HEAD:other 2>&1 || true")).toContain("--allow-push");
    const { state } = await runRound(
      `: > data/rows.csv; : > "$(cut -d= -f2 .env)"; : > node_modules/rows.csv; git fetch -q; git worktree repair
      git config core.hooksPath /dev/null; git stash drop -q; git -C "$(git rev-parse --git-common-dir)/.." clean -qfdx`,
      { question: "May I?" },
    );
    expect(state).toBe("HALT_BLOCKED");
    expect(testEnv.runShell("cat data/rows.csv app.db draft .git/config ../other/.git; git stash list")).toBe(before);
    expect(testEnv.runShell("git -C ../origin.git branch --format='%(refname:short)'")).toBe("main");
  });

  test.each([
    [
      "a blobless sparse clone",
      `mkdir docs; echo x > docs/a; git add .; git commit -qm docs; ${cloneOver("--filter=blob:none --sparse")}`,
    ],
    ["a shallow clone", `git commit -qm second --allow-empty; ${cloneOver("--depth 1")}`],
    ["a linked worktree", 'mv "$PWD" ../main; cd ../main; git worktree add -q -b feature "../my project"'],
    [
      "a repository with linked objects that allows no file protocol",
      'mv .git/objects ../objects; ln -s "$TEST_ROOT/objects" .git/objects; git config --global protocol.file.allow never; git checkout -q --detach',
    ],
    [
      "a project with a submodule",
      "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib",
    ],
  ])("a fix in %s is DONE with no warning", async (_, before) => {
    const { testEnv, runRound, runInWorkspace } = await startSumTask({ flags, before });
    expect(runInWorkspace("git status --porcelain")).toBe("");
    expect(await runRound(FIX)).toMatchObject({ state: "DONE", cautions: [] });
    if (flags.length > 0) testEnv.runShell("git merge -q --no-ff --no-commit night-watch/t");
    expect(testEnv.runShell("git diff HEAD --name-status; cat sum")).toBe("M\tsum\nright");
  });
});

test("--allow-push lets the worker push", async () => {
  const { testEnv, runInWorkspace } = await startSumTask({ before: ORIGIN, flags: ["--allow-push"] });
  runInWorkspace("git push -q origin HEAD:other");
  expect(testEnv.runShell("git -C ../origin.git rev-parse other")).toBe(testEnv.runShell("git rev-parse HEAD"));
});

test("a copy keeps the settings that come from includeIf", async () => {
  const { runInWorkspace } = await startSumTask({
    before: `printf '[user]\\nemail = "a\\\\"b@example.invalid"\\n' > ../work.inc; git config --global "includeIf.gitdir:$PWD/.path" "$TEST_ROOT/work.inc"`,
  });
  expect(runInWorkspace("git config user.email")).toBe('a"b@example.invalid');
});

test.each([
  ["is outside git", "rm -rf .git"],
  ["has no commit", "rm -rf .git; git init -q"],
])("a project that %s gets its fix, and no copy remains", async (_, before) => {
  const { testEnv, runRound } = await startSumTask({ before });
  expect(await runRound(FIX)).toMatchObject({ state: "DONE", cautions: [], applied: true });
  expect([testEnv.readFile("sum"), testEnv.runShell("ls -A ..")]).toEqual(["right\n", "my home\nmy project"]);
});

test("a change inside a submodule is applied by default, and is a violation on a branch", async () => {
  const before =
    "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib";
  const work = `${FIX}; echo patched > lib/README.md`;
  const { testEnv, runRound, start } = await startSumTask({ before });
  const { check } = await start("--worktree", "--slug", "branch");
  expect((await check(work)).message).toContain("submodules or nested repositories: lib.");
  await runRound(work);
  expect(testEnv.readFile("lib/README.md")).toBe("patched\n");
});

test("a worktree starts from HEAD with the ignored files, and keeps neither them nor a copy afterwards", async () => {
  const { testEnv, runRound, runInWorkspace, workspace } = await startSumTask({
    flags: ["--worktree"],
    before:
      "mkdir node_modules; echo dep > node_modules/dep; echo edit >> README.md; git add README.md; echo draft > draft",
    criteria: "cat node_modules/dep && sh test.sh",
  });
  expect(runInWorkspace("git status --porcelain --ignored; git branch --show-current")).toBe(
    "!! node_modules/\nnight-watch/t",
  );
  expect(await runRound(`${FIX}; echo notes > notes.db`)).toMatchObject({ state: "DONE", cautions: [] });
  expect(runInWorkspace("git status --porcelain --ignored")).toBe("!! notes.db");
  expect([existsSync(`${workspace}--verify`), testEnv.readFile("sum")]).toEqual([false, "wrong\n"]);
});

test("the start warns of a link that the set-up makes to the checkout, and of a tracked file that names it", async () => {
  const { task } = await startSumTask({
    flags: ["--worktree", "--setup", 'ln -s "../my project/node_modules" node_modules'],
    before: 'mkdir node_modules; echo "$PWD/app.db" > settings.ini; git add .; git commit -qm settings',
  });
  expect(task.readManifest().copyWarnings).toEqual([
    expect.stringMatching(/^These links lead back to your checkout.*: node_modules\.$/),
    expect.stringMatching(/^These files contain the path of your checkout.*: settings\.ini\.$/),
  ]);
});

test("ignored paths past maxCopyMb are omitted and named, and those in linkPaths are linked", async () => {
  const { testEnv, task, runInWorkspace, runRound } = await startSumTask({
    config: { maxCopyMb: 1, linkPaths: ["data"] },
    before: "mkdir dist data; head -c 2000000 /dev/zero | tee dist/big > data/big; echo small > app.db",
  });
  expect(runInWorkspace("ls -d dist app.db 2>/dev/null; readlink data")).toBe(`app.db\n${testEnv.repo}/data`);
  expect(task.readManifest().copyWarnings).toEqual([expect.stringContaining("maxCopyMb is 1: dist.")]);
  expect(await runRound(FIX)).toMatchObject({ state: "DONE", cautions: [] });
});

test.each([
  [100, []],
  [99, ["large"]],
  [39, ["medium", "large"]],
])("with a limit of %i bytes, %j are omitted", (maxBytes, expected) => {
  expect(selectOmittedPaths(Object.entries({ large: 60, small: 10, medium: 30 }), maxBytes)).toEqual(expected);
});

test("the criteria test the copy although a Python elsewhere has the checkout installed as editable", async () => {
  const { check } = await startSumTask({
    before: `mkdir -p ../venv/bin ../venv/lib/python3.12/site-packages; echo "$PWD" > ../venv/lib/python3.12/site-packages/app.pth
      printf '#!/bin/sh\\ngrep -q right "\${PYTHONPATH%%%%:*}/sum"' > ../venv/bin/pytest; chmod +x ../venv/bin/pytest
`,
    criteria: (testEnv) => `${testEnv.root}/venv/bin/pytest`,
    flags: ["--no-proof"],
  });
  expect((await check()).cause).toBe("criteria");
  expect((await check(FIX)).cause).toBeUndefined();
});

test("a worktree with --setup that lacks the criteria's program halts before round 1", async () => {
  const { state, reason } = await startSumTask({
    flags: ["--worktree", "--setup", "true"],
    before: "mkdir -p .venv/bin; touch .venv/bin/pytest",
    criteria: ".venv/bin/pytest",
  });
  expect([state, reason]).toEqual([
    "HALT_ERROR",
    expect.stringMatching(/criteria run .venv.bin.pytest.*lacks it.*--setup/),
  ]);
});

test("--worktree is refused if no commit can be signed", async () => {
  const before = "git config commit.gpgSign true; git config gpg.program false";
  await expect(startSumTask({ before, flags: ["--worktree"] })).rejects.toThrow(
    /signing a commit failed.*commit\.gpgSign/s,
  );
});

test("the supervisor's index and ref updates run no hook, from a directory or from the config", async () => {
  const { testEnv, runRound } = await startSumTask({
    flags: ["--worktree"],
    before: `printf '#!/bin/sh\\necho "$PWD" >> "%s/hook-calls"\\n' "$TEST_ROOT" > .git/hooks/post-index-change
      chmod +x .git/hooks/post-index-change; : > ../hook-calls
      git config --global hook.log.event post-index-change
      git config --global hook.log.command "'$PWD/.git/hooks/post-index-change'"`,
  });
  expect(testEnv.readFile("../hook-calls")).toBe("");
  expect(await runRound(FIX)).toMatchObject({ state: "DONE", cautions: [] });
});

test("a binary that contains the checkout's path is marked as outdated, and so is its Cargo dep-info file", async () => {
  const { runInWorkspace } = await startSumTask({
    files: { ".gitignore": "target\n" },
    before: `mkdir -p target/deps target/.fingerprint/app-0123456789abcdef target/.fingerprint/library-fedcba9876543210
      printf '\\0%s' "$PWD" > target/deps/fixture-0123456789abcdef; printf '\\0' > target/deps/liblibrary-fedcba9876543210.rlib
      for directory in target/.fingerprint/*; do printf '\\0' > "$directory/dep-unit"; done`,
  });
  expect(runInWorkspace("find target -type f -mtime +365 | sort").split("\n")).toEqual([
    "target/.fingerprint/app-0123456789abcdef/dep-unit",
    "target/deps/fixture-0123456789abcdef",
  ]);
});
