import { cpSync, existsSync, readdirSync, utimesSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { waitUntil } from "../../../harness/wait.ts";
import { openSessionDirectory } from "../../../src/session/directory.ts";
import {
  ask,
  BLOCKING_BASH_CALL,
  buildBlockedJobCall,
  countDeliveries,
  createToolCallEnvironment,
  finishBlockedJob,
  getSessionDirectory,
  invokeTool,
  invokeTools,
  listDeliveredWakes,
  listPendingWakeFiles,
  waitForDelivery,
  waitForFile,
} from "../jobs/support.ts";

test("delivers wakes posted while pi was closed once, with the prompt, regardless of session age", async () => {
  const testEnv = await createToolCallEnvironment();
  const first = testEnv.startPi();
  const [job] = await invokeTools(first, buildBlockedJobCall("a"));
  const directory = await getSessionDirectory(testEnv, first);
  await testEnv.runBin("pi-wake", ["-s", basename(directory), "while open"]);
  await waitForDelivery(testEnv, first, "while open");
  await first.quit();
  await testEnv.runBin("pi-wake", ["-s", basename(directory), "while closed"]);
  await finishBlockedJob(testEnv, job);
  await expect.poll(() => testEnv.listProcesses()).toEqual([]);

  const root = dirname(directory);
  testEnv.writeFile(join(root, "unrelated/old.txt"), "");
  openSessionDirectory(join(root, "finished"), null);
  openSessionDirectory(join(root, "paused"), import.meta.filename);
  cpSync(join(import.meta.dirname, "../../fixtures/until-v2"), join(root, "paused"), { recursive: true });
  for (const name of readdirSync(root, { recursive: true })) utimesSync(join(root, String(name)), 1, 1);
  const otherPi = testEnv.startPi("--no-session");
  await waitUntil(() => !existsSync(join(root, "finished")));
  await otherPi.quit();
  expect(readdirSync(root).sort()).toEqual([basename(directory), "paused", "unrelated"]);

  const requestCount = testEnv.model.requests.length;
  expect(await testEnv.run("pi", ["-c", "-p", "my prompt"])).toEqual({ code: 0, stdout: "ok\n", stderr: "" });
  expect(testEnv.model.requests).toHaveLength(requestCount + 1);
  expect(testEnv.model.requests.at(-1).messages.at(-2).text).toBe("my prompt");
  expect(["while open", "while closed", "code 7"].map((text) => countDeliveries(testEnv, text))).toEqual([1, 1, 1]);
});

test("after a crash, the next lock holder delivers a result that a tool had returned and pi had not stored", async () => {
  const testEnv = await createToolCallEnvironment();
  const first = testEnv.startPi();
  const [job] = await invokeTools(first, buildBlockedJobCall("busy"));
  const directory = await getSessionDirectory(testEnv, first);
  await first.send({ type: "prompt", message: ask(BLOCKING_BASH_CALL, { tool: "job_wait", args: { id: job.id } }) });
  await waitUntil(() => first.getEvents("tool_execution_end").some(({ toolName }) => toolName === "job_wait"));
  await waitForFile(testEnv, job.log.replace(/log$/, "exit"));

  const second = testEnv.startPi("--continue");
  expect((await invokeTool(second, "job_start", buildBlockedJobCall("b").args)).text).toContain(
    "Another pi has this session open",
  );
  expect(listDeliveredWakes(testEnv)).toEqual([]);
  await first.kill();
  await waitForDelivery(testEnv, second, "code 7");
  expect(countDeliveries(testEnv, "code 7")).toBe(1);
  await expect.poll(() => listPendingWakeFiles(directory)).toEqual([]);
});
