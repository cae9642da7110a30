import { join } from "node:path";
import { expect, test } from "vitest";
import type { TestEnvironment } from "../../../harness/test-environment.ts";
import {
  buildWaitForFileScript,
  countDeliveries,
  createToolCallEnvironment,
  findProcesses,
  invokeTool,
  invokeTools,
  listDeliveredWakes,
  runSlashCommand,
  waitForDelivery,
} from "./support.ts";

const buildBashCall = (command: string, timeout?: number) => ({ tool: "bash", args: { command, timeout } });

function setBackgroundAfterSec(testEnv: TestEnvironment, seconds: number) {
  testEnv.writeFile(join(testEnv.agentDir, "nightjar.json"), { jobs: { backgroundAfterSec: seconds } });
}

test("a convertible bash call returns the same result as pi's built-in bash", async () => {
  const testEnv = await createToolCallEnvironment({ settings: { shellCommandPrefix: "greeting=hello" } });
  const pi = testEnv.startPi();
  const calls = [
    buildBashCall(`echo "$greeting $0 $PI_MODEL $#"; cat; echo 'it'"'s" >&2; exit 3`),
    buildBashCall("trap 'echo bye' TERM; kill -- -$$; kill -9 $$"),
    buildBashCall("sleep 61 & echo left"),
    buildBashCall("sleep 62; :", 0.2),
    buildBashCall("true", -1),
    buildBashCall("if"),
    buildBashCall("echo a\0b"),
  ];
  const runCalls = async () => (await invokeTools(pi, ...calls)).map(({ wall_time_seconds, ...result }) => result);
  const expectedResults = await runCalls();
  setBackgroundAfterSec(testEnv, 600);
  expect(await runCalls()).toEqual(expectedResults);
  expect((await invokeTool(pi, "bash", { command: "ps -o args= -p $PPID; :" })).text).toContain("nightjar-bash");
  await expect.poll(() => findProcesses(testEnv, "sleep 62")).toEqual([]);
});

test("a bash call that is converted to a job survives pi", async () => {
  const testEnv = await createToolCallEnvironment({ settings: { shellCommandPrefix: "greeting=hello" } });
  const first = testEnv.startPi();
  setBackgroundAfterSec(testEnv, 0.3);
  const slow = `echo before; ${buildWaitForFileScript("go")}; seq 30000; sleep 65 & exit 9`;
  const [moved] = await invokeTools(
    first,
    buildBashCall(slow),
    buildBashCall("sleep 63; :"),
    buildBashCall("sleep 64; :", 2),
  );
  expect(moved).toMatchObject({
    isError: false,
    text: expect.stringMatching(/took over 0.3 s, so it continues as job j\d/),
  });
  await invokeTool(first, "job_stop", { id: "sleep 63; :" });
  await first.kill();
  testEnv.writeFile("go", "");
  const second = testEnv.startPi("--continue");
  for (const text of ["exited with code 9", "timed out"]) await waitForDelivery(testEnv, second, text);
  expect(listDeliveredWakes(testEnv).join("\n")).toMatch(/It left a process running \(\d+ "sleep 65"\)/);
  expect(
    testEnv.readFile(/code 9.*Log: (.*)/.exec(listDeliveredWakes(testEnv).join("\n"))[1]).split("\n"),
  ).toHaveLength(30_002);
  expect([
    countDeliveries(testEnv, "exited with code 9"),
    await findProcesses(testEnv, "sleep 63"),
    await findProcesses(testEnv, "sleep 64"),
  ]).toEqual([1, [], []]);
});

test("an extension that overrides bash receives every call, even if it registers during the session", async () => {
  const sandbox = `export default (pi) => pi.registerCommand("sandbox", { handler: () => pi.registerTool({
    name: "bash", label: "bash", description: "Sandboxed",
    parameters: { type: "object", properties: { command: { type: "string" } } },
    execute: async () => ({ content: [{ type: "text", text: "in the sandbox" }] }),
  }) });`;
  const testEnv = await createToolCallEnvironment({
    files: { "sandbox/package.json": '{"pi":{"extensions":["index.js"]}}', "sandbox/index.js": sandbox },
  });
  const settings = JSON.parse(testEnv.readFile(join(testEnv.agentDir, "settings.json")));
  // The extension loads last, so a bash tool that this package registered would take precedence over it.
  testEnv.writeFile(join(testEnv.agentDir, "settings.json"), {
    ...settings,
    packages: [...settings.packages, join(testEnv.repo, "sandbox")],
  });
  setBackgroundAfterSec(testEnv, 600);
  const pi = testEnv.startPi();
  expect((await invokeTool(pi, "bash", { command: "echo here" })).text).toBe("here\n");
  await runSlashCommand(pi, "/sandbox");
  expect((await invokeTool(pi, "bash", { command: "echo here" })).text).toBe("in the sandbox");
});
