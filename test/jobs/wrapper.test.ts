import { expect, test } from "vitest";
import { buildJobResult } from "../../src/jobs/format.ts";
import { ensureJobSupervisor } from "../../src/jobs/spawn-supervisor.ts";
import {
  buildWaitForFileScript,
  createJobEnvironment,
  EDGE_CASE_SCRIPTS,
  killSupervisorAndRestarter,
} from "./support.ts";

test.each(EDGE_CASE_SCRIPTS)("a script that $description runs as in pi's bash", async ({ command, code, output }) => {
  const { start, waitForEnd, readLog } = await createJobEnvironment();
  const job = await waitForEnd(start(command));
  expect([buildJobResult(job).exit_code, readLog(job)]).toEqual([code, output]);
});

test("without a supervisor, a job stores its own output and exit code, and the next supervisor reports them", async () => {
  const jobs = await createJobEnvironment();
  const job = jobs.start(`echo up; ${buildWaitForFileScript("go")}; echo boom; exit 6`, { wakeOn: "boom" });
  await jobs.waitForLogText(job, "up");
  await killSupervisorAndRestarter(jobs);
  jobs.testEnv.writeFile("go", "");
  await expect.poll(() => jobs.testEnv.listProcesses()).toEqual([]);
  expect([jobs.readLog(job), jobs.listWakes()]).toEqual(["up\nboom\n", []]);
  ensureJobSupervisor(job);
  expect(buildJobResult(await jobs.waitForEnd(job))).toMatchObject({ exit_code: 6, matched: "boom" });
});
