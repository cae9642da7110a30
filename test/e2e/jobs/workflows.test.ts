import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { createTestEnvironment } from "../../temp-environment.ts";
import {
  buildBlockedJobCall,
  buildJobStartCall,
  buildWaitForFileScript,
  countDeliveries,
  createToolCallEnvironment,
  findProcesses,
  getSessionDirectory,
  invokeTool,
  invokeTools,
  listDeliveredWakes,
  listPendingWakeFiles,
  runSlashCommand,
  useSharedPi,
  waitForDelivery,
} from "./support.ts";

const FAILING_TESTS = `import assert from "node:assert";
import test from "node:test";
for (let n = 1; n <= 40; n++) test("case " + n, () => assert.equal(n % 13 ? n : n * 100, n));`;
const bashHook = `export default (pi) => pi.on("tool_call", ({ toolName, input }) =>
    toolName === "bash" && input.command.includes("forbidden") ? { block: true, reason: "not here" } : undefined);`;
const createSession = useSharedPi({ extensions: { bashHook }, files: { "sum.test.mjs": FAILING_TESTS } });

const WATCHER_CALL = buildJobStartCall(
  `${buildWaitForFileScript("a")}; echo error one; ${buildWaitForFileScript("b")}; echo error two; exec sleep 64`,
  {
    name: "watcher",
    wake_on: "^error",
    repeat: true,
  },
);
const PROMPT_CALL = buildJobStartCall("while read -rp 'n? ' n; do echo \"twice: $((2 * n))\"; done", {
  name: "prompt",
  tty: true,
  wake_on: "n\\? $",
});

/** Creates a session, and waits until the failure of its job "tests" is delivered. */
async function runFailingTestsJob() {
  const { testEnv, pi } = await createSession();
  await invokeTools(pi, buildBlockedJobCall("tests", "node --test-reporter=tap sum.test.mjs"));
  testEnv.writeFile("tests", "");
  await waitForDelivery(testEnv, pi, "exited with code 1");
  return { testEnv, pi };
}

/** Creates a session, and waits until its `tty` job "prompt" asks for input. */
async function startPromptJob() {
  const { testEnv, pi } = await createSession();
  const [{ matched }] = await invokeTools(pi, PROMPT_CALL);
  if (!matched) await waitForDelivery(testEnv, pi, "wake_on");
  return { testEnv, pi, answer: (text) => invokeTool(pi, "job_input", { id: "prompt", text }) };
}

test("job_start suggests tty for a job with no output, and states what will wake the agent", async () => {
  const { pi } = await createSession();
  const [silent] = await invokeTools(pi, WATCHER_CALL);
  expect(silent.text).toMatch(/printed nothing yet.*tty: true.*\nA match or its exit will wake you/);
});

test("with repeat, the agent is woken by each error", async () => {
  const { testEnv, pi } = await createSession();
  await invokeTools(pi, WATCHER_CALL);
  testEnv.writeFile("a", "");
  await waitForDelivery(testEnv, pi, '"error one"');
  testEnv.writeFile("b", "");
  await waitForDelivery(testEnv, pi, 'again: "error two"');
  expect(listDeliveredWakes(testEnv)[1]).toMatch(/```output\nerror two\n```$/);
});

test("the wake for a failed run of tests shows each failure", async () => {
  const { testEnv } = await runFailingTestsJob();
  expect(listDeliveredWakes(testEnv)[0]).toMatch(
    /left out.*not ok 13.*1300 == 13.*not ok 26.*2600 == 26.*not ok 39.*3900 == 39.*# fail 3/s,
  );
});

