import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { waitUntil } from "../../../harness/wait.ts";
import {
  ask,
  buildBlockedJobCall,
  buildJobStartCall,
  buildWaitForFileScript,
  countDeliveries,
  findProcesses,
  finishBlockedJob,
  getSessionDirectory,
  invokeTool,
  invokeTools,
  listDeliveredWakes,
  listPendingWakeFiles,
  runSlashCommand,
  useSharedPi,
  waitForDelivery,
  waitForFile,
} from "./support.ts";

const TOOLS = ["job_start", "jobs", "job_stop", "job_wait", "job_input"];
const createSession = useSharedPi({
  settings: { shellCommandPrefix: "greeting=hello", defaultTools: ["+codemode"] },
  files: { "sub dir/file": "" },
});

/** Runs a job that matches, sends a message and fails, and waits until all three wakes are delivered. */
async function runJobWithThreeWakes() {
  const { testEnv, pi } = await createSession();
  const script = `# steps\n${buildWaitForFileScript("a")}; printf '\\033[1mready\\033[0m> '; ${buildWaitForFileScript("b")}; pi-wake half way
    ${buildWaitForFileScript("c")}; seq 100; echo "$greeting $PI_WAKE_JOB_ID" >&2; exit 3`;
  const job = await invokeTool(pi, "job_start", {
    command: script,
    name: "build",
    cwd: "sub dir",
    wake_on: "ready> $",
  });
  for (const [triggerFile, expectedText] of [
    ["a", '"ready> "'],
    ["b", 'from "job j1"'],
    ["c", "exited with code 3"],
  ]) {
    testEnv.writeFile(`sub dir/${triggerFile}`, "");
    await waitForDelivery(testEnv, pi, expectedText);
  }
  return { testEnv, pi, job };
}

