import { expect, test } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { stopJob } from "../../src/jobs/control.ts";
import { listSessionActiveJobs } from "../../src/jobs/discovery.ts";
import { hasSupervisor } from "../../src/jobs/spawn-supervisor.ts";
import { killProcessTree } from "../../src/process/tree.ts";
import { createJobEnvironment } from "./support.ts";

async function runJobThatStartsDaemon() {
  const jobs = await createJobEnvironment();
  const daemon = `require("child_process").spawn("sleep", ["66"], { detached: true, stdio: "ignore" }).unref()`;
  return { jobs, job: await jobs.waitForEnd(jobs.start(`node -e '${daemon}'`)) };
}

test("the end wake names a daemon that the job left running", async () => {
  const { jobs } = await runJobThatStartsDaemon();
  expect(jobs.listWakes()[0].content).toMatch(/code 0 .* It left a process running \(\d+ "sleep 66"\)/);
});

test("a job with a daemon remains listed until stopJob kills the daemon", async () => {
  const { jobs, job } = await runJobThatStartsDaemon();
  await waitUntil(() => !hasSupervisor(jobs.sessionDirectory));
  expect(listSessionActiveJobs(jobs.sessionDirectory)).toHaveLength(1);
  expect((await stopJob(job)).orphans).toMatchObject([{ command: "sleep 66", spared: false }]);
  expect(listSessionActiveJobs(jobs.sessionDirectory)).toEqual([]);
  expect(jobs.listWakes()[1]).toMatchObject({ urgency: "quiet", content: expect.stringContaining("had left running") });
});

test("an exempt child is not listed as an orphan process", async () => {
  const jobs = await createJobEnvironment();
  const job = await jobs.waitForEnd(
    jobs.start("NIGHTJAR_KEEP=1 sleep 72 >/dev/null 2>&1 & sleep 73 >/dev/null 2>&1 &"),
  );
  expect(job.end.left).toMatchObject([{ command: "sleep 73" }]);
});

test("finds an orphan with an empty environment by process group, even if the script exits before the supervisor attaches", async () => {
  const jobs = await createJobEnvironment();
  const script = "env -i TEST_ROOT=$TEST_ROOT sleep 67 >/dev/null 2>&1 &";
  const job = await jobs.waitForEnd(jobs.start(script));
  expect(job.end.left).toMatchObject([{ command: "sleep 67" }]);
  // A task's process cleanup has only the process marker.
  expect(await killProcessTree({ marker: job.mark }, job)).toMatchObject([{ command: "sleep 67", spared: false }]);
});
