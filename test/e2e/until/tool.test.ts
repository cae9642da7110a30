import { join } from "node:path";
import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import { buildToolCallPrompt, replyWithToolCalls } from "../../../harness/tool-call-model.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { useSharedPi } from "../shared-pi.ts";
import {
  BLOCKING_BASH_CALL,
  callUntil,
  listCustomMessages,
  listWatchWakes,
  runSlashCommand,
  waitForWakes,
} from "./support.ts";

const NEVER = { action: "start", condition: "false", intervalSeconds: 3600 };
const startSession = useSharedPi({
  files: { "plain.sh": "true\n" },
  settings: { compaction: { keepRecentTokens: 1 } },
});

async function expectNoWatchStarted(testEnv, pi) {
  expect((await callUntil(pi, { action: "list" })).text).not.toContain("next");
  expect(listWatchWakes(testEnv)).toEqual([]);
}

test("a shell watch makes no model requests while it waits, and wakes the agent once", async () => {
  const { testEnv, pi } = await startSession();
  const condition = "echo NOISE-$((6*7)); grep -qx READY out/state";
  const watch = await callUntil(pi, { action: "start", condition, label: "build", paths: ["out/state"] });
  expect(watch).toMatchObject({ kind: "until", status: "running", attempts: 1, intervalMs: 30_000, lastExitCode: 2 });
  expect(watch.id).toMatch(/^[0-9a-f]{8}$/);
  expect(watch.text).toContain("must fail on missing or stale evidence");
  expect(pi.events.findLast(({ method }) => method === "setWidget")?.widgetLines).toEqual([
    `◷ ${watch.id} build · 1 check`,
  ]);

  testEnv.writeFile("out/state", "READY\n");
  const [wake] = await waitForWakes(testEnv, pi, 1);
  expect(wake).toContain(`Watch ${watch.id} "build" succeeded`);
  expect(wake).toContain("Skip a result that you have already handled");
  expect(testEnv.model.requests).toHaveLength(3);
  expect(JSON.stringify(testEnv.model.requests)).not.toContain("NOISE-42");
  expect(await listCustomMessages(pi)).toMatchObject([
    {
      customType: "pi-until",
      details: { followUpId: expect.any(String), receipt: { id: watch.id, status: "succeeded" } },
    },
  ]);
  expect(pi.events.findLast(({ method }) => method === "setWidget")?.widgetLines).toBeUndefined();
  expect(await callUntil(pi, { action: "cancel", id: watch.id })).toMatchObject({
    isError: false,
    status: "succeeded",
  });
});

test("with wake: notify, only the user is notified", async () => {
  const { testEnv, pi } = await startSession();
  const watch = await callUntil(pi, { action: "start", condition: "test -f seen", wake: "notify", paths: ["seen"] });
  testEnv.writeFile("seen", "");
  await waitUntil(() => pi.getNotifications().some((text) => text.includes(`${watch.id} "test -f seen" succeeded`)));
  expect((await callUntil(pi, { action: "list" })).watches).toMatchObject([{ id: watch.id, status: "succeeded" }]);
  expect(listWatchWakes(testEnv)).toEqual([]);
});

test("the tool's declaration is small and flat", async () => {
  const { testEnv, pi } = await startSession();
  await pi.prompt("hello");
  const declared = testEnv.model.requests[0]?.body.tools?.find((tool) => tool.function.name === "until");
  expect(Buffer.byteLength(JSON.stringify(declared))).toBeLessThanOrEqual(1210);
  expect(JSON.stringify(declared)).not.toMatch(/anyOf|"const"/);
  expect(declared).toMatchObject({ function: { parameters: { type: "object", required: ["action"] } } });
});

test("reports an already true condition in the tool result", async () => {
  const { testEnv, pi } = await startSession();
  const blanks = { id: null, label: "", wake: "", paths: [], timeoutSeconds: 0, immediate: false, contextRefs: null };
  const result = await callUntil(pi, { action: "start", condition: "true", ...blanks });
  expect(result).toMatchObject({ status: "succeeded", text: expect.stringMatching(/already true.*stale/) });
  await expectNoWatchStarted(testEnv, pi);
});

