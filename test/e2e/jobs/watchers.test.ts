import { join } from "node:path";
import { expect, test } from "vitest";
import type { Script } from "../../../harness/model.ts";
import { replyWithToolCalls } from "../../../harness/tool-call-model.ts";
import { waitUntil } from "../../../harness/wait.ts";
import {
  ask,
  BLOCKING_BASH_CALL,
  buildWaitForFileScript,
  countDeliveries,
  getSessionDirectory,
  invokeTool,
  listDeliveredWakes,
  listPendingWakeFiles,
  RELOAD_EXTENSION,
  runSlashCommand,
  useSharedPi,
  waitForDelivery,
  waitForFile,
} from "./support.ts";

const createSession = useSharedPi({ extensions: { reload: RELOAD_EXTENSION } });

/** A script that prints `ready`, and then the content of the files `step0`, `step1` and so on as they appear. */
const WATCHER_SCRIPT = `echo ready; for n in $(seq 0 20); do ${buildWaitForFileScript("step$n")}; cat step$n; done`;

/** Starts `WATCHER_SCRIPT` as j1. `print` makes it print `text`, and waits until that is logged. */
async function startWatcher(args: object, script?: Script) {
  const { testEnv, pi } = await createSession(script);
  const { log } = await invokeTool(pi, "job_start", { command: WATCHER_SCRIPT, name: "watcher", ...args });
  const sessionDirectory = await getSessionDirectory(testEnv, pi);
  let stepIndex = 0;
  const print = async (text: string) => {
    await waitUntil(() => testEnv.readFile(log).includes("ready"));
    const logLength = testEnv.readFile(log).length;
    testEnv.writeFile("next", `${text}\n`);
    testEnv.runShell(`mv next step${stepIndex++}`);
    await waitUntil(() => testEnv.readFile(log).length > logLength + text.length);
  };
  const waitForPendingWake = () => waitUntil(() => listPendingWakeFiles(sessionDirectory).length > 0);
  /** Runs `action` during a bash call, which delays every wake until `action` has finished. */
  const runWhileBusy = async (action: () => Promise<unknown>) => {
    const run = pi.prompt(ask(BLOCKING_BASH_CALL));
    await waitForFile(testEnv, "busy");
    await action();
    testEnv.writeFile("release", "");
    await run;
  };
  return { testEnv, pi, sessionDirectory, print, waitForPendingWake, runWhileBusy };
}

test("a different error replaces the throttled wake of a recurring error, and is not delayed", async () => {
  const { testEnv, pi, print, waitForPendingWake } = await startWatcher({ wake_on: "^error", repeat: true });
  for (const second of [1, 2]) {
    await print(`error A at 0:0${second}`);
    await waitForDelivery(testEnv, pi, `"error A at 0:0${second}"`);
  }
  await print("error A at 0:03");
  await waitForDelivery(testEnv, pi, "delayed by 2s");
  await print("error A at 0:04");
  await waitForPendingWake();
  await print("error B");
  await waitForDelivery(testEnv, pi, '"error B"');
  expect(listDeliveredWakes(testEnv).at(-1)).toMatch(/again: "error B"\.\n```output\nerror A at 0:04\nerror B\n```$/);
});

