import { expect, test } from "vitest";
import { generateId } from "../../src/process/environment-markers.ts";
import { killProcessTree } from "../../src/process/tree.ts";
import { ask, createToolCallEnvironment } from "./until/support.ts";

test("kills an orphan of pi's bash tool whose environment contains no process marker", async () => {
  const testEnv = await createToolCallEnvironment();
  const marker = generateId();
  const command = 'env -i TEST_ROOT="$TEST_ROOT" nohup sleep 301 >/dev/null 2>&1 &';
  const env = { ...testEnv.env, NIGHTJAR_MARKS: marker };
  await testEnv.run("pi", ["-p", ask({ tool: "bash", args: { command } })], { env });
  await expect.poll(() => testEnv.listProcesses()).toMatchObject([{ command: "sleep 301" }]);
  await killProcessTree({ marker }, { graceMs: 200 });
  expect(await testEnv.listProcesses()).toEqual([]);
});
