import { join } from "node:path";
import { expect, test } from "vitest";
import type { RpcPi } from "../../../harness/rpc.ts";
import type { TestEnvironment } from "../../../harness/test-environment.ts";
import { buildToolCallPrompt } from "../../../harness/tool-call-model.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { useSharedPi } from "../shared-pi.ts";
import {
  BLOCKING_BASH_CALL,
  callUntil,
  callUntilBatch,
  createToolCallEnvironment,
  listCustomMessages,
  listSleepProcesses,
  listWatchWakes,
  RELOAD_EXTENSION,
  runSlashCommand,
  waitForWakes,
} from "./support.ts";

const buildFileWatch = (name: string) => ({
  action: "start",
  label: name,
  condition: `test -f ${name}`,
  paths: [name],
  intervalSeconds: 3600,
});
const RECURRENCE = { action: "repeat", instruction: "Look again.", intervalSeconds: 3600, timeoutSeconds: 86_400 };
const startSession = useSharedPi({ extensions: { reloader: RELOAD_EXTENSION } });

/** Starts a watch whose check hangs and has a child process in a separate process group. */
async function startHangingCheck(testEnv: TestEnvironment, pi: RpcPi) {
  const condition = "test -f hang && { set -m; sleep 600 & sleep 601; }";
  const watch = await callUntil(pi, { ...buildFileWatch("hang"), condition, checkTimeoutSeconds: 900 });
  testEnv.writeFile("hang", "");
  await expect.poll(() => listSleepProcesses(testEnv)).toHaveLength(2);
  return watch;
}

async function getSessionState(pi: RpcPi): Promise<{ sessionId: string; sessionFile: string }> {
  return (await pi.send({ type: "get_state" })).data;
}

test("a reload preserves watches and reruns an interrupted check", async () => {
  const { testEnv, pi } = await startSession();
  const [file, recurrence] = await callUntilBatch(pi, [buildFileWatch("first"), RECURRENCE]);
  await startHangingCheck(testEnv, pi);
  const before = (await listSleepProcesses(testEnv)).map(({ pid }) => pid);
  await pi.prompt("/again");
  expect((await listSleepProcesses(testEnv)).filter(({ pid }) => before.includes(pid))).toEqual([]);
  await expect.poll(() => listSleepProcesses(testEnv)).toHaveLength(2);
  const { nextDueAt, expiresAt, startedAt } = recurrence;
  expect(await callUntil(pi, { action: "status", id: recurrence.id })).toMatchObject({
    status: "running",
    reloads: 1,
    nextDueAt,
    expiresAt,
    startedAt,
  });
  testEnv.writeFile("first", "");
  expect(await waitForWakes(testEnv, pi, 1)).toEqual([expect.stringContaining(file.id)]);
});

test("a fork, a new session and a session switch each cancel the watches and notify the user", async () => {
  const { testEnv, pi } = await startSession();
  await startHangingCheck(testEnv, pi);
  const { sessionFile: sessionPath } = await getSessionState(pi);
  for (const leave of [{ type: "clone" }, { type: "new_session" }, { type: "switch_session", sessionPath }]) {
    await callUntil(pi, buildFileWatch(leave.type));
    expect(await pi.send(leave)).toMatchObject({ success: true });
    expect(await listSleepProcesses(testEnv)).toEqual([]);
    expect(pi.getNotifications().at(-1)).toMatch(new RegExp(`cancelled its .*"${leave.type}"`));
    testEnv.writeFile(leave.type, "");
    expect(await runSlashCommand(pi, "/until-resume")).toContain("No watch is paused");
    if (!("sessionPath" in leave)) expect(await runSlashCommand(pi, "/until-list")).toContain("No watches");
    const listLifecycleMessages = async () =>
      (await listCustomMessages(pi)).filter(({ content }) =>
        /were cancelled when|is a fork. These watches belong/.test(content),
      );
    if (leave.type !== "new_session") await expect.poll(listLifecycleMessages).toHaveLength(1);
  }
  const { watches } = await callUntil(pi, { action: "list" });
  expect(watches.map(({ status }: { status: string }) => status)).toEqual(["cancelled", "cancelled"]);
  expect(testEnv.model.requests.filter(({ last }) => last.text.includes("succeeded after"))).toEqual([]);
});

test("leaving the session during a first check cancels that watch cleanly", async () => {
  const { testEnv, pi } = await startSession();
  const commandOutput = runSlashCommand(pi, "/until sleep 60");
  await expect.poll(() => listSleepProcesses(testEnv)).toHaveLength(1);
  await pi.send({ type: "new_session" });
  expect(await commandOutput).toContain("cancelled after");
  expect([pi.stderr, ...pi.getEvents("extension_error")]).toEqual([""]);
});

