import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { buildJobResult } from "../../src/jobs/format.ts";
import { getJobFilePath, getRunningMarkerPath } from "../../src/jobs/job.ts";
import { recoverTruncatedWakes } from "../../src/jobs/post-result.ts";
import { ensureJobSupervisor } from "../../src/jobs/spawn-supervisor.ts";
import { getWakesDirectory } from "../../src/wake/mailbox.ts";
import { computeDedupeKey } from "../../src/wake/system-message.ts";
import { createJobEnvironment } from "./support.ts";

test("wakes are bounded in size and contain no control characters, for any job output", async () => {
  const jobs = await createJobEnvironment();
  const progress = String.raw`yes $'\033[2K\033[32m42%\033[0m' | tr '\n' '\r' | head -c 2000000`;
  const largeOutputJob = jobs.start("echo start; yes | head -c 5000000");
  const progressBarJob = jobs.start(`head -c 9999 /dev/urandom; echo; ${progress}; printf '\\r100%% done'`, {
    wakeOn: "^100% done",
  });
  const silentJob = jobs.start("exec sleep 64", { timeoutSec: 0.3 });
  const ended = await Promise.all([largeOutputJob, progressBarJob, silentJob].map(jobs.waitForEnd));
  expect(ended.map((job) => buildJobResult(job).state)).toEqual(["exited", "exited", "timed_out"]);
  const text = jobs
    .listWakes()
    .map(({ content }) => content)
    .join("\n");
  expect(text).toMatch(/100% done\n```/);
  expect(text.length).toBeLessThan(12_000);
  expect(text).not.toMatch(/[^\P{Cc}\n\t]/u);
});

test.each([
  ["succeed", 0, 2],
  ["fail", 1, 1],
])(
  "two scripts that differ in a number and %s (code %i) have %i distinct dedupe keys",
  async (_, code, expectedKeyCount) => {
    const jobs = await createJobEnvironment();
    for (const seed of [1, 2, 2]) await jobs.waitForEnd(jobs.start(`echo seed ${seed}; exit ${code}`));
    const dedupeKeys = jobs.listWakes().map(({ gist, content }) => gist ?? computeDedupeKey(content));
    expect(new Set(dedupeKeys).size).toBe(expectedKeyCount);
  },
);

test("reports a job as lost if a power failure empties its records or its wake", async () => {
  const jobs = await createJobEnvironment();
  const [noEnd, noWake, noStart] = await Promise.all([1, 2, 3].map(() => jobs.waitForEnd(jobs.start("true"))));
  // No supervisor survives a power failure. A running one would react to the partly modified files.
  await waitUntil(async () =>
    (await jobs.testEnv.listProcesses()).every(({ command }) => !/nightjar-(keeper|restarter)/.test(command)),
  );
  for (const { id } of jobs.listWakes()) truncateSync(join(getWakesDirectory(jobs.sessionDirectory), id));
  for (const job of [noEnd, noWake, noStart]) truncateSync(getJobFilePath(job, "end"));
  truncateSync(getJobFilePath(noStart, "json"));
  writeFileSync(getRunningMarkerPath(noEnd), "");
  recoverTruncatedWakes(jobs.sessionDirectory);
  ensureJobSupervisor(noEnd);
  await Promise.all([noEnd, noWake, noStart].map(jobs.waitForEnd));
  await expect
    .poll(() => jobs.listWakes().map(({ content }) => content))
    .toEqual(Array(3).fill(expect.stringContaining("was lost")));
});
