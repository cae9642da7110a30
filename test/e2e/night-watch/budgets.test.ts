import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import { askUser, callBash, gateCall, passReview } from "../../../harness/task-replies.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { findExecutable } from "../../../src/process/executables.ts";
import { createTestTask, simulateTask } from "../../night-watch/simulate-task.ts";
import { createTaskFixture, neverReply } from "./support.ts";

const RATE_LIMIT = { status: 429, error: "Rate limit reached" };

test("a provider outage during work and review consumes no round and preserves the conversations and jobs", async () => {
  const isUnavailable = { worker: true, reviewer: true };
  const fixture = await createTaskFixture({
    worker: [
      [
        callTool("job_start", { command: "echo up; sleep 300", wake_on: "up" }),
        () => (isUnavailable.worker ? RATE_LIMIT : callTool("jobs")),
        gateCall,
      ],
    ],
    reviewer: [[callBash("true"), () => (isUnavailable.reviewer ? RATE_LIMIT : passReview())]],
    session: () => RATE_LIMIT,
  });
  await fixture.startTask("--max-rounds", "1");
  for (const role of ["worker", "reviewer"]) {
    await waitUntil(() => fixture.getRequests(role).length > 0);
    await expect
      .poll(fixture.getStatus)
      .toMatchObject({ state: "BACKOFF", phase: "backoff", rounds: [{ verdicts: [] }] });
    isUnavailable[role] = false;
  }
  expect(await fixture.runUntilEnd()).toMatchObject({ state: "DONE", states: ["PASS"], rounds: [{ verdicts: [{}] }] });
  expect([fixture.getPrompts("worker").length, fixture.getPrompts("reviewer").length]).toEqual([1, 1]);
  expect(fixture.getToolResults().at(-2)).toContain("running");
});

test("waits for a reported rate limit reset, and switches to a fallback model immediately", async () => {
  const limit = { ...RATE_LIMIT, headers: { "retry-after": "14400" } };
  const replyIfFallbackModel =
    (reply) =>
    ({ model }) =>
      model === "second" ? reply : limit;
  const fixture = await createTaskFixture({
    worker: [[replyIfFallbackModel(gateCall), replyIfFallbackModel({ text: "Done." })]],
  });
  await fixture.startTask();
  await expect.poll(fixture.getStatus).toMatchObject({ state: "BACKOFF", resetAt: expect.any(String) });
  expect(await fixture.runCliOk()).toMatch(/BACKOFF.*usage limit, until \d\d:\d\d/s);
  await fixture.runCliOk("stop");
  expect(fixture.getRequests("worker")).toHaveLength(2);
  expect((await fixture.runUntilEnd("resume", "--wait", "--fallback-model", "second")).state).toBe("DONE");
  expect(await fixture.runCliOk("report")).toMatch(
    /switched to local\/second.*worker: local\/second, in round 2.*reviewer: local\/scripted/s,
  );
});

test("an invalid API key or a permanent outage halts the task with the cause and consumes no round", {
  tags: "extended",
}, async () => {
  let reply = { status: 401, error: "Incorrect API key provided" };
  const fixture = await createTaskFixture({
    worker: [[() => reply]],
    session: () => reply,
    config: { maxOutageMin: 0.02 },
  });
  const buildExpectedHalt = (cause) => ({ code: 5, states: ["PENDING"], reason: expect.stringContaining(cause) });
  expect(await fixture.runTask()).toMatchObject(buildExpectedHalt("Incorrect API key"));
  reply = { status: 503, error: "Unavailable" };
  expect(await fixture.resumeTask()).toMatchObject(buildExpectedHalt("Unavailable"));
  reply = askUser("What next?");
  expect(await fixture.runUntilEnd("resume", "--wait", "--worker-model", "second")).toMatchObject({
    code: 7,
    states: ["BLOCKED"],
  });
  expect(fixture.getRequests("worker").at(-1).body.model).toBe("second");
});

test("a cost or token budget halts the task within one reply, including the reviewer's replies", async () => {
  const withHighUsage = (command) => ({ ...callBash(command), tokens: 10_000 });
  // The reply that exceeds the budget starts a slow command, so that no further request is sent on a loaded machine.
  const fixture = await createTaskFixture({
    worker: [[gateCall], [withHighUsage("true"), withHighUsage("sleep 20")]],
    reviewer: [[withHighUsage("true"), withHighUsage("true"), withHighUsage("sleep 20")]],
  });
  const byCost = await fixture.runTask("--max-cost", "0.025");
  expect(byCost).toMatchObject({ code: 4, reason: "The limit of $0.025 has been reached." });
  expect(byCost.rounds[0].usage).toMatchObject({ worker: { costUsd: 0.001 }, reviewer: { costUsd: 0.03 } });
  const byTokens = await fixture.resumeTask("--max-cost", "9", "--max-tokens", "50000");
  expect(byTokens).toMatchObject({ code: 4, usage: { tokens: 51_000 } });
  expect(fixture.testEnv.model.requests).toHaveLength(6);
});

