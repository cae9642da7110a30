import { spawnSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { checkLiveness, getProcessIdentity } from "../../src/process/identity.ts";
import { disableBlockingPsCalls, psTable } from "../../src/process/ps-table.ts";
import { killProcessTree } from "../../src/process/tree.ts";
import { createTestEnvironment } from "../temp-environment.ts";

vi.mock("node:child_process", async (original) => ({ ...(await original()), spawnSync: vi.fn() }));

test("identifies and kills processes without a synchronous ps call when blocking calls are disabled", async () => {
  disableBlockingPsCalls();
  const testEnv = await createTestEnvironment();
  const { pid } = testEnv.spawn("sleep", ["300"]);
  const leader = getProcessIdentity(pid, psTable);
  const previousProcess = { pid, start: "Thu Jan  1 00:00:00 2026" };
  expect(checkLiveness(leader, psTable)).toBe("unknown");
  await expect.poll(() => checkLiveness(leader, psTable)).toBe("alive");
  expect(checkLiveness(previousProcess, psTable)).toBe("dead");
  const foundProcesses = await killProcessTree({ marker: "none", leader }, { graceMs: 1000, table: psTable });
  expect(foundProcesses).toEqual([{ pid, command: "sleep 300", spared: false }]);
  expect(checkLiveness(leader, psTable)).toBe("dead");
  expect(spawnSync).not.toHaveBeenCalled();
});
