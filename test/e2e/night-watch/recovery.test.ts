import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import { callBash, gateCall, passReview } from "../../../harness/task-replies.ts";
import { collectResult, getBinPath } from "../../../harness/test-environment.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { createTestTask } from "../../night-watch/simulate-task.ts";
import { createTaskFixture, hangFirstRequest, neverReply } from "./support.ts";

const MANIFEST = ".pi/night-watch/t/manifest.json";
/** In the sandbox, bubblewrap is between pi and the supervisor. */
const KILL_SUPERVISOR =
  "pid=$PPID; until ps -o args= -p $pid | grep -q ^night-watch-keeper; do pid=$(($(ps -o ppid= -p $pid))); done; kill -9 $pid";

test("advance and its cron entry restore the worker's environment and never start a duplicate worker", {
  tags: "extended",
}, async () => {
  const fixture = await createTaskFixture({
    worker: [[callBash("true"), hangFirstRequest(callBash('echo "$HOME:$PATH $HTTPS_PROXY $ALL_PROXY"')), gateCall]],
  });
  const { testEnv } = fixture;
  const runAdvance = () =>
    testEnv.runBin("night-watch", ["advance", testEnv.repo, "t"], { cwd: "/", env: { TZ: "Asia/Tokyo" } });
  Object.assign(testEnv.env, {
    HTTPS_PROXY: "http://127.0.0.1:9",
    ALL_PROXY: "http://me:secret@127.0.0.1:9",
    NO_PROXY: "127.0.0.1",
  });
  await fixture.runCliOk("start", "--slug", "t", "goal");
  await waitUntil(() => fixture.getRequests("worker").length === 2);
  await expect.poll(fixture.getStatus).toMatchObject({ usage: { tokens: 1000 } });
  expect(await runAdvance()).toMatchObject({ code: 0, stdout: expect.stringMatching(/^t: RUNNING.*\$0\.001\n$/) });

  await testEnv.killAll();
  const entry = (await fixture.runCliOk("schedule", "cron")).split("\n")[1].replace("*/5 * * * * ", "");
  const runCronEntry = () => testEnv.run("/bin/sh", ["-c", entry], { cwd: "/", env: {} });
  const results = await Promise.all([runCronEntry(), runCronEntry(), runCronEntry()]);
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(results.map(({ stdout }) => stdout).join()).toContain("recovered");
  await expect.poll(fixture.getStatus).toMatchObject({ state: "DONE", usage: { tokens: 5000 } });
  expect([fixture.getPrompts("worker").length, (await fixture.getStatus()).rounds.length]).toEqual([1, 1]);
  expect(fixture.getToolResults()[1]).toBe(
    `${testEnv.home}:${testEnv.agentDir}/bin:${testEnv.env.PATH} http://127.0.0.1:9 \n`,
  );
});

test("a task and both conversations continue after git clean, stash, reset and a killed supervisor", async () => {
  const fixture = await createTaskFixture({
    worker: [
      [
        callBash("echo 1 > work; git stash -u; git reset --hard; git clean -fdx; git gc --prune=now; echo 2 > work"),
        callBash("nohup sleep 300 >/dev/null 2>&1 & set -m; sleep 301 >/dev/null 2>&1 &"),
        callBash(`${KILL_SUPERVISOR}; sleep 302`),
        callBash(`echo 3 > work; ${KILL_SUPERVISOR}; yes`),
        gateCall,
        gateCall,
      ],
    ],
    reviewer: [[callBash(`${KILL_SUPERVISOR}; sleep 304`), passReview()]],
  });
  await fixture.startTask();
  // getStatus is read-only, so the task must recover without an external restart.
  await expect.poll(fixture.getStatus, { timeout: 80_000 }).toMatchObject({ state: "DONE" });
  const { rounds, usage } = await fixture.getStatus();
  expect(rounds.map(({ state }) => state)).toEqual(["PASS"]);
  expect([fixture.getPrompts("worker").length, fixture.getPrompts("reviewer").length]).toEqual([1, 1]);
  expect(usage.tokens).toBeGreaterThanOrEqual(6000);
  expect(JSON.parse(fixture.testEnv.readFile(MANIFEST)).slug).toBe("t");
  expect(await fixture.runCliOk("report")).toMatch(/killed: sleep 300.*killed: sleep 301/s);
  await expect.poll(fixture.listCommands).toEqual([]);
});

