import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { getRuntimeFilePath } from "../../src/jobs/job.ts";
import { signalIfAlive } from "../../src/process/identity.ts";
import { withdrawWake } from "../../src/wake/mailbox.ts";
import { buildWaitForFileScript, createJobEnvironment } from "./support.ts";

/** Starts a `repeat` job and waits for its first wake, with two matches. `runNextStep` runs one of `laterSteps`. */
async function startRepeatingJob(...laterSteps: string[]) {
  const jobs = await createJobEnvironment();
  const steps = ["printf 'error A\\nerror B\\n'", ...laterSteps];
  const script = steps.map((step, n) => `${buildWaitForFileScript(`go${n}`)}; ${step}`).join("; ");
  const job = jobs.start(`#!/bin/bash\n:\n${script}`, { wakeOn: "^error", repeat: true, name: "watcher" });
  let stepIndex = 0;
  const runNextStep = () => jobs.testEnv.writeFile(`go${stepIndex++}`, "");
  runNextStep();
  const first = await jobs.waitForWake("error A");
  return { jobs, job, next: runNextStep, first };
}

test("with repeat, merges matches within the debounce period into one wake", async () => {
  const { jobs } = await startRepeatingJob("true");
  expect(jobs.listWakes()).toMatchObject([{ content: expect.stringContaining("error A\nerror B") }]);
});

test("with repeat, delays a recurring line until the previous wake is delivered, and includes only new output", async () => {
  const { jobs, job, next: runNextStep, first } = await startRepeatingJob("echo error B; echo done", "true");
  runNextStep();
  await jobs.waitForLogText(job, "done");
  withdrawWake(jobs.sessionDirectory, first.id);
  expect((await jobs.waitForWake('again: "error B"')).content).toMatch(/```output\nerror B\ndone\n```$/);
});

test("with repeat, a different line replaces the undelivered wake with one that has a new dedupe key", async () => {
  const { jobs, next: runNextStep, first } = await startRepeatingJob("echo error C", "true");
  runNextStep();
  const second = await jobs.waitForWake('again: "error C"');
  expect(second.content).toMatch(/```output\nerror A\nerror B\nerror C\n```$/);
  expect(second.gist).not.toBe(first.gist);
  expect(jobs.listWakes()).toEqual([second]);
});

test("with repeat, a restarted supervisor resumes at the correct position in a truncated log", async () => {
  const {
    jobs,
    job,
    next: runNextStep,
    first,
  } = await startRepeatingJob("echo error C", "seq 300000; echo error C; echo logged", "echo bye");
  withdrawWake(jobs.sessionDirectory, first.id);
  runNextStep();
  const second = await jobs.waitForWake('again: "error C"');
  runNextStep();
  await jobs.waitForLogText(job, "logged");
  await waitUntil(() => !existsSync(getRuntimeFilePath(job, "gap")));
  signalIfAlive(await jobs.waitForProcess("nightjar-keeper"), "SIGKILL");
  expect(jobs.listWakes()).toHaveLength(1);
  withdrawWake(jobs.sessionDirectory, second.id);
  expect((await jobs.waitForWake("logged")).content).toMatch(/300000\nerror C\nlogged\n```$/);
  runNextStep();
  expect((await jobs.waitForWake("exited")).content).toMatch(/```output\nbye\n```$/);
  expect(jobs.listWakes()).toHaveLength(2);
});