test.each([
  [
    "a missing program",
    { action: "start", condition: "no-such-program --ready" },
    "no-such-program: command not found",
  ],
  ["a syntax error", { action: "start", condition: "if true; then" }, "syntax error"],
  ["a script that is not executable", { action: "start", condition: "./plain.sh" }, "Permission denied"],
  ["another action's parameter", { ...NEVER, instruction: "deploy" }, '"start" does not accept instruction'],
  ["an unknown id", { action: "status", id: "../../x" }, "has no watch"],
])("rejects %s in the tool result and starts no watch", async (_, args, cause) => {
  const { testEnv, pi } = await startSession();
  expect(await callUntil(pi, args)).toMatchObject({ isError: true, text: expect.stringContaining(cause) });
  await expectNoWatchStarted(testEnv, pi);
});

test("/until rejects a condition that cannot run and starts no watch", async () => {
  const { testEnv, pi } = await startSession();
  expect(await runSlashCommand(pi, "/until no-such-program")).toContain("command not found");
  await expectNoWatchStarted(testEnv, pi);
});

test("warns about a missing command in a pipeline", async () => {
  const { pi } = await startSession();
  const piped = await callUntil(pi, { ...NEVER, condition: "no-such-program | grep -q up" });
  expect(piped).toMatchObject({ status: "running", text: expect.stringContaining("command not found") });
});

test("rejects a watch that exceeds watches.maxRunning", async () => {
  const { testEnv, pi } = await startSession();
  testEnv.writeFile(join(testEnv.agentDir, "nightjar.json"), { watches: { maxRunning: 1 } });
  await callUntil(pi, NEVER);
  expect((await callUntil(pi, NEVER)).text).toContain("limit of 1 running");
});

test("merges ticks during a long tool call into one wake, and omits the wake for a result that a tool has shown", async () => {
  const { testEnv, pi } = await startSession((request) => {
    const tick = /Recurrence (\w+) .* is due/.exec(request.last.text);
    if (tick) return callTool("until", { action: "complete", id: tick[1] });
    return request.last.text.startsWith("released")
      ? callTool("until", { action: "list" })
      : replyWithToolCalls(request);
  });
  await callUntil(pi, { ...NEVER, condition: "test -f busy", paths: ["busy"] });
  const contextRefs = [{ label: "Runbook", target: "docs/release.md" }];
  const task = { instruction: "Check the release.", quickRef: "Release 42", contextRefs };
  const repeat = { action: "repeat", ...task, intervalSeconds: 1, timeoutSeconds: 600, immediate: true };
  await pi.send({ type: "prompt", message: buildToolCallPrompt({ tool: "until", args: repeat }, BLOCKING_BASH_CALL) });
  await expect
    .poll(() => runSlashCommand(pi, "/until-list"))
    .toMatch(/follow-up pending.* ([2-9]|\d\d) missed.*succeeded/s);
  expect(listWatchWakes(testEnv)).toEqual([]);
  testEnv.writeFile("release", "");

  const [tick, ...others] = await waitForWakes(testEnv, pi, 1);
  expect(others).toEqual([]);
  expect(tick).toMatch(/follow-up 1 is due .* ([2-9]|\d\d) ticks missed/);
  for (const part of [
    "Check the release.",
    "Release 42",
    "Runbook: docs/release.md",
    "session entry",
    "only once its goal",
  ]) {
    expect(tick).toContain(part);
  }
  expect(await listCustomMessages(pi)).toMatchObject([
    { customType: "pi-until-recurring", details: { receipt: { contextRefs } } },
  ]);
  const { watches } = await callUntil(pi, { action: "list" });
  expect(watches).toMatchObject([{ status: "completed", deliveries: 1 }, { status: "succeeded" }]);
  expect(listWatchWakes(testEnv)).toHaveLength(1);
});

