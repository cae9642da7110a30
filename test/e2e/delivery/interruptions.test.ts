import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { waitUntil } from "../../../harness/wait.ts";
import { listDirectory } from "../../../src/util/files.ts";
import {
  ask,
  BLOCKING_BASH_CALL,
  buildBlockedJobCall,
  buildJobStartCall,
  countDeliveries,
  finishBlockedJob,
  getSessionDirectory,
  invokeTool,
  invokeTools,
  listDeliveredWakes,
  obey,
  RELOAD_EXTENSION,
  waitForDelivery,
  waitForFile,
} from "../jobs/support.ts";
import { useSharedPi } from "../shared-pi.ts";

/** Longer than the dispatcher's poll interval and debounce. Used only to verify that no turn starts. */
const IDLE_CHECK_MS = 500;

const events = ["turn_end", "agent_end", "agent_before_settle", "agent_settled"];
const STALL_EXTENSION = `import { existsSync, writeFileSync } from "node:fs";
  export default (pi) => ${JSON.stringify(events)}.forEach((name) => pi.on(name, async () => {
    if (!existsSync("stall-" + name)) return;
    writeFileSync("in-" + name, "");
    while (existsSync("stall-" + name)) await new Promise((resolve) => setTimeout(resolve, 10));
  }));`;
// The abort runCount inside pi, so that a slow test process cannot let the whole batch finish first.
const COMMANDS_EXTENSION = `import { existsSync, readdirSync } from "node:fs";
  export default (pi) => {
    pi.registerCommand("back", { handler: (id, ctx) => ctx.navigateTree(id) });
    pi.registerCommand("abort-on-file", { handler(directory, ctx) {
      const poll = () => (existsSync(directory) && readdirSync(directory).length > 0 ? ctx.abort() : setTimeout(poll));
      poll();
    } });
  };`;
const newSession = useSharedPi({
  extensions: { RELOAD_EXTENSION, STALL_EXTENSION, COMMANDS_EXTENSION },
  settings: { compaction: { keepRecentTokens: 1 }, retry: { enabled: false } },
});

test("after Escape or an RPC abort, even with a reload, a pending result is delivered once with the next prompt", async () => {
  const { testEnv, pi } = await newSession();
  const [first, second, later] = await invokeTools(
    pi,
    buildBlockedJobCall("a", "exit 11"),
    buildBlockedJobCall("b", "exit 12"),
    buildBlockedJobCall("c", "exit 13"),
  );
  for (const [job, commandTypes, expectedText] of [
    [first, ["clear_queue", "abort"], "code 11"],
    [second, ["abort"], "code 12"],
  ]) {
    const busy = pi.prompt(ask(BLOCKING_BASH_CALL));
    await waitForFile(testEnv, "busy");
    await finishBlockedJob(testEnv, job);
    const requestCount = testEnv.model.requests.length;
    for (const type of commandTypes) await pi.send({ type });
    await busy;
    if (job === second) await pi.prompt("/again");
    await delay(IDLE_CHECK_MS);
    expect(testEnv.model.requests).toHaveLength(requestCount);
    await pi.prompt("go on");
    expect([countDeliveries(testEnv, expectedText), testEnv.model.requests.length]).toEqual([1, requestCount + 1]);
    rmSync(join(testEnv.repo, "busy"));
  }
  await finishBlockedJob(testEnv, later);
  await waitForDelivery(testEnv, pi, "code 13");
  expect(listDeliveredWakes(testEnv)).toHaveLength(3);
});

test("delivers a steering message and the results of twenty jobs in one request, the results as one message", async () => {
  const { testEnv, pi } = await newSession();
  const jobs = await invokeTools(pi, ...Array.from({ length: 20 }, () => buildBlockedJobCall("go")));
  const busy = pi.prompt(ask(BLOCKING_BASH_CALL));
  await waitForFile(testEnv, "busy");
  await pi.send({ type: "steer", message: "use tabs" });
  for (const job of jobs) await finishBlockedJob(testEnv, job);
  const requestCount = testEnv.model.requests.length;
  testEnv.writeFile("release", "");
  await busy;
  expect(testEnv.model.requests).toHaveLength(requestCount + 1);
  expect(testEnv.model.requests.at(-1).last.text).toBe("use tabs");
  expect(
    listDeliveredWakes(testEnv)
      .at(-1)
      .match(/exited with code 7/g),
  ).toHaveLength(20);
});

