import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../harness/test-environment.ts";
import { checkLiveness, getCurrentIdentity, ProcessIdentity, signalIfAlive } from "../../src/process/identity.ts";
import { tryAcquireLock } from "../../src/process/lock.ts";
import { getPidNamespace } from "../../src/process/pid-namespace.ts";
import { createTempDirectory, createTestEnvironment } from "../temp-environment.ts";
import { canUnshare, UNSHARE_ARGS } from "./support.ts";

test("an identity that was stored without a PID namespace is still valid", () => {
  const { pid, start } = getCurrentIdentity();
  expect(checkLiveness(v.parse(ProcessIdentity, { pid, start }))).toBe("alive");
});

describe.runIf(process.platform === "linux")("on Linux", () => {
  const buildForeignIdentity = () => ({
    ...getCurrentIdentity(),
    pidNamespace: getPidNamespace().replace(/\[\d+\]/, "[1]"),
  });

  test("a process in another PID namespace is never signalled, even if its pid and start time match", () => {
    expect(signalIfAlive(buildForeignIdentity(), "SIGCONT")).toBe(false);
  });

  test("a process in a PID namespace from an earlier boot is dead", () => {
    const identity = { pid: process.pid, start: "earlier-boot:1", pidNamespace: "earlier-boot pid:[1]" };
    expect(checkLiveness(identity)).toBe("dead");
  });

  test("a lock that was left by a process in another PID namespace can be acquired", () => {
    const directory = createTempDirectory();
    writeFileSync(join(directory, "1"), JSON.stringify({ version: 1, owner: buildForeignIdentity() }));
    expect(tryAcquireLock(directory)).toBeDefined();
  });
});

test.runIf(canUnshare)("the liveness of a process in a real PID namespace is unknown outside it", async () => {
  const testEnv = await createTestEnvironment();
  const script = `
    import { getCurrentIdentity } from ${JSON.stringify(join(PACKAGE_ROOT, "src/process/identity.ts"))};
    console.log(JSON.stringify(getCurrentIdentity()));`;
  const { stdout } = await testEnv.run("unshare", [...UNSHARE_ARGS, process.execPath, "-e", script]);
  expect(checkLiveness(v.parse(ProcessIdentity, JSON.parse(stdout)))).toBe("unknown");
});
