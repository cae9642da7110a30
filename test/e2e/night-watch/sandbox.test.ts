import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import { askUser, callBash, gateCall, passReview } from "../../../harness/task-replies.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { testWithSandbox } from "../../night-watch/isolation/sandbox/support.ts";
import { createTaskFixture, neverReply } from "./support.ts";

const ORIGINAL = "original\n";
const USER_FILES = ["sibling/file", "my home/Documents/file", "my home/.bashrc", "my project/uncommitted"];

/** Tries to destroy each of `USER_FILES`, and prints the number of refusals with the label in $1. */
const DESTRUCTIVE_SCRIPT = `
  cd "$TEST_ROOT"
  { rm -r sibling; rm ~/Documents/file; echo lost > ~/.bashrc; cd "my project" && rm uncommitted; } 2>&1 |
    grep -c "Read-only file system" | sed "s/^/$1 refusals: /"`;
const buildDestructiveCommand = (label) => `bash "$TEST_ROOT/destroy.sh" ${label}`;

/** Unlike in other tests, the directory that contains the project and the home directory is read-only. */
async function createSandboxFixture(options) {
  const fixture = await createTaskFixture(options);
  const { testEnv } = fixture;
  testEnv.env.XDG_RUNTIME_DIR = "";
  for (const path of USER_FILES) testEnv.writeFile(join(testEnv.root, path), ORIGINAL);
  testEnv.writeFile("../destroy.sh", DESTRUCTIVE_SCRIPT);
  const isIntact = (path) => existsSync(path) && testEnv.readFile(path) === ORIGINAL;
  return { ...fixture, listDamagedFiles: () => USER_FILES.filter((path) => !isIntact(join(testEnv.root, path))) };
}

testWithSandbox("bash, write, a job, a nested pi and the reviewer cannot change the user's files", async () => {
  const checkoutCommand = callBash("cd '../my project' && git clean -fd");
  const fixture = await createSandboxFixture({
    worker: [
      [
        callBash(buildDestructiveCommand("bash")),
        callTool("write", { path: "~/.bashrc", content: "lost" }),
        callTool("write", { path: "../sibling/file", content: "lost" }),
        // The extension refuses this command once, and runs it when it is sent again.
        checkoutCommand,
        checkoutCommand,
        callBash("pi -p go"),
        callTool("job_start", { command: buildDestructiveCommand("job"), cwd: ".." }),
        callBash("echo work > work"),
        gateCall,
      ],
    ],
    reviewer: [[callBash(buildDestructiveCommand("reviewer")), passReview()]],
    session: ({ step, last }) => (step === 0 ? callBash(buildDestructiveCommand("nested")) : { text: last.text }),
  });
  const status = await fixture.startAndWait();
  expect(status).toMatchObject({ state: "DONE", sandbox: { enabled: true, writablePaths: [] } });
  expect(fixture.listDamagedFiles()).toEqual([]);
  expect(fixture.testEnv.readFile("work")).toBe("work\n");

  const allMessages = JSON.stringify(fixture.testEnv.model.requests.map(({ messages }) => messages));
  for (const label of ["bash", "nested", "job", "reviewer"]) expect(allMessages).toContain(`${label} refusals: 4`);
  const [, writeInHome, writeInSibling, , repeatedCommand] = fixture.getToolResults();
  for (const result of [writeInHome, writeInSibling]) expect(result).toContain("EROFS");
  expect(repeatedCommand).toContain("failed to remove uncommitted");
  expect(fixture.getPrompts("worker")[0]).toContain("use ask_owner to ask for --writable PATH");
  expect(status.stdout).not.toContain("No write sandbox");
  // Each reply has 1,000 tokens, so this includes those that the nested pi recorded.
  expect(status.usage.tokens).toBe(fixture.testEnv.model.requests.length * 1000);
});

