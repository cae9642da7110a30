import { expect, test } from "vitest";
import { Terminal } from "../../../harness/terminal.ts";
import { collectResult } from "../../../harness/test-environment.ts";
import { waitUntil } from "../../../harness/wait.ts";
import {
  ask,
  buildBlockedJobCall,
  buildJobStartCall,
  buildWaitForFileScript,
  countDeliveries,
  createToolCallEnvironment,
  findProcesses,
  obey,
} from "../jobs/support.ts";

const BLOCKED_JOB_CALL = buildJobStartCall(`${buildWaitForFileScript("go")}; exit 9`);

test("a print run ends after its prompt, informs the model of that, and leaves the job running", async () => {
  const testEnv = await createToolCallEnvironment();
  expect((await testEnv.run("pi", ["-p", ask(buildBlockedJobCall("go"))])).stdout).toBe("ok\n");
  expect(testEnv.model.requests.at(-1).last.text).toContain("This run ends with your answer");
  expect(await findProcesses(testEnv, "nightjar-keeper")).toHaveLength(1);
});

test("--stay-for-wakes waits for a job without model requests, but not for a server that is ready", async () => {
  const script = (request) => obey(request) ?? { text: request.last.text.includes("code 9") ? "it failed" : "waiting" };
  const testEnv = await createToolCallEnvironment({ script });
  const running = testEnv.run("pi", [
    "--no-session",
    "-p",
    "--stay-for-wakes",
    ask(BLOCKED_JOB_CALL, buildBlockedJobCall("server")),
  ]);
  await waitUntil(() => testEnv.model.requests.find(({ answeredAt, step }) => answeredAt && step === 1));
  expect(testEnv.model.requests[1].messages.at(-2).text).toContain("This run stays open until then");
  testEnv.writeFile("go", "");
  expect(await running).toEqual({ code: 0, stdout: "it failed\n", stderr: "" });
  expect([testEnv.model.requests.length, countDeliveries(testEnv, "code 9")]).toEqual([3, 1]);
});

test("SIGTERM terminates a run that is waiting for wakes", async () => {
  const testEnv = await createToolCallEnvironment();
  const child = testEnv.spawn("pi", ["--mode", "json", "--no-session", ask(BLOCKED_JOB_CALL), "--stay-for-wakes"]);
  child.stdin.end();
  const result = collectResult(child);
  let events = "";
  child.stdout.on("data", (text) => {
    events += text;
  });
  await waitUntil(() => events.split('{"type":"turn_end"').length === 3);
  child.kill("SIGTERM");
  expect((await result).code).toBe(143);
  expect(testEnv.model.requests).toHaveLength(2);
});

test("restores a prompt parsed as the flag's value, with piped input or in a terminal, and warns if it cannot", async () => {
  const testEnv = await createToolCallEnvironment();
  const args = ["-p", "--stay-for-wakes"];
  const [piped, twoPrompts] = await Promise.all([
    testEnv.run("pi", [...args, "explain é"], { input: "a diff" }),
    testEnv.run("pi", [...args, "first", "second"]),
    new Terminal(testEnv, ["sh", "-c", 'pi "$@"; echo "exit $?"; read _', "sh", ...args, "typed"]).waitForText(
      /ok\s+exit 0/,
    ),
  ]);
  expect(piped).toEqual({ code: 0, stdout: "ok\n", stderr: "" });
  expect(twoPrompts.stderr).toContain('pi took "first" as the value of --stay-for-wakes. Put the flag last.');
  expect(testEnv.model.requests.map(({ last }) => last.text).sort()).toEqual([
    "explain é\n\na diff",
    "second",
    "typed",
  ]);
});
