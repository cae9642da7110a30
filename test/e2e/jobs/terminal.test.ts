import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Terminal } from "../../../harness/terminal.ts";
import { waitUntil } from "../../../harness/wait.ts";
import {
  ask,
  BLOCKING_BASH_CALL,
  buildBlockedJobCall,
  buildJobStartCall,
  buildWaitForFileScript,
  countDeliveries,
  createToolCallEnvironment,
  findProcesses,
  finishBlockedJob,
  waitForFile,
} from "./support.ts";

test("Escape and Alt+Up lose no result, and a command-line prompt is sent before pending wakes", async () => {
  const testEnv = await createToolCallEnvironment();
  const terminal = new Terminal(testEnv, [
    "pi",
    ask(buildBlockedJobCall("a", "exit 11"), buildBlockedJobCall("b", "exit 12"), buildBlockedJobCall("c", "exit 13")),
  ]);
  await terminal.waitForText(/ok[\s\S]*⏵ 3 jobs/);
  const root = join(testEnv.home, ".pi/wake");
  const job = (id, name) => ({ name, log: join(root, readdirSync(root)[0], `jobs/${id}.log`) });

  terminal.submit(ask(BLOCKING_BASH_CALL));
  await waitForFile(testEnv, "busy");
  await finishBlockedJob(testEnv, job("j1", "a"));
  terminal.press("Escape");
  await terminal.waitForText(/aborted/i);
  terminal.submit("go on");
  await terminal.waitForText(/go on[\s\S]*✗ j1 a +exit 11[\s\S]*ok/);
  expect(testEnv.model.requests).toHaveLength(4);

  rmSync(join(testEnv.repo, "busy"));
  terminal.submit(ask(BLOCKING_BASH_CALL));
  await waitForFile(testEnv, "busy");
  await finishBlockedJob(testEnv, job("j2", "b"));
  terminal.press("M-Up");
  await terminal.waitForText("No queued messages");
  testEnv.writeFile("release", "");
  await terminal.waitForText(/exit 12[\s\S]*ok/);

  terminal.press("C-d");
  await waitUntil(() => !terminal.isRunning());
  await finishBlockedJob(testEnv, job("j3", "c"));
  await new Terminal(testEnv, ["pi", "-c", "my prompt"]).waitForText("my prompt");
  const listRequestTexts = () => testEnv.model.requests.at(-1).messages.map(({ text }) => text);
  await waitUntil(() => listRequestTexts().includes("my prompt"));
  expect(["code 11", "code 12", "code 13"].map((expectedText) => countDeliveries(testEnv, expectedText))).toEqual([
    1, 1, 1,
  ]);
});

test.each(["fullscreen", "regular"])(
  "the %s panel follows, searches and stops a job, and fits 20 columns",
  async (tuiMode) => {
    const testEnv = await createToolCallEnvironment({ settings: { tuiMode } });
    const name = "構築 \x1b[31mred\x1b]0;title\x07 🚀 and a very long tail";
    const server = buildJobStartCall(
      `echo needle; seq 300; ${buildWaitForFileScript("more")}; echo 'fresh 行'; exec sleep 65`,
      {
        name,
        wake_on: "^300",
      },
    );
    const terminal = new Terminal(testEnv, ["pi", ask(buildJobStartCall("echo 完了; exit 2", { name }), server)]);
    await terminal.waitForText(/✗ j1 構築 red 🚀.*exit 2[\s\S]*ok[\s\S]*⏵ 1 job/);

    terminal.type("/jobs stop ");
    await terminal.waitForText(/→ j2 +構築/);
    terminal.press("C-u");
    terminal.submit("/jobs log j2");
    await terminal.waitForText("following");
    testEnv.writeFile("more", "");
    await terminal.waitForText("fresh 行");
    terminal.type("/needle\r");
    await terminal.waitForText(/│ needle/);

    terminal.resize(20, 20);
    await terminal.waitForText(/^╭─ Jobs.{12}╮$/m);
    terminal.press("x", "y");
    await terminal.waitForText("■ j2");
    expect(await findProcesses(testEnv, "sleep 65")).toEqual([]);
    terminal.press("q", "C-o");
    await terminal.waitForText(/was\s+stopped/);
    expect(terminal.isRunning()).toBe(true);
  },
);

test("Ctrl+B typed into a job is sent to the job, and does not convert a bash call", async () => {
  const testEnv = await createToolCallEnvironment();
  const terminal = new Terminal(testEnv, ["pi", ask(BLOCKING_BASH_CALL)]);
  await waitForFile(testEnv, "busy");
  terminal.submit(`/jobs start --tty echo ready; read -r keys; echo "got \${#keys}"; exec sleep 68`);
  await terminal.waitForText(/● j1 .* {2}ready +running/);
  terminal.submit("/jobs log j1");
  await terminal.waitForText("i type");
  terminal.press("i", "C-b", "Enter");
  await terminal.waitForText("got 1");
  testEnv.writeFile("release", "");
  await waitUntil(() => testEnv.model.requests.length === 2);
  expect(countDeliveries(testEnv, "continues as job")).toBe(0);
});

test("the user converts a bash call to a job, types a hidden password, and sees the running jobs on quit", async () => {
  const testEnv = await createToolCallEnvironment();
  const slow = { tool: "bash", args: { command: "echo compiling; touch busy; exec sleep 66" } };
  const terminal = new Terminal(testEnv, ["pi", ask(slow)]);
  await waitForFile(testEnv, "busy");
  terminal.press("C-b");
  await terminal.waitForText(
    /continues as job j1[\s\S]*ok[\s\S]*╭─ 1 job .*\n│ ● j1 echo comp.* {2}compiling +running · \d+s/,
  );

  terminal.submit(`/jobs start --tty read -rsp 'Password: ' word; echo "got \${#word}"; exec sleep 67`);
  await terminal.waitForText(/● j2 .* {2}Password: +running/);
  terminal.submit("/jobs log j2");
  await terminal.waitForText("i type");
  terminal.press("i");
  terminal.type("hunter2q\r");
  await terminal.waitForText(/got 8[\s\S]*Typing into j2/);
  terminal.press("Escape");
  await terminal.waitForText("q close");
  terminal.press("q");
  await terminal.waitForText("2 jobs");
  terminal.submit(ask({ tool: "jobs", args: { id: "j2" } }));
  await waitUntil(() => testEnv.model.requests.at(-1).last.text.includes("got 8"));
  expect(JSON.stringify(testEnv.model.requests) + terminal.captureScreen()).not.toContain("hunter");

  terminal.submit("/jobs start sleep 68 &");
  await terminal.waitForText(/╭─ 3 jobs[^╰]*j3 sleep 68 &.*left a process running/);

  terminal.press("C-d");
  await terminal.waitForText(
    /3 jobs are still running after pi has quit:\n {2}● j1-\w{4} echo[\s\S]*pi-jobs'? stop ID/,
  );
});
