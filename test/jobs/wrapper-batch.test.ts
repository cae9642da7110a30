import { expect, test } from "vitest";
import { stopJob } from "../../src/jobs/control.ts";
import { buildJobResult } from "../../src/jobs/format.ts";
import { buildWaitForFileScript, createJobEnvironment, EDGE_CASE_SCRIPTS } from "./support.ts";

test("jobs that one shell launches behave as separately launched jobs do", async () => {
  const jobs = await createJobEnvironment();
  const scripts = [
    ...EDGE_CASE_SCRIPTS,
    { command: `echo "$PI_WAKE_JOB_ID" 'it'"'s" $PAGER`, code: 0, output: "j6 it's\n" },
    { command: `echo "$PI_WAKE_JOB_ID" $PAGER`, tty: true, code: 0, output: "j7 cat\r\n" },
    { command: "ps -o args= -p $PPID | grep -o 'nightjar-job.*'", code: 0, output: "nightjar-job\n" },
  ];
  const started = await Promise.all(jobs.startBatch(scripts));
  const ended = await Promise.all(started.map(jobs.waitForEnd));
  expect(ended.map((job) => [buildJobResult(job).exit_code, jobs.readLog(job)])).toEqual(
    scripts.map(({ code, output }) => [code, output]),
  );
  await expect.poll(() => jobs.testEnv.listProcesses()).toEqual([]);
});

test("stopping one job of a batch does not affect the others", async () => {
  const jobs = await createJobEnvironment();
  const command = `echo up; ${buildWaitForFileScript("go")}; exit 4`;
  const [first, second] = await Promise.all(jobs.startBatch([{ command }, { command }]));
  await jobs.waitForLogText(first, "up");
  expect(buildJobResult((await stopJob(first)).job).state).toBe("stopped");
  jobs.testEnv.writeFile("go", "");
  expect(buildJobResult(await jobs.waitForEnd(second)).exit_code).toBe(4);
});

test("jobs with different directories, or with long scripts, start separately", async () => {
  const jobs = await createJobEnvironment();
  const { repo, home } = jobs.testEnv;
  const longScripts = [1, 2, 3].map((n) => ({ command: `# ${"x".repeat(60_000)}\necho ${n}` }));
  const started = await Promise.all([
    ...jobs.startBatch([{ command: "pwd" }, { command: "pwd", cwd: home }]),
    ...jobs.startBatch(longScripts),
  ]);
  const ended = await Promise.all(started.map(jobs.waitForEnd));
  expect(ended.map((job) => jobs.readLog(job).trim())).toEqual([repo, home, "1", "2", "3"]);
});

test("overlapping batches start only as many jobs as maxRunning allows", async () => {
  const jobs = await createJobEnvironment({ maxRunning: 3 });
  const outcomes = await Promise.allSettled(
    [1, 2].flatMap(() => jobs.startBatch(Array(2).fill({ command: "exec sleep 64" }))),
  );
  expect(outcomes).toMatchObject([
    { value: { id: "j1" } },
    { value: { id: "j2" } },
    { value: { id: "j3" } },
    { reason: { message: expect.stringContaining("raise jobs.maxRunning") } },
  ]);
});