test("grep returns the last matches with line numbers and a count", async () => {
  const { pi } = await runFailingTestsJob();
  expect((await invokeTool(pi, "jobs", { id: "tests", grep: "^not ok", lines: 2 })).text).toMatch(
    /\n\d+: not ok 26.*\n\d+: not ok 39.*\n```\ngrep matched 3 lines; these are the last 2\.$/,
  );
});

test("the agent answers a job's prompt", async () => {
  const { testEnv, answer } = await startPromptJob();
  const reply = await answer("21");
  expect(reply).toMatchObject({ isError: false, id: "j1" });
  await expect.poll(() => testEnv.readFile(reply.log)).toBe("n? 21\r\ntwice: 42\r\nn? ");
});

test("a hook on bash can block job_input, and the job does not receive the text", async () => {
  const { testEnv, answer } = await startPromptJob();
  expect((await answer("forbidden")).text).toMatch(/not here/);
  const { log } = await answer("21");
  await expect.poll(() => testEnv.readFile(log)).toBe("n? 21\r\ntwice: 42\r\nn? ");
});

test("a typed Ctrl-C interrupts a job", async () => {
  const { pi, answer } = await startPromptJob();
  await answer("\x03");
  expect(await invokeTool(pi, "job_wait", { id: "j1" })).toMatchObject({ exit_code: 130 });
});

test("rejects input to a job without a terminal", async () => {
  const { pi } = await createSession();
  await invokeTools(pi, buildBlockedJobCall("plain"));
  expect((await invokeTool(pi, "job_input", { id: "plain", text: "y" })).text).toMatch(/no terminal/);
});

test("matches that are being debounced when job_start returns are delivered once", async () => {
  const { testEnv, pi } = await createSession();
  const burst = "sleep 1.2; for n in 1 2 3 4 5 6; do echo hit $n; sleep 0.1; done";
  await invokeTool(pi, "job_start", { command: `true\n${burst}`, wake_on: "^hit", repeat: true });
  const listRequestLines = () => testEnv.model.requests.at(-1).messages.flatMap(({ text }) => text.split("\n"));
  await waitUntil(() => listRequestLines().some((line) => line.includes("exited with code 0")));
  expect(listRequestLines().filter((line) => line === "hit 1")).toHaveLength(1);
});

test("no wake follows if a delayed job_start result contains every match", async () => {
  const testEnv = await createToolCallEnvironment();
  const pi = testEnv.startPi();
  const getJobFile = (type) => `"$PI_WAKE_DIR/$PI_SESSION_ID/jobs/j1.${type}"`;
  const resumePi = `NIGHTJAR_KEEP=1 sh -c '${buildWaitForFileScript(getJobFile("exit"))}; kill -CONT $0' $pi >/dev/null 2>&1 &`;
  const suspendPi = `pi=$(ps -o ppid= -p $PPID); kill -STOP $pi; ${resumePi}`;
  const command = `${suspendPi} echo hit-$((0 + 1)); ${buildWaitForFileScript(getJobFile("match"))}; echo hit-$((1 + 1))`;
  expect((await invokeTool(pi, "job_start", { command, wake_on: "^hit", repeat: true })).tail).toBe("hit-1\nhit-2");
  await pi.prompt("hello");
  expect(listDeliveredWakes(testEnv)).toEqual([]);
});

test("reading part of a log does not acknowledge the matches that it omits", async () => {
  const calls = [
    callTool("job_start", {
      command: `${buildWaitForFileScript("go")}; printf 'error A\\nerror B\\nbye\\n'; exec sleep 64`,
      wake_on: "^error",
      repeat: true,
    }),
    { calls: [{ grep: "bye" }, { lines: 1 }].map((args) => ({ tool: "jobs", args: { id: "j1", ...args } })) },
  ];
  const script = async ({ step }) => {
    if (step === 1) {
      testEnv.writeFile("go", "");
      const sessionDirectory = await getSessionDirectory(testEnv, pi);
      await waitUntil(() => listPendingWakeFiles(sessionDirectory).length > 0);
    }
    return calls[step];
  };
  const testEnv = await createTestEnvironment({ script });
  const pi = testEnv.startPi();
  await pi.prompt("go");
  expect(countDeliveries(testEnv, "error A\nerror B")).toBe(1);
});

/** As the user, starts j2 and restarts the agent's j1 as j3. Returns the output of both commands. */
async function startAndRestart(testEnv, pi) {
  await invokeTools(pi, buildJobStartCall("echo pop; exec sleep 61", { name: "dev server", wake_on: "p$" }));
  const started = await runSlashCommand(pi, "/jobs start echo two; exec sleep 62");
  const restarted = await runSlashCommand(pi, "/jobs restart dev server");
  await waitForDelivery(testEnv, pi, 'j3 "dev server" has been running');
  return { started, restarted };
}

/** Closes a session whose jobs j2 and j3 are still running. */
async function closeSessionWithRunningJobs() {
  const testEnv = await createToolCallEnvironment();
  const pi = testEnv.startPi();
  await startAndRestart(testEnv, pi);
  const { sessionFile } = (await pi.send({ type: "get_state" })).data;
  await pi.quit();
  return { testEnv, sessionFile };
}

test("notifies the agent of jobs that the user starts, or restarts by name", async () => {
  const { testEnv, pi } = await createSession();
  const { started, restarted } = await startAndRestart(testEnv, pi);
  expect(started).toContain("Started job j2");
  expect(restarted).toContain('Started job j3 "dev server"');
  expect(listDeliveredWakes(testEnv).join("\n")).toMatch(/user started job j2.*j1 "dev server" was stopped/s);
});

test("/jobs stop all stops each of the session's jobs", async () => {
  const { testEnv, pi } = await createSession();
  for (const seconds of [63, 64]) await runSlashCommand(pi, `/jobs start sleep ${seconds}`);
  expect(await runSlashCommand(pi, "/jobs stop all")).toMatch(/j2 .* was stopped.*\n.*j1 .* was stopped/);
  expect(await findProcesses(testEnv, "sleep 6")).toEqual([]);
});

test("pi-jobs lists and reads the jobs of a closed session", async () => {
  const { testEnv } = await closeSessionWithRunningJobs();
  const listed = await testEnv.runBin("pi-jobs", []);
  expect(listed.stdout).toMatch(
    /^ID .*\nj2-\w{4} +echo two.*running \d+s +.*my project +echo two.*\nj3-\w{4} +dev server .*\n$/,
  );
  expect((await testEnv.runBin("pi-jobs", ["log", "j2"])).stdout).toBe("two\n");
  expect(await testEnv.runBin("pi-jobs", ["stop", "j9"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("No running job"),
  });
});

test("another session or pi-jobs can stop the jobs of a closed session, which is notified when it reopens", async () => {
  const { testEnv, sessionFile } = await closeSessionWithRunningJobs();
  const second = testEnv.startPi();
  const { jobs, text } = await invokeTool(second, "jobs");
  expect(text).toMatch(
    /other sessions.*Job j3-\w{4} "dev server" has been running.*Command: "echo pop; exec sleep 61"/s,
  );
  expect(await runSlashCommand(second, "/jobs")).toContain(`● ${jobs[1].id} dev server`);
  expect(await runSlashCommand(second, "/jobs stop all")).toContain(
    `still running. Stop them by ID: ${jobs[0].id}, ${jobs[1].id}.`,
  );
  expect(await invokeTool(second, "job_stop", { id: jobs[1].id })).toMatchObject({ state: "stopped", tail: "pop" });
  expect((await testEnv.runBin("pi-jobs", ["stop", jobs[0].id])).stdout).toContain("was stopped");
  expect(await testEnv.runBin("pi-jobs", ["log", jobs[0].id])).toMatchObject({
    stdout: "two\n",
    stderr: expect.stringContaining("was stopped"),
  });
  expect((await invokeTool(second, "jobs", { id: jobs[0].id })).jobs).toMatchObject([
    { state: "stopped", tail: "two" },
  ]);
  expect(await findProcesses(testEnv, "sleep 6")).toEqual([]);
  await second.quit();

  await waitForDelivery(testEnv, testEnv.startPi("--session", sessionFile), 'j3 "dev server" was stopped');
  await waitUntil(() => countDeliveries(testEnv, 'j2 "echo two; exec sleep 62" was stopped') === 1);
});