test("cache reads count as cost but not as tokens, and a nested pi's usage is counted or reported in a warning", async () => {
  const fixture = await createTaskFixture({
    worker: [
      [{ ...callBash("pi --no-extensions -p hidden"), cacheRead: 100_000 }, { text: "More next round." }],
      [callBash("pi -p costly >/dev/null 2>&1 & sleep 300")],
    ],
    session: ({ last }) => ({ text: "ok", tokens: last.text === "costly" ? 2_000_000 : 1 }),
  });
  const ended = await fixture.runTask("--max-cost", "1");
  expect(ended).toMatchObject({ state: "HALT_BUDGET", usage: { tokens: 2_003_000, costUsd: 2.013 } });
  expect(ended.cautions).toEqual(["Some usage could not be counted: a subagent or nested pi that reported no usage."]);
});

test("--max-hours ends a round that hangs", async () => {
  const fixture = await createTaskFixture({ worker: [[neverReply]] });
  expect(await fixture.runTask("--max-hours", "0.0004")).toMatchObject({
    code: 4,
    reason: expect.stringContaining("hours"),
  });
  await expect.poll(fixture.listCommands).toEqual([]);
});

test("the criteria and round timeouts apply without timeout or setsid on PATH", async () => {
  const fixture = await createTaskFixture({
    worker: [[neverReply]],
    config: { criteriaTimeoutMs: 100, roundDeadlineMin: 0.02, maxRounds: 1 },
  });
  const binDirectory = join(fixture.testEnv.root, "bare");
  mkdirSync(binDirectory);
  for (const name of ["git", "sleep", "cp", "rm", "find"]) symlinkSync(findExecutable(name), join(binDirectory, name));
  fixture.testEnv.env.PATH = [binDirectory, ...fixture.testEnv.env.PATH.split(":").slice(0, 2)].join(":");
  const { rounds } = await fixture.runTask("--criteria", "sleep 301");
  expect(rounds).toMatchObject([{ state: "CRASHED", reason: "The worker exceeded the round's deadline." }]);
  expect(await fixture.runCliOk("report")).toContain("The criteria timed out");
  await expect.poll(fixture.listCommands).toEqual([]);
});

test("a reviewer that hangs times out twice and fails the round", async () => {
  const fixture = await createTaskFixture({
    worker: [[gateCall]],
    reviewer: [[neverReply]],
    config: { reviewerDeadlineMin: 0.01 },
  });
  expect((await fixture.runTask("--max-rounds", "1")).rounds).toMatchObject([
    { state: "FAIL", verdicts: [{ passed: false }] },
  ]);
});

test("time spent suspended does not count toward the criteria, reviewer or round timeout", {
  tags: "extended",
}, async () => {
  // A suspend is simulated by advancing the wall clock of the supervisor, which enforces the timeouts.
  const suspendThenReply = (reply) => () => {
    fixture.testEnv.runShell("printf z >> ../slept");
    return reply;
  };
  const fixture = await createTaskFixture({
    worker: [[suspendThenReply(callBash("touch work; sleep 1.5")), gateCall]],
    reviewer: [[suspendThenReply(callBash("sleep 1.5")), passReview()]],
  });
  const clock = `const { now } = Date; Date.now = () => now() + 8 * 3600e3 * require("fs").readFileSync("${fixture.testEnv.root}/slept", "utf8").length;`;
  fixture.testEnv.writeFile("../slept", "");
  fixture.testEnv.writeFile("../clock.cjs", `if (process.argv[1]?.endsWith("task-supervisor.cjs")) { ${clock} }`);
  fixture.testEnv.env.NODE_OPTIONS = `--require ${fixture.testEnv.root}/clock.cjs`;
  expect(await fixture.runTask("--criteria", "printf z >> ../slept; sleep 0.3")).toMatchObject({
    state: "DONE",
    states: ["PASS"],
  });
});

test("delays the next round after a rejected round without changes, and can be stopped during the delay", async () => {
  const fixture = await createTaskFixture({ config: { idleRoundDelayMin: 60 } });
  const { runRound } = await simulateTask(fixture.testEnv, await createTestTask(fixture.testEnv, []));
  await runRound(":", { rejectionNotes: "The deploy has not happened yet." });
  await fixture.runCliOk("advance");
  await expect.poll(fixture.getStatus).toMatchObject({ state: "RUNNING", phase: "resting" });
  expect(await fixture.runCliOk()).toMatch(/pausing before the next round, next attempt in (1h|59m)/);
  expect(await fixture.runCliOk("stop")).toContain("t: STOPPED");
  expect(await fixture.runUntilEnd()).toMatchObject({ code: 6, states: ["FAIL"] });
});

test("halts with the cause after the provider rejects a role's conversation twice", { tags: "extended" }, async () => {
  const full = { status: 400, error: "prompt is too long: 213462 tokens > 200000 maximum" };
  let rejectedRole = "reviewer";
  const fixture = await createTaskFixture({
    worker: [[callBash("echo 1 >> work"), () => (rejectedRole === "worker" ? full : gateCall)]],
    reviewer: [[callBash("true"), full]],
    settings: { compaction: { enabled: false } },
  });
  const halted = await fixture.runTask();
  expect(halted).toMatchObject({ code: 5, rounds: [{ state: "PENDING", verdicts: [] }] });
  expect([halted.reason, fixture.getPrompts("reviewer").length]).toEqual([
    expect.stringMatching(/reviewer failed.*too long/),
    2,
  ]);
  rejectedRole = "worker";
  const resumed = await fixture.resumeTask("--criteria", "false");
  expect(resumed).toMatchObject({ code: 5, reason: expect.stringMatching(/too long.*2 rounds in a row/) });
});
