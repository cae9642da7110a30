import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildJobResult } from "../../src/jobs/format.ts";
import { getJobFilePath, getRunningMarkerPath, readJob } from "../../src/jobs/job.ts";
import { ensureJobSupervisor } from "../../src/jobs/spawn-supervisor.ts";
import { createJobEnvironment } from "./support.ts";

const FIXTURES = join(import.meta.dirname, "../fixtures/wake");

/** Restores the version 1 job as it is stored before its end is reported, with only the listed record types. */
async function restoreUnreportedVersion1Job(...recordTypes: ("json" | "end")[]) {
  const jobs = await createJobEnvironment();
  const ref = { sessionDirectory: jobs.sessionDirectory, id: "j1" };
  for (const type of recordTypes) cpSync(join(FIXTURES, `v1/jobs/j1.${type}`), getJobFilePath(ref, type));
  for (const path of [getJobFilePath(ref, "sh"), getRunningMarkerPath(ref)]) jobs.testEnv.writeFile(path, "");
  ensureJobSupervisor(ref);
  return jobs;
}

test("reports a version 1 job as lost if it has no end record and its process is dead", async () => {
  const jobs = await restoreUnreportedVersion1Job("json");
  expect((await jobs.waitForWake("Job j1")).content).toContain('"server" was lost');
});

test("reports the stored exit code of a version 1 job whose wake was never posted", async () => {
  const jobs = await restoreUnreportedVersion1Job("json", "end");
  expect((await jobs.waitForWake("Job j1")).content).toContain('"server" exited with code 3');
});

test("reports a version 2 job that ended without a supervisor from its status file", async () => {
  const jobs = await createJobEnvironment();
  cpSync(join(FIXTURES, "v2"), jobs.sessionDirectory, { recursive: true });
  const job = readJob({ sessionDirectory: jobs.sessionDirectory, id: "j1" });
  ensureJobSupervisor(job);
  expect(buildJobResult(await jobs.waitForEnd(job))).toMatchObject({
    name: "types",
    exit_code: 2,
    matched: "error TS2",
  });
  expect((await jobs.waitForWake("exited with code 2")).content).toMatch(/```output\nbye\n```$/);
});
