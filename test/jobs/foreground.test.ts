import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { stopJob } from "../../src/jobs/control.ts";
import { ForegroundProcess } from "../../src/jobs/foreground.ts";
import { buildJobResult } from "../../src/jobs/format.ts";
import { getJobFilePath } from "../../src/jobs/job.ts";
import { readStatus } from "../../src/jobs/status.ts";
import { createTestEnvironment } from "../temp-environment.ts";
import { buildWaitForFileScript, createJobEnvironment } from "./support.ts";

test("kill() kills the children of a bash call whose shell has exited, as pi's bash does", async () => {
  const testEnv = await createTestEnvironment();
  const listCommands = async () => (await testEnv.listProcesses()).map(({ command }) => command);
  const { repo: cwd, env } = testEnv;
  const call = new ForegroundProcess({ shellPath: "/bin/bash", command: "sleep 62 & exit 3", cwd, env, onData() {} });
  expect(await call.done).toBe(3);
  await expect.poll(listCommands).toEqual(["sleep 62"]);
  call.kill();
  await expect.poll(listCommands).toEqual([]);
});

test.each([
  ["a missing locale", { LC_ALL: "xx_XX.UTF-8" }],
  ["a missing preloaded library", { LD_PRELOAD: "/no/such.so" }],
  ["exported tracing", { SHELLOPTS: "xtrace" }],
  ["exported strict-mode options", { SHELLOPTS: "errexit:nounset:noclobber", BASHOPTS: "failglob" }],
])("with %s, a bash call and a job return the same output and exit code as plain bash", async (_, extraEnv) => {
  const jobs = await createJobEnvironment();
  const [cwd, env] = [jobs.testEnv.repo, { ...jobs.testEnv.env, ...extraEnv }];
  const command = 'sleep 0.2; echo "options: $SHELLOPTS $BASHOPTS"; exit 3';
  const expectedOutput = spawnSync("/bin/bash", ["-c", command], { cwd, env, encoding: "utf8" }).stdout;

  const chunks = [];
  const call = new ForegroundProcess({
    shellPath: "/bin/bash",
    command,
    cwd,
    env,
    onData: (chunk) => chunks.push(chunk),
  });
  expect([await call.done, chunks.join("")]).toEqual([3, expect.stringContaining(expectedOutput)]);
  const job = await jobs.waitForEnd(jobs.start(command, { env }));
  expect([buildJobResult(job).exit_code, jobs.readLog(job)]).toEqual([3, expect.stringContaining(expectedOutput)]);
});

test.each([
  ["has no environment", "env -i TEST_ROOT=$TEST_ROOT sleep 68"],
  ["has left the group", "set -m; sleep 68"],
])("a child that started before the conversion to a job and %s is listed and killed", async (_, child) => {
  const jobs = await createJobEnvironment();
  const moved = await jobs.startAndMoveToBackground(
    `${child} >/dev/null 2>&1 & echo up; ${buildWaitForFileScript("go")}`,
    "up",
  );
  jobs.testEnv.writeFile("go", "");
  const job = await jobs.waitForEnd(moved);
  expect(job.end).toMatchObject({ ending: { code: 0 }, left: [{ command: "sleep 68" }] });
  expect((await stopJob(job)).orphans).toMatchObject([{ command: "sleep 68", spared: false }]);
});

test("the log of a converted call states how many leading bytes were dropped", async () => {
  const jobs = await createJobEnvironment({ maxLogMb: 4 });
  const moved = await jobs.startAndMoveToBackground(
    `head -c 2000000 /dev/zero; echo up; ${buildWaitForFileScript("go")}`,
    "up",
  );
  jobs.testEnv.writeFile("go", "");
  const [, droppedBytes, rest] = /^\[… (\d+) bytes cut …\]\n(.*)$/s.exec(jobs.readLog(await jobs.waitForEnd(moved)));
  expect(Number(droppedBytes) + rest.length).toBe(2_000_003);
});

test("a stopped converted call logs its cleanup output and the later output of an exempt child", async () => {
  const jobs = await createJobEnvironment({ killGraceSec: 30 });
  const exemptChild = `NIGHTJAR_KEEP=1 sh -c 'echo up; ${buildWaitForFileScript("go")}; echo exempt' &`;
  const job = await jobs.startAndMoveToBackground(
    `trap 'sleep 0.2; echo cleaning; touch cleaned; exit' TERM; ${exemptChild} wait`,
    "up",
  );
  await waitUntil(() => readStatus(job).pid);
  await stopJob(job);
  expect(jobs.testEnv.readFile("cleaned")).toBe("");
  jobs.testEnv.writeFile("go", "");
  await jobs.waitForLogText(job, "cleaning\nexempt\n");
});

test.each([
  ["its working directory is renamed", 'mv "$PWD" ../away; echo up; sleep 1.5; mv ../away "$PWD"', {}],
  ["TMOUT is exported", "echo up; sleep 1.5", { TMOUT: "1" }],
  ["cat is an exported function", "echo up; sleep 1.5", { "BASH_FUNC_cat%%": "() { echo other; }" }],
])("a converted call reports its output and exit code when %s", async (_, command, extraEnv) => {
  const jobs = await createJobEnvironment();
  for (const [name, value] of Object.entries(extraEnv)) vi.stubEnv(name, value);
  const job = await jobs.waitForEnd(
    await jobs.startAndMoveToBackground(`${command}; echo end; exit 5`, "up", { ...jobs.testEnv.env, ...extraEnv }),
  );
  expect([buildJobResult(job).exit_code, jobs.readLog(job)]).toEqual([5, "up\nend\n"]);
});

test("a call continues in the foreground if its conversion to a job fails", async () => {
  const jobs = await createJobEnvironment();
  const [chunks, { repo: cwd, env }] = [[], jobs.testEnv];
  const command = `${buildWaitForFileScript("go")}; echo end; exit 4`;
  const call = new ForegroundProcess({
    shellPath: "/bin/bash",
    command,
    cwd,
    env,
    onData: (chunk) => chunks.push(chunk),
  });
  mkdirSync(getJobFilePath({ sessionDirectory: jobs.sessionDirectory, id: "j1" }, "json"), { recursive: true });
  await expect(call.moveToBackground((runningCommand) => jobs.adopt(command, runningCommand))).rejects.toThrow(
    "Cannot write",
  );
  jobs.testEnv.writeFile("go", "");
  expect([await call.done, chunks.join("")]).toEqual([4, "end\n"]);
});
