import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { buildJobResult } from "../../src/jobs/format.ts";
import { readStatus } from "../../src/jobs/status.ts";
import { signalIfAlive } from "../../src/process/identity.ts";
import { createJobEnvironment } from "./support.ts";

test("kills a job at its timeout without pi", async () => {
  const jobs = await createJobEnvironment();
  const job = await jobs.waitForEnd(jobs.start("exec sleep 64", { timeoutSec: 0.3 }));
  expect(buildJobResult(job).state).toBe("timed_out");
  expect((await jobs.testEnv.listProcesses()).map(({ command }) => command)).not.toContain("sleep 64");
});

test("suspended time does not count towards a timeout, even after a supervisor restart", async () => {
  const jobs = await createJobEnvironment();
  const job = jobs.start("echo up; exec sleep 64", { timeoutSec: 3 });
  await jobs.waitForLogText(job, "up");
  const processes = await jobs.testEnv.listProcesses();
  for (const row of processes) signalIfAlive(row, "SIGSTOP");
  await delay(3500);
  for (const row of processes) signalIfAlive(row, "SIGCONT");
  await waitUntil(() => readStatus(job).sleptMs > 0);
  signalIfAlive(await jobs.waitForProcess("nightjar-keeper"), "SIGKILL");
  const { end } = await jobs.waitForEnd(job);
  expect(end.ending.kind).toBe("timedOut");
  expect(end.at - job.startedAt).toBeGreaterThan(5500);
});

test("kills a job and reports it as lost if its wrapper dies, even if the job cleared its environment", async () => {
  const jobs = await createJobEnvironment();
  const job = jobs.start("echo up; exec env -i TEST_ROOT=$TEST_ROOT sleep 64");
  await jobs.waitForLogText(job, "up");
  signalIfAlive(job.wrapper, "SIGKILL");
  await jobs.waitForWake("was lost");
  await expect.poll(() => jobs.testEnv.listProcesses()).toEqual([]);
});
