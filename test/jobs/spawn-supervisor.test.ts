import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { getBinPath } from "../../harness/test-environment.ts";
import { waitUntil } from "../../harness/wait.ts";
import { hasSupervisor } from "../../src/jobs/spawn-supervisor.ts";
import { addProcessMarker, generateId } from "../../src/process/environment-markers.ts";
import { signalIfAlive } from "../../src/process/identity.ts";
import { killProcessTree } from "../../src/process/tree.ts";
import { buildSeqOutput, buildWaitForFileScript, createJobEnvironment, killSupervisorAndRestarter } from "./support.ts";

test("a killed supervisor is restarted, and the job loses no output, match or result", async () => {
  const jobs = await createJobEnvironment();
  const job = jobs.start(`echo up; ${buildWaitForFileScript("go")}; seq 100000; exit 5`, { wakeOn: "^99999$" });
  await jobs.waitForLogText(job, "up");
  signalIfAlive(await jobs.waitForProcess("nightjar-keeper"), "SIGKILL");
  jobs.testEnv.writeFile("go", "");
  await jobs.waitForEnd(job);
  expect(jobs.readLog(job)).toBe(`up\n${buildSeqOutput(100_000)}`);
  expect(jobs.listWakes().map(({ content }) => content)).toEqual([
    expect.stringContaining('wake_on: "99999".'),
    expect.stringContaining("exited with code 5"),
  ]);
});

test.each([
  ["a job", "SCRIPT"],
  ["an orphan process", "(SCRIPT) &"],
])("pi-jobs restarts the supervisor for %s, outside the caller's process tree", async (_, template) => {
  const jobs = await createJobEnvironment();
  const job = jobs.start(
    template.replace(
      "SCRIPT",
      `echo up; ${buildWaitForFileScript("go")}; seq 100000; ${buildWaitForFileScript("end")}`,
    ),
  );
  await (template === "SCRIPT" ? jobs.waitForLogText(job, "up") : jobs.waitForEnd(job));
  await killSupervisorAndRestarter(jobs);
  await waitUntil(() => !hasSupervisor(jobs.sessionDirectory));
  jobs.testEnv.writeFile("go", "");
  const mark = generateId();
  execFileSync(process.execPath, [getBinPath("pi-jobs")], { env: addProcessMarker(jobs.testEnv.env, mark) });
  expect(await killProcessTree({ marker: mark }, job)).toEqual([]);
  await expect.poll(() => jobs.readLog(job) === `up\n${buildSeqOutput(100_000)}`).toBe(true);
});