test.each(["ends", "is stopped", "is killed"])(
  "when a round %s, the worker's orphan processes are killed unless they are exempt",
  async (scenario) => {
    const detach = `node -e 'require("child_process").spawn("sleep", ["301"], { detached: true, stdio: "ignore" }).unref()'`;
    const spawnOrphans = `nohup sleep 300 >/dev/null 2>&1 & ${detach}; NIGHTJAR_KEEP=1 sleep 303 >/dev/null 2>&1 & tail -f /dev/null >/dev/null 2>&1 &`;
    const fixture = await createTaskFixture({
      config: { sweepKeep: ["tail"] },
      worker: [
        [
          callBash(spawnOrphans),
          callTool("job_start", { command: "echo up; exec sleep 302", wake_on: "up" }),
          scenario === "ends" ? gateCall : neverReply,
        ],
      ],
    });
    await fixture.startTask("--max-rounds", "1");
    await waitUntil(() => fixture.getRequests("worker").length >= 3);
    if (scenario === "is stopped") await fixture.runCliOk("stop");
    if (scenario === "is killed") process.kill((await fixture.waitForProcess(/^pi$/)).pid, "SIGKILL");
    expect((await fixture.runUntilEnd()).state).toBe(
      { ends: "DONE", "is stopped": "STOPPED", "is killed": "HALT_BUDGET" }[scenario],
    );
    await expect.poll(async () => (await fixture.listCommands()).sort()).toEqual(["sleep 303", "tail -f /dev/null"]);
    const report = await fixture.runCliOk("report");
    expect(report.includes("The worker was killed by SIGKILL")).toBe(scenario === "is killed");
    for (const line of ["killed: sleep 300", "killed: sleep 301", "killed: sleep 302", "left running: sleep 303"]) {
      expect(report).toContain(line);
    }
  },
);

test("a config file and a manifest in a cloned repository start no process", async () => {
  const fixture = await createTaskFixture();
  const { testEnv } = fixture;
  await createTestTask(testEnv, []);
  const { folder } = await fixture.getStatus();
  testEnv.runShell(`rm .pi/night-watch/t; cp -R "${folder}" .pi/night-watch/t; rm -r "${folder}"`);
  symlinkSync(join(testEnv.repo, ".pi/night-watch/t"), join(testEnv.repo, ".pi/night-watch/linked"));
  testEnv.writeFile(".pi/night-watch/config.json", { criteria: "touch ran" });

  const pi = testEnv.startPi();
  await pi.prompt("hello");
  await pi.quit();
  for (const args of [["--all"], [], [testEnv.repo]]) await fixture.runCliOk("advance", ...args);
  for (const slug of ["t", "linked"])
    expect((await fixture.runCli("advance", slug)).stderr).toContain("There is no task");
  expect(await fixture.listCommands()).toEqual([]);
  expect([fixture.getRequests("worker").length, existsSync(join(testEnv.repo, "ran"))]).toEqual([0, false]);
});

test("a failed write halts with the cause, and the task can be resumed", { tags: "extended" }, async () => {
  const fixture = await createTaskFixture({ worker: [[callBash("echo work > work"), gateCall]] });
  const { testEnv } = fixture;
  const full = join(testEnv.root, "full");
  // Only the reviewer's event log fails with ENOSPC.
  testEnv.writeFile(
    "../disk.cjs",
    `const fs = require("fs"), { openSync } = fs;
    fs.openSync = (path, ...rest) => {
      if (!/review.*events/.test(path) || !fs.existsSync("${full}")) return openSync(path, ...rest);
      throw Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" });
    };`,
  );
  testEnv.env.NODE_OPTIONS = `--require ${testEnv.root}/disk.cjs`;
  testEnv.writeFile(full, "");
  expect(await fixture.runTask()).toMatchObject({
    code: 5,
    states: ["PENDING"],
    reason: expect.stringMatching(/Cannot write.*no space/),
  });
  rmSync(full);
  expect((await fixture.resumeTask()).state).toBe("DONE");
});

/** Creates one task directory with a corrupt manifest and one without a manifest. Returns the corrupt file's path. */
function createCorruptSiblingTasks({ testEnv, getStatus }) {
  const corruptManifest = join(getStatus().folder, "../damaged/manifest.json");
  testEnv.writeFile(corruptManifest, '{"version":1,"slug":');
  testEnv.writeFile(join(corruptManifest, "../../no-manifest/stray"), "");
  return corruptManifest;
}

