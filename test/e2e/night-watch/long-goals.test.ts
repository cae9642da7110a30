import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import { askUser, callBash, gateCall, passReview, rejectReview, replyWithText } from "../../../harness/task-replies.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { createTaskFixture, MIRROR_DIRECTORY } from "./support.ts";

test("a worker receives a deadline warning, and time in the gate does not count toward its timeout", {
  tags: "extended",
}, async () => {
  const longJob = callTool("job_start", { command: "sleep 300" });
  const startFastClock = () => {
    testEnv.writeFile("../fast", "");
    return replyWithText("Waiting.");
  };
  const fixture = await createTaskFixture({
    files: { "plan.md": "- [ ] first\n- [ ] second\n", "test.sh": "test -e work\n" },
    worker: [
      [
        callBash("printf -- '- [x] first\\n- [ ] second\\n' > plan.md"),
        longJob,
        startFastClock,
        replyWithText("First is done; second needs care."),
      ],
      [callBash("touch work"), gateCall],
    ],
  });
  const { testEnv } = fixture;
  testEnv.env.NODE_OPTIONS = `--require "${import.meta.dirname}/fast-clock.cjs"`;
  const slowCommand =
    "[ $(tail -1 ../skipped-minutes) -gt 70 ] && exit; touch ../fast; until [ $(tail -1 ../skipped-minutes) -gt 70 ]; do sleep 0.1; done; rm ../fast";
  const criteria = `echo not ok 1 second; seq -f 'ok %g' 2 150; sh test.sh && { ${slowCommand}; }`;
  const flags = ["--goal-file", "plan.md", "--max-cost", "3", "--criteria-timeout", "9999", "--criteria", criteria];
  const ended = await fixture.runUntilEnd("start", "--wait", ...flags);
  expect(ended.cautions).toEqual(['plan.md still has 1 open item: "second".']);
  expect(ended).toMatchObject({ states: ["CONTINUED", "PASS"], checklist: { ticked: 1, total: 2 } });
  expect(fixture.getRequests("worker")[3].last.text).toMatch(/This round ends in (5m|4m \d+s).*handoff summary/);
  expect(fixture.getRequests("worker").at(-1).last.text).toContain("Passed.");
  const prompt = fixture.getPrompts("worker")[1];
  for (const part of [
    "checked 1 of 2",
    "30m in this round, 8 rounds after it, $3.00 of",
    "changed: plan.md",
    "second needs care",
    "not ok 1",
  ]) {
    expect(prompt).toContain(part);
  }
  expect(testEnv.readFile(/Full log: (.*)/.exec(prompt)[1]).split("\n")).toHaveLength(151);
});

test("a command still running at the deadline warning is killed so that the worker can write a handoff summary", async () => {
  const fixture = await createTaskFixture({
    worker: [
      [
        callBash(
          `touch work; until grep -q execution_start ${MIRROR_DIRECTORY}/rounds/1/worker.events.jsonl; do sleep 0.05; done; echo stuck > ../fast; sleep 300`,
        ),
        replyWithText("The build hangs."),
      ],
    ],
  });
  fixture.testEnv.env.NODE_OPTIONS = `--require "${import.meta.dirname}/fast-clock.cjs"`;
  expect((await fixture.runTask("--max-rounds", "1")).rounds).toMatchObject([
    { state: "CONTINUED", report: "The build hangs." },
  ]);
  expect(
    fixture
      .getRequests("worker")[1]
      .messages.slice(-2)
      .map(({ text }) => text)
      .join(),
  ).toMatch(/was killed.*handoff summary/s);
});

