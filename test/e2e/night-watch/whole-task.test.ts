import { join } from "node:path";
import { expect, test } from "vitest";
import { callTool, isProbeRequest } from "../../../harness/model.ts";
import { callBash, gateCall, passReview, rejectReview, replyWithText } from "../../../harness/task-replies.ts";
import { Terminal } from "../../../harness/terminal.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { createTaskFixture, hangFirstRequest, neverReply } from "./support.ts";

const OVERLOADED = { status: 503, error: "Overloaded" };
const getEndMessages = (request) => request.messages.filter(({ text }) => text.includes("Night-watch task"));

test("a task started by the agent completes after a job, a rejection, an outage and a crash, and the report lists each event", async () => {
  let provider = "down";
  const fixture = await createTaskFixture({
    files: { "test.sh": "test -f work\n" },
    session: (request) => {
      if (isProbeRequest(request)) return OVERLOADED;
      return request.last.text === "start it"
        ? callBash("night-watch start --slug t --criteria 'sh test.sh' Build it")
        : undefined;
    },
    worker: [
      [
        callTool("job_start", { command: "until [ -e ../go ]; do sleep 0.05; done; echo 2 failures; exit 1" }),
        replyWithText("Waiting for the build."),
        callBash("touch work"),
        gateCall,
        replyWithText("Built, in part."),
      ],
      [
        () => (provider === "down" ? OVERLOADED : callBash("echo more > work")),
        hangFirstRequest(gateCall),
        replyWithText("All built.\n- NEEDS APPROVAL: publish version 2"),
      ],
    ],
    reviewer: [[rejectReview("The file is empty.")], [passReview("It has content.")]],
  });
  const { testEnv } = fixture;
  const firstSession = testEnv.startPi();
  await firstSession.prompt("start it");
  await firstSession.quit();

  await waitUntil(() => fixture.getRequests("worker")[1]?.answeredAt);
  await expect.poll(() => fixture.runCliOk()).toContain("Waiting for the build.");
  expect(fixture.getRequests("worker")).toHaveLength(2);
  testEnv.writeFile("../go", "");
  await expect.poll(fixture.getStatus).toMatchObject({ state: "BACKOFF" });
  expect(fixture.getRequests("worker")[2].last.text).toMatch(/Automatic notice.*code 1.*2 failures/s);
  provider = "up";
  const workFile = join(fixture.getStatus().workspace, "work");
  await waitUntil(
    () => fixture.getRequests("worker").at(-1).last.role === "tool" && testEnv.readFile(workFile) === "more\n",
  );
  await fixture.killAllAfterEvent(2, "tool_execution_end");

  await fixture.runCliOk("note", "Leave", "the", "docs", "alone.");
  expect(await fixture.runCliOk("advance", "--all")).toMatch(/^t: RUNNING.*recovered/);
  expect(await fixture.runCliOk("follow")).toMatch(/Round 1: FAIL.*Round 2: PASS.*t: DONE/s);
  expect(fixture.getPrompts("reviewer").at(-1)).toContain("Leave the docs alone.");

  expect(testEnv.readFile("work")).toBe("more\n");

  const secondSession = testEnv.startPi("--continue");
  await waitUntil(() => secondSession.getEvents("agent_settled").length > 0);
  expect(fixture.getRequests("session").at(-1).last.text).toMatch(
    /task t ended DONE.*Warning: Needs your approval: publish.*night-watch report t.*All built/s,
  );
  await secondSession.quit();
  await testEnv.startPi("--continue").prompt("anything else?");
  expect(getEndMessages(fixture.getRequests("session").at(-1))).toHaveLength(1);

  const report = await fixture.runCliOk("report");
  expect(report).toMatch(/^# `t`: DONE\n.*## Warnings\n.*- Needs your approval: publish version 2\n/s);
  expect(report.match(/(?<=:\d\d \*\*).*?(?=\*\*)/g).map((event) => event.replace(/(, after| for) [^:]+/, ""))).toEqual(
    ["Started", "Round 1: FAIL", "Provider outage", "User note", "Round 2: PASS", "Ended"],
  );
  expect(report).toMatch(/All.*8,000 tokens.*2,000 tokens.*\$0\.010/);
  expect(await fixture.runCliOk("log", "--round", "1")).toMatch(
    /^Round 1, worker.*reply +Waiting for the build.*notice .*2 failures.*Round 1, reviewer 1.*notes: The file is empty/s,
  );
  expect(testEnv.runShell("find . -name '*.jsonl' | wc -l", join(testEnv.agentDir, "sessions"))).toBe("1");
});

test("/watch preserves the goal, shows the task in the footer, and reports its end without starting a turn", {
  tags: "extended",
}, async () => {
  const blockedReply = Promise.withResolvers();
  const fixture = await createTaskFixture({ worker: [[callBash("true"), () => blockedReply.promise]] });
  const pi = fixture.testEnv.startPi();
  await pi.prompt(`/watch start --slug=t --criteria "test -f 'README.md'" Don't break "it" --at all`);
  expect(pi.getNotifications().at(-1)).toContain("Started t.");
  await expect.poll(() => pi.getFooterStatus("night-watch")).toBe("☾ t · round 1/10 · $0.001");
  expect(fixture.getPrompts("worker")[0]).toContain(`## Goal\n\nDon't break "it" --at all\n`);
  await pi.prompt("/watch");
  expect(pi.getNotifications().at(-1)).toMatch(/t: RUNNING.*1,000 tokens.*worker: bash true/s);
  await pi.prompt("/watch start --nope goal");
  expect(pi.getNotifications().at(-1)).toContain("unknown option '--nope'");

  await fixture.testEnv.run("pi", ["-p", "/watch status"]).then(({ stdout }) => expect(stdout).toContain("t: RUNNING"));
  blockedReply.resolve(gateCall);
  await expect.poll(() => pi.getFooterStatus("night-watch")).toBeUndefined();
  await waitUntil(() => JSON.stringify(pi.events).includes("Night-watch task t ended DONE"));
  expect(fixture.getRequests("session")).toEqual([]);
  await pi.prompt("how did it go?");
  const [request] = fixture.getRequests("session");
  expect(getEndMessages(request)).toHaveLength(1);
  expect(request.messages[0].text).toContain("night-watch --help");
  expect(request.tools).not.toContain("review_gate");
});

test("starting pi recovers the project's task, and the panel shows its progress and stops it", async () => {
  const noisy = callBash("echo $'\\e[2J鳥鳥鳥' >/dev/null; sleep 300");
  const fixture = await createTaskFixture({
    worker: [[hangFirstRequest({ ...noisy, text: "Looking \x1b[31maround." })]],
  });
  await fixture.startTask();
  await fixture.killAllAfterEvent();

  const terminal = new Terminal(fixture.testEnv, ["pi", "--tui-mode", "regular"]);
  await terminal.waitForText("☾ t · round 1/10");
  terminal.submit("/watch t");
  await terminal.waitForText(/Running +bash echo.*Last reply Looking around\./s);
  terminal.resize(20, 30);
  await terminal.waitForText(/^.{20}$/m);
  terminal.resize(100, 30);
  terminal.press("x", "y");
  await terminal.waitForText("t: STOPPED");
  expect(terminal.isRunning()).toBe(true);
});

test("the systemd and launchd entries preserve a space in the agent directory", async () => {
  const fixture = await createTaskFixture();
  expect(await fixture.runCliOk("schedule", "systemd")).toContain(`"PI_CODING_AGENT_DIR=${fixture.testEnv.agentDir}"`);
  expect(await fixture.runCliOk("schedule", "launchd")).toContain(
    `<string>PI_CODING_AGENT_DIR=${fixture.testEnv.agentDir}</string>`,
  );
});

test("system sleep is inhibited while the supervisor runs, and doctor reports it", async () => {
  const fixture = await createTaskFixture({ worker: [[neverReply]], config: { keepAwake: true } });
  const { testEnv } = fixture;
  // These stubs only run their last argument, so that the test does not inhibit sleep on the host.
  for (const name of ["systemd-inhibit", "caffeinate"])
    testEnv.writeFile(`../bin/${name}`, '#!/bin/sh\nfor last; do :; done; "$last"');
  testEnv.runShell("chmod +x ../bin/*");
  testEnv.env.PATH = `${join(testEnv.root, "bin")}:${testEnv.env.PATH}`;
  expect(await fixture.runCliOk("doctor")).toMatch(/works from cron.*will keep this machine awake/s);
  await fixture.startTask();
  await fixture.waitForProcess(/^cat$/);
  await fixture.runCliOk("stop");
  await expect.poll(fixture.listCommands).toEqual([]);
});
