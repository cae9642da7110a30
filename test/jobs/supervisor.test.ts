import { expect, test } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { stopJob } from "../../src/jobs/control.ts";
import { readJobLogExtent } from "../../src/jobs/output.ts";
import { checkLiveness, signalIfAlive } from "../../src/process/identity.ts";
import { buildWaitForFileScript, createJobEnvironment, EDGE_CASE_SCRIPTS } from "./support.ts";

test("the supervisor exits after the last job, however the jobs end", async () => {
  const { testEnv, start, waitForEnd } = await createJobEnvironment();
  await Promise.all(EDGE_CASE_SCRIPTS.map(({ command }) => waitForEnd(start(command))));
  await expect.poll(() => testEnv.listProcesses()).toEqual([]);
});

test("a supervisor that is signalled during heavy output loses no bytes", async () => {
  // With this small log size limit, the supervisor is almost always writing.
  const jobs = await createJobEnvironment({ maxLogMb: 0.01 });
  const job = jobs.start(`n=0; until [ -e go ]; do head -c 1000000 /dev/zero; n=$((n + 1)); done; echo $n > sent`);
  const getLogSize = () => readJobLogExtent(job).end;
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) {
    const before = getLogSize();
    await waitUntil(() => getLogSize() > before);
    const supervisor = await jobs.waitForProcess("nightjar-keeper");
    signalIfAlive(supervisor, signal);
    await waitUntil(() => checkLiveness(supervisor) === "dead");
  }
  jobs.testEnv.writeFile("go", "");
  await jobs.waitForEnd(job);
  expect(getLogSize()).toBe(Number(jobs.testEnv.readFile("sent")) * 1_000_000);
});

test("a slow pattern in one job and heavy output in another do not delay a third job's wake", async () => {
  const jobs = await createJobEnvironment();
  const largeOutputJob = jobs.start("nice yes", { wakeOn: "never" });
  await jobs.waitForLogText(largeOutputJob, "y");
  jobs.start(`echo ${"a".repeat(60)}!; touch go; exec sleep 64`, { wakeOn: "^(a+)+$" });
  jobs.start(`${buildWaitForFileScript("go")}; echo ready; exec sleep 64`, { wakeOn: "ready" });
  await jobs.waitForWake('"ready"');
  await stopJob(largeOutputJob);
  expect((await jobs.waitForWake("took too long")).at).toBeGreaterThan((await jobs.waitForWake('"ready"')).at);
});