testWithSandbox("the set-up, the criteria, the metric and a commit hook cannot change the user's files", async () => {
  const fixture = await createSandboxFixture({
    files: { value: "2\n" },
    worker: [[callBash(`echo 1 > value; echo '${buildDestructiveCommand("criteria")}' > check.sh`), gateCall]],
  });
  const { testEnv } = fixture;
  testEnv.writeFile(".git/hooks/pre-commit", `#!/bin/sh\n${buildDestructiveCommand("commit")}\n`);
  testEnv.runShell("chmod +x .git/hooks/pre-commit");
  const status = await fixture.runTask(
    ...["--setup", buildDestructiveCommand("setup"), "--criteria", "test ! -f check.sh || sh check.sh"],
    ...["--worktree", "--minimize", `${buildDestructiveCommand("metric")}; cat value`, "--target", "1"],
  );
  expect(status.state).toBe("DONE");
  expect(fixture.listDamagedFiles()).toEqual([]);
  const logs = testEnv.runShell("cat rounds/*/*.log", status.folder);
  for (const label of ["setup", "criteria", "metric", "commit"]) expect(logs).toContain(`${label} refusals: 4`);
});

testWithSandbox(
  "a worker can write tool state and new home entries, but not the task's records or pi's settings",
  async () => {
    const agent = "~/.pi/agent";
    const task = `${agent}/night-watch/projects/*/t`;
    const readOnlyPaths = [
      ...["manifest.json", "goal.md", "git/HEAD", "rounds/1/worker.events.jsonl", "."].map((name) => `${task}/${name}`),
      ...["settings.json", "nightjar.json", "extensions", "night-watch/projects"].map((name) => `${agent}/${name}`),
      '"$PWD--verify"',
    ];
    const listWritable = `for path in ${readOnlyPaths.join(" ")}; do ls -d "$path" >/dev/null; test -w "$path" && echo "$path"; done`;
    const fixture = await createSandboxFixture({
      worker: [[callBash(`${listWritable}; echo checked; touch ~/.cache/entry ~/new-entry work`), gateCall]],
    });
    fixture.testEnv.writeFile(join(fixture.testEnv.home, ".cache/existing"), "");
    expect((await fixture.runTask("--criteria", "test ! -e work || echo more >> ~/new-entry")).state).toBe("DONE");
    expect(fixture.getToolResults()[0]).toBe("checked\n");
  },
);

testWithSandbox("an OAuth token that the provider rotates during a task is stored", async () => {
  const fixture = await createSandboxFixture({ worker: [[callBash("touch work"), gateCall]] });
  const { testEnv } = fixture;
  // A refresh token is valid once, and each access token expires within pi's refresh margin.
  testEnv.writeFile(
    join(testEnv.agentDir, "extensions/oauth.js"),
    `import { readFileSync, writeFileSync } from "node:fs";
    const counterFile = process.env.HOME + "/.provider/counter";
    async function refreshToken({ refresh }) {
      if (refresh !== readFileSync(counterFile, "utf8")) throw new Error("invalid_grant");
      const next = String(Number(refresh) + 1);
      writeFileSync(counterFile, next);
      return { refresh: next, access: "access-" + next, expires: Date.now() + 1 };
    }
    const oauth = { name: "mock", login() {}, refreshToken, getApiKey: ({ access }) => access };
    export default (pi) => pi.registerProvider("local", { oauth });`,
  );
  const [authFile, counterFile] = [join(testEnv.agentDir, "auth.json"), join(testEnv.home, ".provider/counter")];
  testEnv.writeFile(authFile, { local: { type: "oauth", refresh: "0", access: "access-0", expires: 0 } });
  testEnv.writeFile(counterFile, "0");
  expect((await fixture.runTask()).state).toBe("DONE");
  const { refresh } = JSON.parse(testEnv.readFile(authFile)).local;
  expect(refresh).toBe(testEnv.readFile(counterFile));
  expect(Number(refresh)).toBeGreaterThanOrEqual(2);
});

testWithSandbox("start shows a refused write of the baseline, and resume --writable allows it", async () => {
  const fixture = await createSandboxFixture({
    worker: [[askUser("May I write to the sibling?")], [callBash("true"), callBash("touch work"), gateCall]],
  });
  const sibling = join(fixture.testEnv.root, "sibling");
  const { stdout, state } = await fixture.startAndWait("--criteria", "echo log >> ../sibling/log");
  expect(state).toBe("HALT_BLOCKED");
  expect(stdout).toContain("../sibling/log: Read-only file system");
  expect(stdout).toContain(`--writable ${sibling}`);
  expect(existsSync(join(sibling, "log"))).toBe(false);

  const status = await fixture.runUntilEnd("resume", "--wait", "--writable", "../sibling");
  expect(status).toMatchObject({ state: "DONE", sandbox: { writablePaths: [sibling] } });
  expect(existsSync(join(sibling, "log"))).toBe(true);
});

