import { spawn } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../harness/test-environment.ts";
import { generateId } from "../../src/process/environment-markers.ts";
import { recordGroup } from "../../src/process/groups.ts";
import { checkLiveness, getProcessIdentity, signalIfAlive } from "../../src/process/identity.ts";
import { killProcessTree, listTreeProcesses } from "../../src/process/tree.ts";
import { createTestEnvironment } from "../temp-environment.ts";
import { listCommandLines, processTables } from "./support.ts";

describe.each(Object.entries(processTables))("with the %s process table", (_, table) => {
  test("kills an orphan in a recorded group after the process that spawned it was killed", async () => {
    const testEnv = await createTestEnvironment();
    const marker = generateId();
    const parentScript = `
      import { spawn } from "node:child_process";
      import { recordSpawns } from ${JSON.stringify(join(PACKAGE_ROOT, "src/process/groups.ts"))};
      recordSpawns();
      const start = (seconds, env) => new Promise((resolve) => {
        const script = \`env -i TEST_ROOT="$TEST_ROOT" nohup sleep \${seconds} &\`;
        spawn("sh", ["-c", script], { detached: true, stdio: "ignore", env: { ...process.env, ...env } }).on("exit", resolve);
      });
      await start(301, { NIGHTJAR_MARKS: "outer:${marker}" });
      await start(302, { NIGHTJAR_MARKS: "another" });
      process.kill(process.pid, "SIGKILL");`;
    await testEnv.run(process.execPath, ["--input-type=module", "-e", parentScript]);
    await expect.poll(() => listCommandLines(testEnv)).toEqual(["sleep 301", "sleep 302"]);
    await killProcessTree({ marker }, { graceMs: 200, table });
    expect(await listCommandLines(testEnv)).toEqual(["sleep 302"]);
  });

  test("ignores a recorded group whose id was reused by later processes", async () => {
    const testEnv = await createTestEnvironment();
    const marker = generateId();
    const { pid } = spawn("sleep", ["300"], { detached: true, env: testEnv.env });
    recordGroup(pid, marker)();
    const reusedIdTable = {
      ...table,
      list: async () => (await table.list()).map((row) => ({ ...row, startedAt: Date.now() + 5000 })),
    };
    expect(await listTreeProcesses({ marker }, reusedIdTable)).toEqual([]);
    expect(await listTreeProcesses({ marker }, table)).toMatchObject([{ pid }]);
  });

  test("never signals a recorded pid that another process has reused", async () => {
    const testEnv = await createTestEnvironment();
    const { pid } = testEnv.spawn("sleep", ["300"]);
    const stale = { pid, start: "an earlier process" };
    expect(checkLiveness(stale, table)).toBe("dead");
    expect(signalIfAlive(stale, "SIGKILL", table)).toBe(false);
    expect(await killProcessTree({ marker: "abc", leader: stale }, { graceMs: 0, table })).toEqual([]);
    expect(checkLiveness(getProcessIdentity(pid, table), table)).toBe("alive");
  });
});
