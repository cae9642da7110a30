import { expect, test } from "vitest";
import { stopJob } from "../../src/jobs/control.ts";
import { createJobEnvironment } from "./support.ts";

test("stopJob exempts a child with NIGHTJAR_KEEP=1, but not the script whose text contains it", async () => {
  const jobs = await createJobEnvironment();
  const job = jobs.start("sleep 70 & NIGHTJAR_KEEP=1 sleep 71 & wait");
  const listSleepCommands = async () =>
    (await jobs.testEnv.listProcesses()).flatMap(({ command }) => (command.startsWith("sleep 7") ? command : []));
  await expect.poll(listSleepCommands).toHaveLength(2);
  await stopJob(job);
  expect(await listSleepCommands()).toEqual(["sleep 71"]);
});
