import { expect, test } from "vitest";
import { procTable } from "../../src/process/proc-table.ts";

test.runIf(process.platform === "linux")("yields to the event loop between two process scans", async () => {
  await procTable.list();
  let hasTurned = false;
  setImmediate(() => {
    hasTurned = true;
  });
  expect((await procTable.list()).map(({ pid }) => pid)).toContain(process.pid);
  expect(hasTurned).toBe(true);
});