test("a question halts the task, the answer continues the same conversation, and an omitted gate call runs automatically", async () => {
  const question = { ...askUser("Which port, 80 or 8080?"), text: "Stuck." };
  const fixture = await createTaskFixture({
    worker: [
      [question, callBash("echo 8080 > port"), replyWithText("Set the port.\nNEEDS APPROVAL: open the firewall")],
    ],
  });
  const { testEnv } = fixture;
  const notify = 'echo "$NIGHTJAR_MESSAGE" >> "$TEST_ROOT/notified"; cat > "$TEST_ROOT/status"; exit 3';
  testEnv.writeFile(`${testEnv.agentDir}/nightjar.json`, {
    ...JSON.parse(testEnv.readFile(`${testEnv.agentDir}/nightjar.json`)),
    notify,
  });
  const halted = await fixture.runTask("--worktree", "--max-rounds", "1");
  expect(halted).toMatchObject({ code: 7, state: "HALT_BLOCKED", question: "Which port, 80 or 8080?" });
  expect(halted.stdout).toMatch(/Question +Which port.*\nNext +night-watch resume t --note/);
  expect(JSON.parse(testEnv.readFile("../status")).question).toBe(halted.question);

  const done = await fixture.runUntilEnd("resume", "--wait", "--note", "8080.");
  expect(fixture.getRequests("worker")[1].last.text).toContain("## The user's answer\n\n8080.");
  expect(done).toMatchObject({ state: "DONE", cautions: ["Needs your approval: open the firewall"] });
  expect(await fixture.runCliOk("report", "--pr")).toMatch(
    /^## What changed\n\n### Set the port\n.*The goal\..*8080.*separate agent: passed.*## Warnings.*firewall/s,
  );
  expect(fixture.getPrompts("reviewer")[0]).toMatch(/report \(unverified\)\n\n```\nSet the port/);
  expect(testEnv.readFile("../notified").match(/^t ended \w+/gm)).toEqual(["t ended HALT_BLOCKED", "t ended DONE"]);
  expect(await fixture.runCliOk("report")).toContain("The notify command exited with code 3");
});

test("a running worker receives a note, and a job still wakes it after a pass, an edit and a rejection", {
  tags: "extended",
}, async () => {
  const job = callTool("job_start", { command: "until [ -e ../go ]; do sleep 0.05; done; echo built" });
  const fixture = await createTaskFixture({
    worker: [
      [
        gateCall,
        callBash("touch work"),
        gateCall,
        job,
        replyWithText("Waiting."),
        replyWithText("Noted."),
        callBash("echo more > work"),
        gateCall,
      ],
    ],
    reviewer: [
      [
        ({ messages }) =>
          /added: work/.test(messages[1].text) && !/\+more/.test(messages[1].text)
            ? rejectReview("Empty.")
            : passReview(),
      ],
    ],
  });
  await fixture.startTask("--max-rounds", "1");
  await waitUntil(() => fixture.getRequests("worker").length === 5);
  await fixture.runCliOk("note", "Mind the edges.");
  await waitUntil(() => fixture.getRequests("worker").length === 6);
  fixture.testEnv.writeFile("../go", "");
  expect((await fixture.runUntilEnd()).state).toBe("DONE");
  expect(
    fixture
      .getRequests("worker")
      .slice(5, 7)
      .map(({ last }) => last.text),
  ).toEqual(["The user adds to the goal:\n\nMind the edges.", expect.stringContaining("built")]);
});

test("a worker is asked for a handoff summary before the budget is exhausted", async () => {
  const withHighUsage = (reply) => ({ ...reply, tokens: 100_000 });
  const step = ({ last }) =>
    last.text.includes("nearly reached")
      ? replyWithText("Half of it is done.")
      : withHighUsage(callBash("echo x >> work; sleep 0.2"));
  const fixture = await createTaskFixture({ worker: [Array(20).fill(step)] });
  const halted = await fixture.runTask("--max-cost", "0.65", "--criteria", "false");
  expect(halted).toMatchObject({ code: 4, rounds: [{ state: "CONTINUED", report: "Half of it is done." }] });
  expect(halted.stdout).toContain("resume t --max-cost <a higher total>");
});

test("a dependent task still waits after all processes are killed, then starts from its dependency's branch", {
  tags: "extended",
}, async () => {
  const blockedReply = Promise.withResolvers();
  const fixture = await createTaskFixture({ worker: [[() => blockedReply.promise, gateCall]] });
  const { testEnv } = fixture;
  const listStates = async () =>
    JSON.parse(await fixture.runCliOk("list", "--json")).map(({ slug, state }) => `${slug} ${state}`);
  await fixture.startTask("--slug", "a", "--worktree");
  expect(await fixture.runCliOk("start", "--slug", "b", "--from", "a", "goal")).toContain(
    "from the branch of a, once it is DONE",
  );
  expect(await listStates()).toEqual(["a RUNNING", "b WAITING"]);
  await testEnv.killAll();
  blockedReply.resolve(callBash("echo more >> work"));
  await fixture.runCliOk("wait", "b");
  expect(await listStates()).toEqual(["a DONE", "b DONE"]);
  expect(testEnv.runShell("git show night-watch/b:work")).toMatch(/^more\nmore/);
  expect(await fixture.runCliOk("stop", "--all")).toContain("No task of this project is running");
});

test("stop --all stops a waiting task before the end of its dependency can start it", async () => {
  const fixture = await createTaskFixture({ worker: [[() => new Promise(() => {})]] });
  await fixture.startTask();
  await fixture.startTask("--slug", "next", "--after", "t");
  expect((await fixture.runCliOk("stop", "--all")).match(/^\w+: \w+/gm).sort()).toEqual([
    "next: STOPPED",
    "t: STOPPED",
  ]);
  expect(JSON.parse(await fixture.runCliOk("status", "--json", "next")).rounds).toEqual([]);
});
