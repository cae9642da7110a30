import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { getJobFilePath, getRuntimeFilePath } from "../../src/jobs/job.ts";
import { ensureJobSupervisor, hasSupervisor } from "../../src/jobs/spawn-supervisor.ts";
import { signalIfAlive } from "../../src/process/identity.ts";
import { buildWaitForFileScript, createJobEnvironment, killSupervisorAndRestarter } from "./support.ts";

const GAP_NOTICE = "the job supervisor was killed; up to 64 KB of output may be missing here";

async function startContinuousOutputJob() {
  const jobs = await createJobEnvironment({ maxLogMb: 64 });
  const job = jobs.start("until [ -e go ]; do seq 1000; sleep 0.05; done");
  await waitUntil(() => existsSync(getRuntimeFilePath(job, "gap")));
  return { jobs, job };
}

test("the log and the end wake mark the place where a supervisor was killed during output", async () => {
  const { jobs, job } = await startContinuousOutputJob();
  signalIfAlive(await jobs.waitForProcess("nightjar-keeper"), "SIGKILL");
  await jobs.waitForLogText(job, GAP_NOTICE);
  jobs.testEnv.writeFile("go", "");
  expect((await jobs.waitForWake("exited")).content).toContain(
    `The job supervisor was killed, so output may be missing where the log says so. Log: ${getJobFilePath(job, "log")}`,
  );
  expect(jobs.readLog(job).split(GAP_NOTICE)).toHaveLength(2);
});

test("the wrapper marks the gap if the job exits without a supervisor", async () => {
  const { jobs, job } = await startContinuousOutputJob();
  await killSupervisorAndRestarter(jobs);
  jobs.testEnv.writeFile("go", "");
  await jobs.waitForLogText(job, GAP_NOTICE);
  await waitUntil(() => !hasSupervisor(jobs.sessionDirectory));
  ensureJobSupervisor(job);
  expect((await jobs.waitForEnd(job)).end.hasGap).toBe(true);
  expect(jobs.readLog(job).split(GAP_NOTICE)).toHaveLength(2);
});

test("a supervisor that is killed while the job is idle leaves no notice", async () => {
  const jobs = await createJobEnvironment();
  const job = jobs.start(`seq 9000; ${buildWaitForFileScript("go")}`);
  await jobs.waitForLogText(job, "9000");
  await waitUntil(() => !existsSync(getRuntimeFilePath(job, "gap")));
  signalIfAlive(await jobs.waitForProcess("nightjar-keeper"), "SIGKILL");
  jobs.testEnv.writeFile("go", "");
  expect((await jobs.waitForWake("exited")).content + jobs.readLog(job)).not.toContain("killed");
});