test("checks continue during a compaction, and the wake is delivered after it", async () => {
  const summary = Promise.withResolvers<undefined>();
  const { testEnv, pi } = await startSession((request) =>
    request.tools.length === 0 ? summary.promise : replyWithToolCalls(request),
  );
  await callUntil(pi, { ...NEVER, condition: "test -f done", paths: ["done"] });
  const { id } = await callUntil(pi, { action: "start", label: "later", timeoutSeconds: 3600 });
  await pi.prompt("something to summarize");
  const compacting = pi.send({ type: "compact" });
  await waitUntil(() => testEnv.model.requests.at(-1)?.tools.length === 0);
  testEnv.writeFile("done", "");
  await waitUntil(async () => (await runSlashCommand(pi, "/until-list")).includes("succeeded"));
  summary.resolve(undefined);
  expect(await compacting).toMatchObject({ success: true });
  expect(await waitForWakes(testEnv, pi, 1)).toHaveLength(1);
  expect(JSON.stringify(testEnv.model.requests.at(-1)?.messages)).not.toContain("something to summarize");
  expect(JSON.stringify(testEnv.model.requests.at(-1)?.messages)).toMatch(
    new RegExp(`still running or paused.*Reminder ${id}`),
  );
});

test.each([
  ["/until-list", "No watches"],
  ["/until", "Usage"],
  ["/until-cancel", "Usage"],
])("with no watches, %s without arguments prints %j", async (line, expected) => {
  const { pi } = await startSession();
  expect(await runSlashCommand(pi, line)).toContain(expected);
});

test("the user can start and cancel a watch without a turn, and the agent is informed in the next request", async () => {
  const { testEnv, pi } = await startSession();
  const [id] = /[0-9a-f]{8}/.exec(await runSlashCommand(pi, "/until false"));
  expect(await runSlashCommand(pi, `/until-complete ${id}`)).toContain("Use cancel");
  expect(await runSlashCommand(pi, `/until-cancel ${id}`)).toContain("cancelled");
  expect(testEnv.model.requests).toEqual([]);
  await pi.prompt("hello");
  expect(JSON.stringify(testEnv.model.requests[0].messages)).toContain(`At the user's request: Watch ${id}`);
});

test("/until wakes the agent if the condition is already true", async () => {
  const { testEnv, pi } = await startSession();
  expect(await runSlashCommand(pi, "/until true")).toContain("already true");
  expect(await waitForWakes(testEnv, pi, 1)).toEqual([expect.stringContaining("succeeded")]);
});

test("telemetry records a watch without its condition, instruction or references", async () => {
  const { testEnv, pi } = await startSession();
  const secrets = { instruction: "SECRET", quickRef: "SECRET", contextRefs: [{ label: "SECRET", target: "SECRET" }] };
  const schedule = { intervalSeconds: 600, timeoutSeconds: 6000 };
  const { id } = await callUntil(pi, { action: "repeat", condition: ": SECRET", ...secrets, ...schedule });
  expect(await runSlashCommand(pi, "/until-list")).toContain(`${id} SECRET · next`);
  expect(await runSlashCommand(pi, `/until-complete ${id}`)).toContain("completed");
  expect(await runSlashCommand(pi, "/until-stats")).toContain("Finished: 1 completed");
  const telemetry = testEnv.readFile(join(testEnv.agentDir, "pi-until/events.jsonl"));
  expect(telemetry).toMatch(/"conditionHash":"[0-9a-f]{12}"/);
  expect(telemetry).toContain('"action":"repeat","via":"tool"');
  expect(telemetry).not.toContain("SECRET");
});

test("a reminder with at wakes the agent at that time, and timeout_sec passes pi's validation", async () => {
  const { testEnv, pi } = await startSession();
  const aliased = await callUntil(pi, { action: "start", label: "later", timeout_sec: 3600 });
  expect(Date.parse(aliased.nextDueAt) - Date.parse(aliased.startedAt)).toBe(3_600_000);

  const at = new Date(Date.now() + 3000).toISOString();
  const reminder = await callUntil(pi, { action: "start", label: "call back", at });
  expect(reminder).toMatchObject({ kind: "reminder", status: "running", nextDueAt: at, expiresAt: at });
  await waitUntil(() => testEnv.model.requests.some(({ last }) => last.text.includes('"call back" is due.')));
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(at));
});

test("fixed advice is given with the first shell watch, and again after a compaction", async () => {
  const { pi } = await startSession();
  const listAdvice = async () => (await callUntil(pi, NEVER)).text.match(/do not poll|Exit 0 must prove/g);
  const allAdvice = ["do not poll", "Exit 0 must prove"];
  expect([await listAdvice(), await listAdvice()]).toEqual([allAdvice, null]);
  expect(await pi.send({ type: "compact" })).toMatchObject({ success: true });
  expect(await listAdvice()).toEqual(allAdvice);
});
