import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { waitUntil } from "../../../harness/wait.ts";
import {
  ask,
  buildBlockedJobCall,
  buildJobStartCall,
  countDeliveries,
  createToolCallEnvironment,
  finishBlockedJob,
  invokeTools,
  obey,
  RELOAD_EXTENSION,
  waitForFile,
} from "../jobs/support.ts";

/** pi does not retry this one. */
const USAGE_LIMIT = { status: 429, error: "Monthly usage limit reached" };

test("retries a wake's turn after a usage limit without duplicate messages, and queues a concurrent prompt", async () => {
  let remainingFailures = 3;
  const answer = Promise.withResolvers<undefined>();
  const testEnv = await createToolCallEnvironment({
    settings: { retry: { maxRetries: 0, baseDelayMs: 2 } },
    script: (request) => {
      if (!request.last.text.startsWith("[Automatic")) return obey(request);
      return remainingFailures-- > 0 ? USAGE_LIMIT : answer.promise;
    },
  });
  const pi = testEnv.startPi();
  await finishBlockedJob(testEnv, (await invokeTools(pi, buildBlockedJobCall("a")))[0]);
  await waitUntil(() => remainingFailures < 0);
  expect((await pi.send({ type: "prompt", message: "me first" })).success).toBe(true);
  await waitUntil(() => pi.getEvents("queue_update").length > 0);
  answer.resolve(undefined);
  await waitUntil(() => testEnv.model.requests.at(-1).last.text === "me first");
  expect(countDeliveries(testEnv, "exited with code 7")).toBe(1);
  expect(countDeliveries(testEnv, "The provider failed")).toBe(1);
});

test("a reload retains the session lock and a pending retry", async () => {
  let isDown = true;
  const slowExtension = `import { existsSync, writeFileSync } from "node:fs";
    export default async () => {
      while (existsSync("stall")) await new Promise((resolve) => setTimeout(resolve, 10, writeFileSync("loading", "")));
    };`;
  const testEnv = await createToolCallEnvironment({
    extensions: { RELOAD_EXTENSION, slowExtension },
    settings: { retry: { maxRetries: 0, baseDelayMs: 100 } },
    script: (request) =>
      isDown && request.last.text.startsWith("[Automatic") ? { status: 503, error: "Try again in 3s" } : obey(request),
  });
  const first = testEnv.startPi();
  const [job] = await invokeTools(first, buildBlockedJobCall("a"));
  const second = testEnv.startPi("--continue");
  await second.send({ type: "get_state" });
  const settled = first.getEvents("agent_settled").length;
  await finishBlockedJob(testEnv, job);
  await waitUntil(() => first.getEvents("agent_settled").length > settled);

  await waitUntil(() => first.getFooterStatus("nightjar-trouble")?.startsWith("usage limit, until "));

  testEnv.writeFile("stall", "");
  const reloading = first.prompt("/again");
  await waitForFile(testEnv, "loading");
  await second.prompt("/until false");
  expect(second.getNotifications().at(-1)).toContain("Another pi has this session open");
  const requests = testEnv.model.requests.length;
  isDown = false;
  rmSync(join(testEnv.repo, "stall"));
  await reloading;
  expect((await waitUntil(() => testEnv.model.requests[requests])).last.text).toContain("The provider failed");
});

test("a print run with --stay-for-wakes retries a wake's turn, but not the turn of the initial prompt", async () => {
  let remainingFailures = 2;
  const testEnv = await createToolCallEnvironment({
    settings: { retry: { maxRetries: 0, baseDelayMs: 2 } },
    script: (request) => {
      if (request.last.text === "hello") return USAGE_LIMIT;
      if (request.last.role === "tool") testEnv.writeFile("go", "");
      if (!request.last.text.includes("code 7")) return obey(request);
      return remainingFailures-- > 0 ? USAGE_LIMIT : { text: "Received." };
    },
  });
  const runPrintMode = (input) => testEnv.run("pi", ["-p", "--stay-for-wakes"], { input });
  const job = buildJobStartCall("until [ -e go ]; do sleep 0.05; done; exit 7");
  const [wakeRun, promptRun] = await Promise.all([runPrintMode(ask(job)), runPrintMode("hello")]);
  expect(wakeRun).toMatchObject({ code: 0, stdout: "Received.\n" });
  expect(promptRun.code).toBe(1);
});