test("a job wakes the agent with its match, its messages and its exit", async () => {
  const { testEnv, job } = await runJobWithThreeWakes();
  expect(job).toMatchObject({ id: "j1", name: "build", state: "running", running: true, exit_code: null });
  expect(testEnv.model.requests).toHaveLength(5);
  expect(listDeliveredWakes(testEnv)[0]).toContain("Without repeat, no later match wakes you.");
  expect(listDeliveredWakes(testEnv)[2]).toContain('Command: "until [ -e a ]');
  expect(listDeliveredWakes(testEnv)[2]).toContain(`Log: ${job.log}\n\`\`\`output\n[… 86 lines left out …]\n87\n`);
  expect(listDeliveredWakes(testEnv)[2]).toMatch(/100\nhello j1\n```$/);
});

test("the footer counts a job for as long as it runs", async () => {
  const { testEnv, pi } = await createSession();
  await invokeTools(pi, buildBlockedJobCall("go"));
  expect(pi.getFooterStatus("jobs")).toBe("⏵ 1 job");
  testEnv.writeFile("go", "");
  await waitForDelivery(testEnv, pi, "exited with code 7");
  await expect.poll(() => pi.getFooterStatus("jobs")).toBeUndefined();
});

/** Delivers the three wakes of `runJobWithThreeWakes`, and then the tick of a recurring watch. */
async function deliverEveryWakeKind() {
  const { testEnv, pi } = await runJobWithThreeWakes();
  const task = { instruction: "Look again.", quickRef: "Look", intervalSeconds: 600, timeoutSeconds: 600 };
  await invokeTool(pi, "until", { action: "repeat", ...task, immediate: true });
  await waitForDelivery(testEnv, pi, "Recurrence");
  return { testEnv, pi };
}

test("no request rewrites an earlier one", async () => {
  const { testEnv } = await deliverEveryWakeKind();
  const bodies = testEnv.model.requests.map(({ body }) => body);
  for (const earlier of bodies) {
    expect(bodies.at(-1).tools).toEqual(earlier.tools);
    expect(bodies.at(-1).messages.slice(0, earlier.messages.length)).toEqual(earlier.messages);
  }
});

test("every file in a session directory is accessible only to its user", async () => {
  const { testEnv, pi } = await deliverEveryWakeKind();
  const sessionDirectory = await getSessionDirectory(testEnv, pi);
  const paths = readdirSync(sessionDirectory, { recursive: true }).map((name) => join(sessionDirectory, String(name)));
  expect(
    [sessionDirectory, ...paths].filter((path) => statSync(path, { throwIfNoEntry: false })?.mode & 0o077),
  ).toEqual([]);
});

test("invalid parameters return an error with a fix, and start no job", async () => {
  const { testEnv, pi } = await createSession();
  const failures = [
    [buildJobStartCall("touch ran", { cwd: "nowhere" }), /nowhere" is not a directory. Create it/],
    [buildJobStartCall("touch ran", { wake_on: "(" }), /wake_on: Invalid regular expression.*backslash/],
    [buildJobStartCall("touch ran", { timeout_sec: -1 }), /timeout_sec must be greater than 0, received -1/],
    [buildJobStartCall("touch ran", { wake_on: "/ready/i" }), /no slashes or flags/],
    [buildJobStartCall("touch ran", { timeout: 2 }), /Unknown parameter "timeout".*timeout_sec/],
    [buildJobStartCall("touch ran", { repeat: true }), /repeat requires wake_on/],
    [buildJobStartCall("touch ran\0"), /NUL character/],
    [{ tool: "jobs", args: { wake_on: "x" } }, /wake_on requires id/],
    [{ tool: "jobs", args: { id: "j1", repeat: true } }, /repeat requires wake_on/],
    [{ tool: "jobs", args: { grep: "x" } }, /grep requires id/],
    [{ tool: "jobs", args: { id: "j1", grep: "(" } }, /grep: Invalid regular expression/],
    [buildJobStartCall(" "), /command is empty/],
    [{ tool: "job_stop", args: { id: "../../session" } }, /no job "..\/..\/session". No job has been started/],
    [{ tool: "jobs", args: { id: "j1", lines: 501 } }, /limit of 500 lines/],
  ] as const;
  const results = await invokeTools(pi, ...failures.map(([call]) => call));
  expect(results).toEqual(failures.map(([, text]) => ({ isError: true, text: expect.stringMatching(text) })));
  expect(readdirSync(await getSessionDirectory(testEnv, pi))).not.toContain("jobs");
});

test("/jobs with an unknown subcommand prints its usage", async () => {
  const { testEnv, pi } = await createSession();
  expect(await runSlashCommand(pi, "/jobs frobnicate j1")).toContain("Usage: /jobs");
  expect(readdirSync(await getSessionDirectory(testEnv, pi))).not.toContain("jobs");
});

test.each([
  [{ jobs: { maxLogMB: 1 } }, 'Did you mean "maxLogMb"?'],
  [{ until: {} }, "choices are: tasks, jobs, watches"],
])("the settings %j start nothing, and the error names the right key", async (settings, advice) => {
  const { testEnv, pi } = await createSession();
  testEnv.writeFile(join(testEnv.agentDir, "nightjar.json"), settings);
  expect((await invokeTool(pi, "job_start", { command: "touch ran" })).text).toContain(advice);
  expect(readdirSync(await getSessionDirectory(testEnv, pi))).not.toContain("jobs");
});

test("treats blank arguments as omitted", async () => {
  const { pi } = await createSession();
  const blank = { name: null, cwd: "", timeout_sec: 0 };
  const [job] = await invokeTools(
    pi,
    buildJobStartCall("#!/bin/bash\nset -eu\n\necho up; sleep 60", { ...blank, wake_on: "up" }),
  );
  expect(job).toMatchObject({ id: "j1", name: "echo up; sleep 60", running: true });
  expect((await invokeTool(pi, "jobs", { id: null, lines: null })).jobs).toHaveLength(1);
});

test("rejects a job that exceeds jobs.maxRunning", async () => {
  const { testEnv, pi } = await createSession();
  testEnv.writeFile(join(testEnv.agentDir, "nightjar.json"), { jobs: { maxRunning: 1 } });
  const [first, second] = await invokeTools(pi, buildBlockedJobCall("never"), buildJobStartCall("true"));
  expect(first).toMatchObject({ id: "j1", running: true });
  expect(second.text).toContain("raise jobs.maxRunning");
  expect((await invokeTool(pi, "jobs")).jobs).toHaveLength(1);
});

test("a result that a tool returned, or a stopped job, causes no further request", async () => {
  const { testEnv, pi } = await createSession();
  const code = `
    const begin = (command, more) => tools.job_start({ command, ...more });
    const [noisy, ...five] = await Promise.all([
      begin("${buildWaitForFileScript("go")}; echo boom; (sleep 61 &); sleep 62", { wake_on: "boom" }),
      ...[1, 2, 3, 4, 5].map((n) => begin("${buildWaitForFileScript("go")}; echo out" + n + "; exit " + n)),
    ]);
    const early = await tools.job_wait({ id: noisy.id, timeout_sec: 0.01 });
    const ended = five.map(({ log }) => log.replace(/log$/, "exit"));
    const files = [noisy.log.replace(/log$/, "match"), ...ended].map((path) => "[ -e '" + path + "' ]");
    await tools.bash({ command: "touch go; until " + files.join(" && ") + "; do sleep 0.05; done" });
    const stopped = await tools.job_stop({ id: noisy.id });
    const seen = await Promise.all(five.map(async ({ id }, n) => n < 3 ? tools.job_wait({ id }) : (await tools.jobs({ id })).jobs[0]));
    return [early.state, stopped.state, ...seen.map((job) => job.exit_code + job.tail)].join();`;
  expect((await invokeTool(pi, "codemode", { code })).text).toContain("running,stopped,1out1,2out2,3out3,4out4,5out5");
  expect(await findProcesses(testEnv, "sleep 6")).toEqual([]);
  expect(listPendingWakeFiles(await getSessionDirectory(testEnv, pi))).toEqual([]);
  await pi.prompt("hello");
  expect([testEnv.model.requests.length, listDeliveredWakes(testEnv)]).toEqual([3, []]);
});

test("a result is delivered as a wake if a codemode script discards it or throws", async () => {
  const { testEnv, pi } = await createSession();
  const buildStartStatement = (code) => `const job = await tools.job_start({ command: "exit ${code}" });`;
  const watch = `await tools.until({ action: "start", condition: "true", label: "mine" });`;
  for (const code of [
    `${buildStartStatement(11)} ${watch} return ["started", job.log.length, await tools.job_start({ command: "exit 0" })];`,
    `${buildStartStatement(12)} await tools.job_wait({ id: job.id }); throw new Error("oops");`,
    `${buildStartStatement(13)} return job.running ? tools.job_wait({ id: job.id }) : job;`,
  ]) {
    await pi.send({
      type: "prompt",
      message: ask({ tool: "codemode", args: { code } }),
      streamingBehavior: "followUp",
    });
  }
  await waitUntil(
    () => pi.getEvents("tool_execution_end").filter(({ toolName }) => toolName === "codemode").length === 3,
  );
  for (const expectedText of ["code 11", "code 12", '"mine" succeeded'])
    await waitForDelivery(testEnv, pi, expectedText);
  await expect.poll(async () => listPendingWakeFiles(await getSessionDirectory(testEnv, pi))).toEqual([]);
  expect(["code 11", "code 12", "code 13"].map((expectedText) => countDeliveries(testEnv, expectedText))).toEqual([
    1, 1, 0,
  ]);
});

test("job_wait returns on an undelivered match, and its result includes a filter's last lines", async () => {
  const { testEnv, pi } = await createSession();
  const filter = `exec > >(cat > held; printf 'working\\033[2K\\033[1G'; cat held)`;
  const server = `${buildWaitForFileScript("go")}; printf 'working\\033[2K\\033[1Gready\\n'; ${buildWaitForFileScript("end")}; ${filter}; echo $PYTHONUNBUFFERED`;
  const { id } = await invokeTool(pi, "job_start", { command: server, wake_on: "^ready" });
  const wait = (file) =>
    invokeTools(pi, { tool: "job_wait", args: { id } }, { tool: "bash", args: { command: `touch ${file}` } });
  expect((await wait("go"))[0]).toMatchObject({ running: true, matched: "ready" });
  expect((await wait("end"))[0]).toMatchObject({ exit_code: 0, tail: "ready\n1" });
  expect(listDeliveredWakes(testEnv)).toEqual([]);
});

test("a child that holds the output pipe open is reported, and runs until job_stop", async () => {
  const { testEnv, pi } = await createSession();
  const child = `(${buildWaitForFileScript("later")}; echo still here; exec sleep 63) &`;
  const [job] = await invokeTools(pi, buildBlockedJobCall("go", `${child} exit 0`));
  await finishBlockedJob(testEnv, job);
  await waitForDelivery(testEnv, pi, "exited with code 0");
  expect(listDeliveredWakes(testEnv).at(-1)).toContain("It left a process running");
  testEnv.writeFile("later", "");
  await waitUntil(async () => (await findProcesses(testEnv, "sleep 63")).length === 1);
  expect((await invokeTool(pi, "job_stop", { id: job.id })).text).toMatch(
    /still here[\s\S]*Also killed: \d+ "sleep 63"/,
  );
  await pi.prompt("hello");
  expect(countDeliveries(testEnv, "had left running")).toBe(0);
  await expect.poll(() => findProcesses(testEnv, "nightjar-keeper")).toEqual([]);
});

test("an abort cancels job_wait and leaves the job running", async () => {
  const { pi } = await createSession();
  const [{ id }] = await invokeTools(pi, buildBlockedJobCall("never"));
  const waiting = invokeTool(pi, "job_wait", { id });
  await waitUntil(() => pi.getEvents("tool_execution_start").at(-1).toolName === "job_wait");
  await runSlashCommand(pi, "/jobs");
  await pi.send({ type: "abort" });
  expect(await waiting).toMatchObject({ isError: false, state: "running" });
});

test("/jobs and /jobs log start no turn", async () => {
  const { testEnv, pi } = await createSession();
  const [job] = await invokeTools(pi, buildBlockedJobCall("go", "exit 0"), buildBlockedJobCall("never"));
  await finishBlockedJob(testEnv, job);
  await waitForDelivery(testEnv, pi, "exited with code 0");
  const requests = testEnv.model.requests.length;
  expect(await runSlashCommand(pi, "/jobs")).toMatch(/● j2 never · matched, running.*\n✓ j1 go · exit 0/);
  expect(await runSlashCommand(pi, "/jobs log 2")).toMatch(/running for .*\nup$/);
  await pi.prompt("hello");
  expect(testEnv.model.requests).toHaveLength(requests + 1);
});

test("a stop by the user is delivered with the next prompt, and starts no turn", async () => {
  const { testEnv, pi } = await createSession();
  await invokeTools(pi, buildBlockedJobCall("never"));
  const requests = testEnv.model.requests.length;
  expect(await runSlashCommand(pi, "/jobs stop j1")).toContain("was stopped");
  await pi.prompt("hello");
  expect(countDeliveries(testEnv, "had left running")).toBe(0);
  expect([countDeliveries(testEnv, "was stopped"), testEnv.model.requests.length]).toEqual([1, requests + 1]);
  await expect.poll(() => findProcesses(testEnv, "nightjar-keeper")).toEqual([]);
});

test("notifies the agent when the user stops the orphan processes of a finished job", async () => {
  const { testEnv, pi } = await createSession();
  await invokeTool(pi, "job_start", { command: "sleep 69 &" });
  await waitUntil(() => JSON.stringify(testEnv.model.requests.at(-1)).includes("It left a process running"));
  await runSlashCommand(pi, "/jobs stop j1");
  await pi.prompt("hello");
  expect(listDeliveredWakes(testEnv).at(-1)).toMatch(
    /processes that job j1 .* had left running were stopped.*Also killed: \d+ "sleep 69"/s,
  );
});

const bashHook = `export default (pi) => pi.on("tool_call", ({ toolName, input }) => {
    if (toolName !== "bash") return;
    if (input.command.includes("forbidden")) return { block: true, reason: "not here" };
    input.command = input.command.replace("before", "after");
  });`;
const createSessionWithHook = useSharedPi({ extensions: { bashHook }, settings: { shellPath: "/bin/sh" } });

test("a hook on bash can block a job", async () => {
  const { pi } = await createSessionWithHook();
  const [blocked] = await invokeTools(pi, buildJobStartCall("true\ntouch forbidden"));
  expect(blocked).toEqual({ isError: true, text: expect.stringContaining("not here") });
});

test("a job runs the command that a hook rewrote, once, in pi's shell", async () => {
  const { testEnv, pi } = await createSessionWithHook();
  await pi.prompt(ask(buildJobStartCall("echo before $0 >> runs; touch done")));
  await waitForFile(testEnv, "done");
  expect(testEnv.readFile("runs")).toBe("after /bin/sh\n");
});

test("the schemas are flat and small", async () => {
  const { testEnv, pi } = await createSessionWithHook();
  await pi.prompt("hello");
  const tools = testEnv.model.requests[0].body.tools.filter((tool) => TOOLS.includes(tool.function.name));
  const flat = expect.objectContaining({ type: "object", required: expect.any(Array) });
  expect(tools.map((tool) => tool.function.parameters)).toEqual(TOOLS.map(() => flat));
  expect(JSON.stringify(tools)).not.toMatch(/"(const|anyOf|oneOf)"/);
  expect(JSON.stringify(tools).length).toBeLessThanOrEqual(1640);
});