test("delays a wake until compaction succeeds or fails, and then lists the running jobs", async () => {
  let summary = Promise.withResolvers();
  let summaryRequestCount = 0;
  const { testEnv, pi } = await newSession((request) =>
    request.tools.length === 0 && ++summaryRequestCount ? summary.promise : obey(request),
  );
  const [first, second] = await invokeTools(
    pi,
    buildBlockedJobCall("a", "exit 11"),
    buildBlockedJobCall("b", "exit 12"),
    buildBlockedJobCall("still-going"),
  );
  for (const [job, reply, expectedText] of [
    [first, { status: 400, error: "no summary" }, "code 11"],
    [second, { text: "A summary." }, "code 12"],
  ]) {
    await pi.prompt("filler");
    [summary, summaryRequestCount] = [Promise.withResolvers(), 0];
    const compacting = pi.send({ type: "compact" });
    await waitUntil(() => summaryRequestCount > 0);
    const runCount = pi.getEvents("agent_start").length;
    await finishBlockedJob(testEnv, job);
    await delay(IDLE_CHECK_MS);
    expect(pi.getEvents("agent_start")).toHaveLength(runCount);
    summary.resolve(reply);
    expect((await compacting).success).toBe(job === second);
    await waitForDelivery(testEnv, pi, expectedText);
    expect(countDeliveries(testEnv, expectedText)).toBe(1);
  }
  expect(countDeliveries(testEnv, 'j3 "still-going" has been running')).toBe(1);
});

test("delivers the result once if a job exits during any event handler of the run", async () => {
  const { testEnv, pi } = await newSession();
  for (const job of await invokeTools(pi, ...events.map((name) => buildBlockedJobCall(name)))) {
    testEnv.writeFile(`stall-${job.name}`, "");
    const running = pi.prompt("hello");
    await waitForFile(testEnv, `in-${job.name}`);
    await finishBlockedJob(testEnv, job);
    rmSync(join(testEnv.repo, `stall-${job.name}`));
    await running;
    await waitForDelivery(testEnv, pi, `"${job.name}" exited`);
  }
  await pi.prompt("anything new?");
  expect(events.map((name) => countDeliveries(testEnv, `"${name}" exited`))).toEqual([1, 1, 1, 1]);
});

test("delivers a wake once, to its own session, across reload, new session, resume, fork and tree navigation", async () => {
  const { testEnv, pi } = await newSession();
  const [a, b, c] = await invokeTools(
    pi,
    buildBlockedJobCall("a", "exit 11"),
    buildBlockedJobCall("b", "exit 12"),
    buildBlockedJobCall("c", "exit 13"),
  );
  const { sessionFile: sessionPath } = (await pi.send({ type: "get_state" })).data;
  await pi.prompt("branch point");
  const [, point] = (await pi.send({ type: "get_fork_messages" })).data.messages;

  await pi.prompt("/again");
  expect(pi.getFooterStatus("jobs")).toBe("⏵ 3 jobs");
  await finishBlockedJob(testEnv, a);
  await waitForDelivery(testEnv, pi, "code 11");

  await pi.send({ type: "new_session" });
  await finishBlockedJob(testEnv, b);
  await pi.prompt("a new session");
  expect(listDeliveredWakes(testEnv)).toEqual([]);
  await pi.send({ type: "switch_session", sessionPath });
  await waitForDelivery(testEnv, pi, "code 12");
  expect(listDeliveredWakes(testEnv)).toHaveLength(2);

  const requestCount = testEnv.model.requests.length;
  await pi.prompt(`/back ${point.entryId}`);
  await pi.prompt("another branch");
  expect(listDeliveredWakes(testEnv)).toEqual([
    expect.stringMatching(/branch[\s\S]*running[\s\S]*code 12[\s\S]*code 11/),
  ]);
  expect(testEnv.model.requests).toHaveLength(requestCount + 1);

  await pi.send({ type: "clone" });
  await finishBlockedJob(testEnv, c);
  expect((await invokeTool(pi, "job_start", buildBlockedJobCall("d").args)).id).toBe("j4");
  expect(listDeliveredWakes(testEnv).at(-1)).toMatch(/is a fork[\s\S]*j3 "c" has been running/);
  expect(countDeliveries(testEnv, "code 13")).toBe(0);
  expect([pi.stderr, pi.getEvents("extension_error")]).toEqual(["", []]);
});

test("Escape during a large batch starts none of the jobs and watches that were still queued", async () => {
  const { testEnv, pi } = await newSession();
  const directory = await getSessionDirectory(testEnv, pi);
  const watch = { tool: "until", args: { action: "start", condition: "false" } };
  for (const [call, recordDirectory] of [
    [buildJobStartCall("sleep 60"), "running"],
    [watch, "watches/open"],
  ]) {
    const firstEventIndex = pi.events.length;
    await pi.prompt(`/abort-on-file ${join(directory, recordDirectory)}`);
    await pi.prompt(ask(...Array(60).fill(call)));
    const ends = pi.events
      .slice(firstEventIndex)
      .filter((event) => event.type === "tool_execution_end" && !event.parentToolCallId);
    const started = ends.filter(({ isError }) => !isError).length;
    expect(started).toBeLessThan(60);
    expect(listDirectory(join(directory, recordDirectory))).toHaveLength(started);
  }
});
