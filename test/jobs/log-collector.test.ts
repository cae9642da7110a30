import { expect, test } from "vitest";
import { getBinPath } from "../../harness/test-environment.ts";
import { waitUntil } from "../../harness/wait.ts";
import { buildJobResult } from "../../src/jobs/format.ts";
import { hasSupervisor } from "../../src/jobs/spawn-supervisor.ts";
import { buildWaitForFileScript, createJobEnvironment, killSupervisorAndRestarter } from "./support.ts";

test("enforces the log size limit without pi", async () => {
  const jobs = await createJobEnvironment();
  const job = await jobs.waitForEnd(jobs.start("echo start; yes | head -c 5000000"));
  expect(buildJobResult(job).state).toBe("exited");
  expect(jobs.readLog(job)).toMatch(/^start\n[y\n]+\[… \d+ bytes cut …\]\n[y\n]+$/);
  expect(jobs.readLog(job).length).toBeLessThanOrEqual(1024 * 1024);
});

test("a log write error does not kill the job or lose its match or last lines", async () => {
  const jobs = await createJobEnvironment();
  const job = jobs.start(`echo up; ${buildWaitForFileScript("go")}; seq 100000; echo the end`, { wakeOn: "^the end" });
  await jobs.waitForLogText(job, "up");
  await killSupervisorAndRestarter(jobs);
  await waitUntil(() => !hasSupervisor(jobs.sessionDirectory));
  // The file size limit simulates a full disk.
  jobs.testEnv.spawn("sh", [
    "-c",
    'ulimit -f 100; exec "$@"',
    "sh",
    process.execPath,
    getBinPath("job-supervisor"),
    jobs.sessionDirectory,
  ]);
  jobs.testEnv.writeFile("go", "");
  expect((await jobs.waitForEnd(job)).match.line).toBe("the end");
  expect((await jobs.waitForWake("exited with code 0")).content).toMatch(/Log \(incomplete: EFBIG[\s\S]*the end\n```$/);
});

test("matches a line that is printed immediately before the exit", async () => {
  const { start, waitForEnd } = await createJobEnvironment();
  expect((await waitForEnd(start("seq 50000; echo last", { wakeOn: "last" }))).match.line).toBe("last");
});
