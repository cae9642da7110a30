import { expect, test } from "vitest";
import {
  askUser,
  callBash,
  callGate,
  gateCall,
  getPrompt,
  passReview,
  rejectReview,
} from "../../../harness/task-replies.ts";
import { createTaskFixture } from "./support.ts";

test("two worktree tasks run concurrently next to a dirty checkout, and each branch contains only its own changes", async () => {
  const slugs = ["a", "b"];
  const allWorkersStarted = Promise.withResolvers();
  const work = async (request) => {
    if (fixture.getPrompts("worker").length === slugs.length) allWorkersStarted.resolve();
    await allWorkersStarted.promise;
    return callBash(`cp installed ${/watch: (\w)/.exec(getPrompt(request))[1]}.txt`);
  };
  const fixture = await createTaskFixture({
    worker: [[work, askUser("More?")]],
    config: { worktreeSetup: "echo ready > installed" },
  });
  const { testEnv } = fixture;
  testEnv.runShell("echo dirty >> README.md");
  const start = (slug) => fixture.runCliOk("start", "--worktree", "--criteria", "date > stamp", "--slug", slug, "goal");
  for (const output of await Promise.all(slugs.map(start)))
    expect(output).toContain("without your uncommitted changes");

  for (const slug of slugs) {
    expect((await fixture.runCli("wait", slug)).code).toBe(7);
    expect(testEnv.runShell(`git log --format=%s --name-only main..night-watch/${slug}`)).toBe(
      `Change ${slug}.txt\n\n${slug}.txt`,
    );
  }
  expect(testEnv.runShell("git status --porcelain --branch")).toBe("## main\n M README.md");
  await fixture.runCliOk("clean", "a", "--force");
  expect(testEnv.runShell("git branch --format='%(refname:short)'")).toBe("main\nnight-watch/b");
});

test("a secret printed by a model or the criteria is redacted in views, commits and notifications", async () => {
  const key = "sk-live-4f9a77c1";
  const fixture = await createTaskFixture({
    files: { ".gitignore": ".env\n" },
    config: { notify: '{ echo "$NIGHTJAR_MESSAGE"; cat; } > "$TEST_ROOT/notified"' },
    worker: [[callBash("echo 1 > work"), callGate({ report: `Check with ${key}` }), askUser(`Is ${key} still good?`)]],
    reviewer: [[rejectReview(`${key} is refused.`)]],
  });
  const { testEnv } = fixture;
  testEnv.writeFile(".env", `API_KEY=${key}\n`);
  await fixture.runTask("--worktree", "--setup", 'cp "$TEST_ROOT/my project/.env" .', "--criteria", "cat .env");
  const views = await Promise.all([["status"], ["status", "--json"], ["log"]].map((args) => fixture.runCliOk(...args)));
  const stored = testEnv.readFile(".pi/night-watch/t/manifest.json");
  for (const text of [...views, stored, testEnv.readFile("../notified"), testEnv.runShell("git log night-watch/t")]) {
    expect([text.includes(key), text.includes("[secret]")], text).toEqual([false, true]);
  }
});

test("the repository's config applies in a subdirectory, and a failed setup command can be corrected", {
  tags: "extended",
}, async () => {
  const fixture = await createTaskFixture({
    files: { "pkg/verify.sh": "exit 1" },
    worker: [
      [
        callBash("echo : > verify.sh"),
        gateCall,
        callGate({ intended: ["verify.sh: it was wrong"] }),
        callGate({ intended: ["verify.sh"] }),
      ],
    ],
  });
  const { testEnv } = fixture;
  const config = { criteria: "sh verify.sh", worktreeSetup: "nmp ci" };
  testEnv.writeFile(".pi/night-watch/config.json", config);
  const start = ["start", "--wait", "--worktree", "goal"];
  const halted = await testEnv.runBin("night-watch", start, { cwd: `${testEnv.repo}/pkg` });
  expect(halted).toMatchObject({ code: 5, stdout: expect.stringContaining("The set-up command exited with code 127") });

  testEnv.writeFile(".pi/night-watch/config.json", { ...config, worktreeSetup: "true" });
  const settings = `${testEnv.agentDir}/settings.json`;
  testEnv.writeFile(settings, { ...JSON.parse(testEnv.readFile(settings)), defaultModel: "second" });
  const ended = await fixture.runUntilEnd("resume", "--wait");
  expect(ended).toMatchObject({ state: "DONE", models: { worker: "local/scripted" } });
  expect(fixture.getToolResults()[2]).toContain('name no file: ["verify.sh: it was wrong"]');
  const violation = "The work fails the criteria with the original version of pkg/verify.sh.";
  expect(ended.cautions[0]).toBe(`The worker declared an exception. ${violation}`);
  expect(fixture.getPrompts("reviewer")[0]).toContain(violation);
  expect((await testEnv.runBin("night-watch", ["status"], { cwd: ended.workspace })).stdout).toContain("goal: DONE");
});