test.each([
  ["a log", {}, "Found 0 errors.", /```output\nerror TS1\nFound 0 errors\.\n```$/],
  [
    "a screen that was cleared",
    { tty: true },
    "\x1bcFound 0 errors.",
    /error TS1\n.*follows.*\nFound 0 errors\.\n```$/,
  ],
])("a match wake is built at delivery from %s, and states the age of the match", async (_, args, fix, expected) => {
  const watcher = await startWatcher({ wake_on: "error TS", repeat: true, ...args });
  const { testEnv, print } = watcher;
  await watcher.runWhileBusy(async () => {
    await print("error TS1");
    await watcher.waitForPendingWake();
    await print(fix);
    const matchPath = join(watcher.sessionDirectory, "jobs/j1.match");
    const match = JSON.parse(testEnv.readFile(matchPath));
    testEnv.writeFile(matchPath, { ...match, last: { ...match.last, at: match.last.at - 25 * 3_600_000 } });
  });
  expect(listDeliveredWakes(testEnv)).toEqual([expect.stringMatching(expected)]);
  expect(listDeliveredWakes(testEnv)[0]).toContain('matched wake_on 1d 1h ago: "error TS1"');
});

test("a match that the previous wake has shown causes no second wake, and no line is delivered twice", async () => {
  const watcher = await startWatcher({ wake_on: "^error", repeat: true });
  const { testEnv, pi, print } = watcher;
  await watcher.runWhileBusy(async () => {
    await print("error 1");
    await watcher.waitForPendingWake();
    await print("error 2");
  });
  await waitUntil(() => JSON.parse(testEnv.readFile(join(watcher.sessionDirectory, "jobs/j1.match"))).serial === 2);
  await waitUntil(() => listPendingWakeFiles(watcher.sessionDirectory).length === 0);
  await print("error in another file");
  await waitForDelivery(testEnv, pi, "another file");
  const outputs = listDeliveredWakes(testEnv).map((text) => /```output\n(.*)\n```/s.exec(text)[1]);
  expect(outputs).toEqual(["error 1\nerror 2", "error in another file"]);
});

test("lines that a wake has shown are not delivered again after a reload", async () => {
  const watcher = await startWatcher({ wake_on: "^error", repeat: true });
  const { testEnv, pi, print } = watcher;
  await watcher.runWhileBusy(async () => {
    await print("error one");
    await watcher.waitForPendingWake();
    await print("detail");
  });
  await runSlashCommand(pi, "/again");
  await print("error two");
  await waitForDelivery(testEnv, pi, '"error two"');
  const outputs = listDeliveredWakes(testEnv).map((text) => /```output\n(.*)\n```/s.exec(text)[1]);
  expect(outputs).toEqual(["error one\ndetail", "error two"]);
});

test("the agent sets, changes and removes the pattern of a running job", async () => {
  const { testEnv, pi, print } = await startWatcher({});
  await print("warning: early");
  expect((await invokeTool(pi, "jobs", { id: "watcher", wake_on: "^warning" })).text).toMatch(
    /now has wake_on "\^warning"\.\n.*earlier match.*\n```output\n2: warning: early\n```\nA match or its exit will/,
  );
  await print("warning: late");
  await waitForDelivery(testEnv, pi, '"warning: late"');
  await invokeTool(pi, "jobs", { id: "j1", wake_on: "^error", repeat: true });
  await print("warning: ignored\nerror one");
  await waitForDelivery(testEnv, pi, '"error one"');
  expect((await invokeTool(pi, "jobs", { id: "j1", wake_on: "(" })).text).toContain("Invalid regular expression");
  expect((await invokeTool(pi, "jobs", { id: "j1", wake_on: "off" })).text).toContain("no longer has a wake_on");
  await print("error two");
  await invokeTool(pi, "job_stop", { id: "j1" });
  expect((await invokeTool(pi, "jobs", { id: "j1", wake_on: "x" })).text).toContain("has ended");
  expect(countDeliveries(testEnv, "matched wake_on")).toBe(2);
});

test("a pattern change delivers the previous pattern's undelivered match once, in place of its wake", async () => {
  const beforeNextReply = [];
  const watcher = await startWatcher({ wake_on: "^error", repeat: true }, async (request) => {
    await beforeNextReply.pop()?.();
    return replyWithToolCalls(request);
  });
  const { testEnv, pi, print } = watcher;
  await watcher.runWhileBusy(async () => {
    await print("error one");
    await watcher.waitForPendingWake();
    await runSlashCommand(pi, "/jobs watch j1 ^warning");
  });
  expect(listDeliveredWakes(testEnv)).toEqual([expect.stringMatching(/now has wake_on.*change.*"error one"/)]);

  // The wake arrives during the model request, so it is still undelivered when the tool call runs.
  beforeNextReply.push(() => print("warning two").then(watcher.waitForPendingWake));
  const changed = await invokeTool(pi, "jobs", { id: "j1", wake_on: "^fatal" });
  expect(changed.text).toMatch(/matched wake_on: "warning two".*now has wake_on "\^fatal"/s);
  expect(countDeliveries(testEnv, "warning two")).toBe(0);
});

test("/jobs watch sets a pattern, and /jobs mute also withdraws the undelivered match", async () => {
  const watcher = await startWatcher({});
  const { testEnv, pi, print } = watcher;
  expect(await runSlashCommand(pi, "/jobs watch j1 ^error [ab]")).toContain('wake_on "^error [ab]" with repeat');
  await print("error a");
  await waitForDelivery(testEnv, pi, '"error a"');
  await watcher.runWhileBusy(async () => {
    await print("error b");
    await watcher.waitForPendingWake();
    await runSlashCommand(pi, "/jobs mute j1");
  });
  expect([countDeliveries(testEnv, "error b"), countDeliveries(testEnv, "no longer has a wake_on")]).toEqual([0, 1]);
  expect(await runSlashCommand(pi, "/jobs watch j1 off")).toContain("no longer has a wake_on");
});

test("the agent sets a pattern on a bash call that was converted to a job", async () => {
  const { testEnv, pi } = await createSession();
  testEnv.writeFile(join(testEnv.agentDir, "nightjar.json"), { jobs: { backgroundAfterSec: 0.2 } });
  const command = `${buildWaitForFileScript("go")}; echo listening; exec sleep 64`;
  expect((await invokeTool(pi, "bash", { command })).text).toContain("call jobs with id and wake_on");
  await invokeTool(pi, "jobs", { id: "j1", wake_on: "^listening" });
  testEnv.writeFile("go", "");
  await waitForDelivery(testEnv, pi, 'matched wake_on: "listening"');
  expect(listDeliveredWakes(testEnv)).toHaveLength(1);
});