test("after a quit, watches stay paused until /until-resume, and a pending result is still delivered", async () => {
  const testEnv = await createToolCallEnvironment();
  const first = testEnv.startPi();
  const [resumed, cancelled, ended] = await callUntilBatch(first, [
    buildFileWatch("kept"),
    buildFileWatch("dropped"),
    buildFileWatch("busy"),
  ]);
  await startHangingCheck(testEnv, first);
  await first.send({
    type: "prompt",
    message: buildToolCallPrompt({ tool: "until", args: { ...RECURRENCE, immediate: true } }, BLOCKING_BASH_CALL),
  });
  await expect.poll(() => runSlashCommand(first, "/until-list")).toMatch(/follow-up pending.*succeeded/s);
  await first.kill("SIGTERM");
  expect(await listSleepProcesses(testEnv)).toEqual([]);
  testEnv.runShell("touch kept dropped; rm hang");

  const second = testEnv.startPi("-c");
  expect(await waitForWakes(testEnv, second, 1)).toEqual([expect.stringContaining(ended.id)]);
  expect(JSON.stringify(second.events)).toMatch(/kept · paused · 1 check · \/until-resume/);
  expect(await runSlashCommand(second, `/until-cancel ${cancelled.id}`)).toContain("cancelled");
  expect(await callUntil(second, { action: "status", id: resumed.id })).toMatchObject({
    status: "paused",
    attempts: 1,
  });
  testEnv.writeFile(join(testEnv.agentDir, "nightjar.json"), { watches: { maxRunning: 3 } });
  expect(await runSlashCommand(second, "/until false")).toContain("limit of 3 running or paused");
  expect(await runSlashCommand(second, "/until-resume")).toBe("Resumed 3 watches.");
  expect(await runSlashCommand(second, "/until-resume")).toContain("No watch is paused");
  await waitForWakes(testEnv, second, 2);
  expect(await callUntil(second, { action: "status", id: cancelled.id })).toMatchObject({
    status: "cancelled",
    attempts: 1,
  });
  expect(listWatchWakes(testEnv)).toEqual([expect.stringContaining(ended.id), expect.stringContaining(resumed.id)]);
  expect(testEnv.model.requests.at(-1).messages.filter(({ text }) => text.includes("user resumed these"))).toHaveLength(
    1,
  );
});

test("a crash pauses watches, and neither a second pi process nor a print run modifies them", async () => {
  const testEnv = await createToolCallEnvironment({ extensions: { reloader: RELOAD_EXTENSION } });
  const first = testEnv.startPi();
  const watch = await startHangingCheck(testEnv, first);
  await first.send({
    type: "prompt",
    message: buildToolCallPrompt({ tool: "until", args: { ...RECURRENCE, immediate: true } }, BLOCKING_BASH_CALL),
  });
  await expect.poll(() => runSlashCommand(first, "/until-list")).toContain("follow-up pending");
  const directory = join(testEnv.home, ".pi/wake", (await getSessionState(first)).sessionId, "watches");
  const readStoredWatches = () => testEnv.runShell("grep -r . .", directory);
  const before = readStoredWatches();

  const concurrentPi = testEnv.startPi("-c");
  expect(await runSlashCommand(concurrentPi, "/until-list")).toContain("hang · running");
  expect(await runSlashCommand(concurrentPi, `/until-cancel ${watch.id}`)).toContain(
    "Another pi has this session open",
  );
  await concurrentPi.quit();
  await first.kill();
  const printed = await testEnv.run("pi", [
    "-c",
    "-p",
    "/until-list",
    buildToolCallPrompt({ tool: "until", args: buildFileWatch("refused") }),
  ]);
  expect(printed.stdout).toContain(`${watch.id} hang · paused`);
  expect(testEnv.model.requests.at(-1)?.last.text).toContain("cannot run watches");
  expect(JSON.stringify(testEnv.model.requests.at(-1))).toContain("These watches were paused when pi closed");
  expect(readStoredWatches()).toBe(before);

  expect(await listSleepProcesses(testEnv)).toHaveLength(2);
  const restartedPi = testEnv.startPi("-c");
  await restartedPi.prompt("/again");
  expect(await runSlashCommand(restartedPi, "/until-list")).toMatch(/hang · paused.*Look again. · paused/s);
  expect(listWatchWakes(testEnv)).toEqual([]);
  await restartedPi.prompt("hello");
  expect(JSON.stringify(testEnv.model.requests.at(-1).messages).split("paused when pi closed")).toHaveLength(2);
  await expect.poll(() => listSleepProcesses(testEnv)).toEqual([]);
});

test("with --stay-for-wakes, a shell watch keeps a JSON run open without model requests, and a recurrence does not", async () => {
  const testEnv = await createToolCallEnvironment();
  const condition = "echo >> checks; test -f ready";
  const input = buildToolCallPrompt(
    { tool: "until", args: { action: "start", condition, intervalSeconds: 1 } },
    { tool: "until", args: RECURRENCE },
  );
  const run = testEnv.run("pi", ["--mode", "json", "--no-session", "--stay-for-wakes"], { input });
  await waitUntil(() => testEnv.model.requests.length === 2 && testEnv.readFile("checks").length >= 2);
  testEnv.writeFile("ready", "");
  expect(await run).toMatchObject({ code: 0, stderr: "" });
  expect(listWatchWakes(testEnv)).toEqual([expect.stringContaining("succeeded")]);
  expect(testEnv.model.requests).toHaveLength(3);
  expect(await testEnv.listProcesses()).toEqual([]);
  expect(testEnv.runShell("ls ~/.pi/wake")).toBe("");
});
