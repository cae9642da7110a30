import { existsSync, statSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { checkLiveness, signalIfAlive } from "../../src/process/identity.ts";
import { psTable } from "../../src/process/ps-table.ts";

const hasSystemId =
  process.platform === "darwin" || (existsSync("/etc/machine-id") && statSync("/etc/machine-id").size > 0);

async function getMachineIdForHost(hostName) {
  vi.resetModules();
  vi.doMock("node:os", () => ({ hostname: () => hostName }));
  return (await import("../../src/process/identity.ts")).getMachineId();
}

test.runIf(hasSystemId)("the machine id does not depend on the host hostName", async () => {
  expect(await getMachineIdForHost("at-home")).toBe(await getMachineIdForHost("at-work"));
});

test.runIf(process.platform === "linux")("the machine id depends on the system id", async () => {
  const originalId = await getMachineIdForHost("laptop");
  vi.doMock("node:fs", () => ({ readFileSync: () => "0123456789abcdef0123456789abcdef\n" }));
  expect(await getMachineIdForHost("laptop")).not.toBe(originalId);
});

test("liveness is unknown and no signal is sent if the process table throws", () => {
  const failingTable = { ...psTable, isAlive: () => JSON.parse("") };
  expect(checkLiveness({ pid: process.pid, start: "" }, failingTable)).toBe("unknown");
  expect(signalIfAlive({ pid: process.pid, start: "" }, "SIGKILL", failingTable)).toBe(false);
});