test("an absolute path protects the worktree's copy, and every file that the worker created is committed or kept", {
  tags: "extended",
}, async () => {
  const appendStampCommand = "test ! -e lib.js || echo // $RANDOM$RANDOM >> lib.js";
  const fixture = await createTaskFixture({
    files: { "test/a.sh": "exit 0\n", lock: "1\n", ".gitignore": "scratch\nnode_modules\n" },
    reviewer: [[callBash(appendStampCommand), passReview()]],
    config: { worktreeSetup: "echo 2 > lock; mkdir scratch; touch scratch/seed" },
    worker: [
      [
        callBash("echo : > test/a.sh"),
        gateCall,
        callBash(
          "git checkout -q test; echo code > lib.js; echo notes > notes; echo findings > scratch/new; mkdir node_modules; touch node_modules/x",
        ),
        gateCall,
      ],
    ],
  });
  const { testEnv } = fixture;
  const ended = await fixture.startAndWait(
    "--worktree",
    "--criteria",
    appendStampCommand,
    "--criteria-files",
    `${testEnv.repo}/test`,
  );
  expect(ended.stdout).toMatch(/Goal +The goal\.\nPinned +test\/a\.sh\n/);
  expect(fixture.getToolResults()[1]).toContain("must be restored: test/a.sh");
  expect([ended.state, fixture.getPrompts("reviewer").length]).toEqual(["DONE", 1]);
  expect(testEnv.runShell("git diff --name-only main night-watch/t")).toBe("lib.js\nnotes");
  expect(testEnv.runShell("git show night-watch/t:lib.js")).toBe("code");

  testEnv.runShell("git merge -q night-watch/t");
  testEnv.runShell(`rm -rf '${ended.workspace}'`);
  for (const subcommand of ["diff", "report"]) expect(await fixture.runCliOk(subcommand)).toContain("+notes");
  const [keptDirectory] = /\/.*\/kept\/t-\w+/.exec(await fixture.runCliOk("clean"));
  expect(testEnv.runShell("grep -r '' .", keptDirectory)).toBe("./scratch/new:findings");
});

test("a worktree has the checkout's sibling directories, instructions and ignored files, and only the work is committed", {
  tags: "extended",
}, async () => {
  const fixture = await createTaskFixture({
    files: { ".gitignore": "CLAUDE.md\n.env\n" },
    worker: [
      [
        callBash("echo node_modules > .gitignore; echo 1 > work"),
        callGate({ summary: "Add the work\n\nIt was missing." }),
      ],
    ],
    reviewer: [[callBash("touch late"), passReview()]],
  });
  const { testEnv } = fixture;
  for (const [path, text] of [
    ["../AGENTS.md", "The parent's rule."],
    ["CLAUDE.md", "The ignored rule."],
    ["../common/a", ""],
    [".env", "TOKEN=hush"],
  ]) {
    testEnv.writeFile(path, text);
  }
  const ended = await fixture.startAndWait("--worktree", "--criteria", "test -e ../common/a -a -e .env -a -e work");
  expect(ended).toMatchObject({ state: "DONE", states: ["PASS"], workspace: `${testEnv.repo}.night-watch-t` });
  for (const role of ["worker", "reviewer"])
    expect(fixture.getRequests(role)[0].messages[0].text).toMatch(/(?=.*The parent's rule)(?=.*The ignored rule)/s);
  expect(fixture.getPrompts("reviewer")).toHaveLength(1);
  expect(testEnv.runShell("git log --format=%B --name-only main..night-watch/t")).toBe(
    "Add the work\n\nIt was missing.\n\nNight-watch: t, round 1\n\n\n.gitignore\nwork",
  );
  expect([...fixture.getPrompts("reviewer"), await fixture.runCliOk("report")].join()).not.toContain("hush");
  testEnv.runShell("git switch -q night-watch/t");
});