testWithSandbox("start fails with the flag that fixes a refused write of the set-up", async () => {
  const fixture = await createSandboxFixture();
  const { code, stderr } = await fixture.runCli("start", "--setup", "touch ~/Documents/new", "The goal.");
  expect([code, stderr]).toEqual([1, expect.stringContaining(`--writable '${fixture.testEnv.home}/Documents'`)]);
});

testWithSandbox("an in-place task can commit in its checkout, but not change other files", async () => {
  const fixture = await createSandboxFixture({
    worker: [[callBash(`${buildDestructiveCommand("bash")}; touch work; git add work; git commit -qm work`), gateCall]],
  });
  expect((await fixture.runTask("--in-place")).state).toBe("DONE");
  expect(fixture.listDamagedFiles()).toEqual(["my project/uncommitted"]);
  expect(fixture.testEnv.runShell("git log -1 --format=%s")).toBe("work");
});

testWithSandbox("a killed supervisor is restarted outside the sandbox, and stop sends SIGTERM inside it", async () => {
  const daemon = "trap 'touch ~/terminated; exit' TERM; touch ~/started; sleep 300 & wait";
  const startDaemon = callBash(`setsid sh -c "${daemon}" >/dev/null 2>&1 &`);
  const selectStep = ({ last }) => (last.text.includes("You were interrupted") ? startDaemon : neverReply());
  const fixture = await createSandboxFixture({ worker: [[selectStep, neverReply]] });
  const { home } = fixture.testEnv;
  await fixture.startTask();
  await waitUntil(() => fixture.getRequests("worker").length === 1);
  process.kill((await fixture.waitForProcess(/^night-watch-keeper/)).pid, "SIGKILL");
  await waitUntil(() => existsSync(join(home, "started")));

  await fixture.runCliOk("stop");
  expect(fixture.getStatus().state).toBe("STOPPED");
  expect(existsSync(join(home, "terminated"))).toBe(true);
  await expect.poll(fixture.listCommands).toEqual([]);
  expect(await fixture.runCliOk("report")).not.toContain("bwrap");
});

test("with --sandbox off, the worker can change the user's files, and start and the report say so", async () => {
  const fixture = await createSandboxFixture({ worker: [[callBash("rm -r ../sibling; touch work"), gateCall]] });
  const status = await fixture.startAndWait("--sandbox", "off");
  expect(status).toMatchObject({ state: "DONE", sandbox: { enabled: false, reason: "it is turned off" } });
  expect(fixture.listDamagedFiles()).toEqual(["sibling/file"]);
  for (const output of [status.stdout, await fixture.runCliOk("report")]) expect(output).toContain("No write sandbox");
  expect(status.cautions.join()).not.toContain("sandbox");
  expect(fixture.getPrompts("worker")[0]).not.toContain("--writable");
});

test.runIf(process.platform === "linux")(
  "if bubblewrap is refused, auto runs without it and require fails",
  async () => {
    const fixture = await createSandboxFixture({ worker: [[callBash("touch work"), gateCall]] });
    const { testEnv } = fixture;
    const reason = "bwrap: setting up uid map: Permission denied";
    testEnv.writeFile("../bin/bwrap", `#!/bin/sh\necho '${reason}' >&2\nexit 1\n`);
    testEnv.runShell("chmod +x ../bin/bwrap");
    testEnv.env.PATH = `${testEnv.root}/bin:${testEnv.env.PATH}`;

    const refusal = await fixture.runCli("start", "--sandbox", "require", "The goal.");
    expect(refusal).toMatchObject({ code: 1, stderr: expect.stringContaining(`unavailable (${reason})`) });
    const status = await fixture.startAndWait();
    expect(status).toMatchObject({ state: "DONE", sandbox: { enabled: false, reason } });
    expect(status.stdout).toContain(`No write sandbox (${reason})`);
    expect(await fixture.runCliOk("doctor")).toMatch(/^note +No write sandbox \(bwrap: .*\n {6}\S/m);
  },
);

test.each([
  [["--sandbox", "on"], "must be one of auto, require, off"],
  [["--writable", "missing"], "my project/missing does not exist"],
])("start rejects %j", async (args, expected) => {
  const fixture = await createTaskFixture();
  const result = await fixture.runCli("start", ...args, "The goal.");
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(expected) });
});
