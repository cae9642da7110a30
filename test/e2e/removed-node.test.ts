// An upgrade of Node removes the executable that pi, a shim or a scheduler entry was started with.
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildToolCallPrompt, replyWithToolCalls } from "../../harness/tool-call-model.ts";
import { waitUntil } from "../../harness/wait.ts";
import { createTestEnvironment } from "../temp-environment.ts";

/** Creates an environment in which `process.execPath` is a link to Node that is first on PATH and can be removed. */
async function createRemovableNodeEnvironment() {
  const testEnv = await createTestEnvironment({ script: replyWithToolCalls });
  const nodePath = join(testEnv.root, "old/node");
  mkdirSync(join(testEnv.root, "old"));
  symlinkSync(process.execPath, nodePath);
  // Node resolves the link. A copy would take over 100 MB, and could not find shared libraries by a relative path.
  const preload = `if (require("fs").existsSync(${JSON.stringify(nodePath)})) process.execPath = ${JSON.stringify(nodePath)};`;
  testEnv.writeFile("../exec-path.cjs", preload);
  testEnv.env.NODE_OPTIONS = `--require ${testEnv.root}/exec-path.cjs`;
  testEnv.env.PATH = `${testEnv.root}/old:${testEnv.env.PATH}`;
  return { testEnv, nodePath };
}

test("jobs, /watch and the shims of a running pi use the next node on PATH", async () => {
  const { testEnv, nodePath } = await createRemovableNodeEnvironment();
  const pi = testEnv.startPi();
  await pi.prompt("hello");
  expect(testEnv.readFile(join(testEnv.agentDir, "bin/night-watch"))).toContain(nodePath);
  rmSync(nodePath);

  const command = "until [ -f release ]; do sleep 0.05; done; night-watch --version && exit 7";
  await pi.prompt(buildToolCallPrompt({ tool: "job_start", args: { command, tty: true } }));
  testEnv.writeFile("release", "");
  await waitUntil(() => testEnv.model.requests.at(-1).last.text.includes("exited with code 7"));
  await pi.prompt("/watch --help");
  expect(pi.getNotifications()).toEqual([expect.stringContaining("Usage:")]);
});

test("the cron entry uses the next node that was on PATH", async () => {
  const { testEnv, nodePath } = await createRemovableNodeEnvironment();
  const { stdout } = await testEnv.runBin("night-watch", ["schedule", "cron"]);
  expect(stdout).toContain(`PATH=${testEnv.root}/old:`);
  rmSync(nodePath);
  const [, command] = /^\*\/5 \* \* \* \* (.*)/m.exec(stdout);
  const cronEnv = { HOME: testEnv.home, PATH: "/nonexistent" };
  expect(await testEnv.run("/bin/sh", ["-c", command], { env: cronEnv })).toMatchObject({ code: 0, stderr: "" });
});
