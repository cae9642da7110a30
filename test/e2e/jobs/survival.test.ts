import { renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { waitUntil } from "../../../harness/wait.ts";
import {
  buildBlockedJobCall,
  countDeliveries,
  createToolCallEnvironment,
  findProcesses,
  finishBlockedJob,
  invokeTool,
  invokeTools,
  waitForDelivery,
} from "./support.ts";

test("the next pi reports a job as lost after a power failure", async () => {
  const testEnv = await createToolCallEnvironment();
  await invokeTools(testEnv.startPi(), buildBlockedJobCall("never"));
  await testEnv.killAll();
  const second = testEnv.startPi("--continue");
  await waitForDelivery(testEnv, second, '"never" was lost');
  expect(countDeliveries(testEnv, "was lost")).toBe(1);
});

test("reports a corrupt record, and still delivers the results of that job and other jobs", async () => {
  const testEnv = await createToolCallEnvironment();
  const pi = testEnv.startPi();
  const [, corrupt] = await invokeTools(pi, buildBlockedJobCall("a", "exit 11"), buildBlockedJobCall("b", "exit 12"));

  writeFileSync(corrupt.log.replace(/log$/, "json"), "{");
  expect((await invokeTool(pi, "jobs")).text).toMatch(
    /j1 "a" has been running.*\nJob j2 has a corrupt record.*j2\.json.*Repair or delete that file.*j2\.log/,
  );
  expect((await invokeTool(pi, "job_wait", { id: "j2" })).text).toMatch(/Cannot read .*j2\.json/);
  await finishBlockedJob(testEnv, corrupt);
  await waitForDelivery(testEnv, pi, "code 12");
  testEnv.writeFile("a", "");
  await waitForDelivery(testEnv, pi, "code 11");
  await pi.quit();
  await expect.poll(() => testEnv.listProcesses()).toEqual([]);
});

test("delivers a result once the write that failed succeeds", async () => {
  const testEnv = await createToolCallEnvironment();
  const pi = testEnv.startPi();
  const [blocked] = await invokeTools(pi, buildBlockedJobCall("a", "exit 11"));
  // Replacing the directory with a file makes every write fail, as on a full disk.
  const jobs = dirname(blocked.log);
  renameSync(jobs, `${jobs}.away`);
  writeFileSync(jobs, "");
  testEnv.writeFile("a", "");
  expect(await invokeTool(pi, "job_start", { command: "true" })).toMatchObject({
    isError: true,
    text: expect.stringContaining(jobs),
  });
  await waitUntil(async () => (await findProcesses(testEnv, "/bin/bash")).length === 0);
  rmSync(jobs);
  renameSync(`${jobs}.away`, jobs);
  await waitForDelivery(testEnv, pi, "code 11");
  await pi.quit();
  await expect.poll(() => testEnv.listProcesses()).toEqual([]);
});