test("a corrupt manifest is reported and affects no other task", { tags: "extended" }, async () => {
  let reply = { status: 401, error: "Incorrect API key provided" };
  const fixture = await createTaskFixture({
    worker: [[() => reply]],
    session: () => reply,
    config: { maxOutageMin: 0.02 },
  });
  await fixture.runTask();
  const corruptManifest = createCorruptSiblingTasks(fixture);
  expect(await fixture.runCliOk("list")).toMatch(/damaged +DAMAGED.*\nt +HALT_ERROR/);
  expect(await fixture.runCliOk("advance", "--all")).toMatch(/damaged: Cannot read .*manifest\.json/);
  expect((await fixture.runCli("status", "damaged")).stderr).toContain("Cannot read");
  reply = gateCall;
  expect((await fixture.resumeTask()).state).toBe("DONE");
  expect(fixture.testEnv.readFile(corruptManifest)).toBe('{"version":1,"slug":');
});

test("cleaning a task with a corrupt manifest requires --force", async () => {
  const fixture = await createTaskFixture();
  const { testEnv } = fixture;
  await createTestTask(testEnv, []);
  const corruptManifest = createCorruptSiblingTasks(fixture);
  expect((await fixture.runCli("clean", "damaged")).stderr).toContain("--force");
  expect(testEnv.readFile(corruptManifest)).toBe('{"version":1,"slug":');
  await fixture.runCliOk("clean", "damaged", "--force");
  expect(existsSync(corruptManifest)).toBe(false);
});

/** Runs the CLI with --wait, and sends it `signal` after the worker's first request. */
async function interruptCli({ testEnv, getRequests }, args, signal) {
  const before = getRequests("worker").length;
  const child = testEnv.spawn(process.execPath, [getBinPath("night-watch"), ...args, "--wait"]);
  const result = collectResult(child);
  await waitUntil(() => getRequests("worker").length > before);
  child.kill(signal);
  return result;
}

/** Kills a task's processes in its first round, then applies `launchOverrides` to its stored launch configuration. */
async function createKilledTask(launchOverrides) {
  const fixture = await createTaskFixture({ worker: [[neverReply]] });
  // Only the start command records the machine ID.
  await fixture.runCliOk("start", "--slug", "t", "goal");
  await fixture.killAllAfterEvent();
  const stored = join(fixture.getStatus().folder, "manifest.json");
  const manifest = JSON.parse(fixture.testEnv.readFile(stored));
  fixture.testEnv.writeFile(stored, { ...manifest, launch: { ...manifest.launch, ...launchOverrides } });
  return fixture;
}

test("under --wait, Ctrl-C only detaches", async () => {
  const fixture = await createTaskFixture({ worker: [[neverReply]] });
  expect(await interruptCli(fixture, ["start", "--slug", "t", "goal"], "SIGINT")).toMatchObject({ code: 130 });
  expect((await fixture.getStatus()).rounds).toMatchObject([{ state: "RUNNING" }]);
});

test("under --wait, SIGTERM stops the task", async () => {
  const fixture = await createTaskFixture({ worker: [[neverReply]] });
  expect(await interruptCli(fixture, ["start", "--slug", "t", "goal"], "SIGTERM")).toMatchObject({ code: 6 });
  expect((await fixture.getStatus()).rounds.map(({ reason }) => reason)).toEqual(["The user stopped the task."]);
  await expect.poll(fixture.listCommands).toEqual([]);
});

test("a task is recovered under a new host name", async () => {
  const fixture = await createKilledTask({ host: "renamed" });
  expect(await fixture.runCliOk("advance")).toContain("recovered");
  await waitUntil(() => fixture.getRequests("worker").length === 2);
});

test("a task from another machine continues only after resume", { tags: "extended" }, async () => {
  const fixture = await createKilledTask({ host: "elsewhere", machine: "other", pi: ["/gone/pi"] });
  expect(await fixture.runCli("advance")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('host "elsewhere"'),
  });
  expect(await fixture.listCommands()).toEqual([]);
  expect(await interruptCli(fixture, ["resume"], "SIGTERM")).toMatchObject({ code: 6 });
  expect((await fixture.getStatus()).rounds.map(({ reason }) => reason)).toEqual(["The user stopped the task."]);
});
