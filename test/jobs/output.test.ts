import { expect, test } from "vitest";
import { grepLog } from "../../src/jobs/output.ts";
import { createJobEnvironment } from "./support.ts";

test("grepLog reports that the middle of a truncated log was not searched", async () => {
  const jobs = await createJobEnvironment();
  const job = await jobs.waitForEnd(jobs.start("seq 1000000"));
  expect((await grepLog(job, /^500000$/, 30)).summary).toMatch(
    /^grep matched 0 lines\. .* removed 6,\d+ KB from its middle/,
  );
});
