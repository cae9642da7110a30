import { existsSync } from "node:fs";
import { expect, vi } from "vitest";
import { getPrompt, getRole, scriptAgents } from "../../../harness/task-replies.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { findTask } from "../../../src/night-watch/state/discovery.ts";
import {
  createCliRunner,
  createTestTask,
  getStatusJson,
  reopenWithFlags,
  stubEnvironment,
} from "../../night-watch/simulate-task.ts";
import { createTestEnvironment } from "../../temp-environment.ts";

const POLL_OPTIONS = { timeout: 45_000, interval: 200 };

/** A shell glob for the mirror of the records of the task `t`, to which `.pi/night-watch/t` links. */
export const MIRROR_DIRECTORY = '"$HOME"/.pi/agent/night-watch/published/*/t';

/** A script step that leaves the request pending forever. */
export const neverReply = () => new Promise(() => {});

/** Returns a script step that leaves the first request pending and answers repeated requests with `laterReply`. */
export function hangFirstRequest(laterReply) {
  let isRepeatRequest = false;
  return () => {
    const reply = isRepeatRequest ? laterReply : neverReply();
    isRepeatRequest = true;
    return reply;
  };
}

/**
 * Creates a test environment with a scripted worker and reviewer, and functions that run the night-watch CLI in it.
 * pi's built-in retries are disabled, so that the extension handles provider errors.
 */
export async function createTaskFixture({ worker = [[]], reviewer, session, config, jobs, settings, ...options } = {}) {
  const testEnv = await createTestEnvironment({
    script: scriptAgents({ worker, reviewer, session }),
    settings: { retry: { enabled: false, baseDelayMs: 10 }, ...settings },
    ...options,
  });
  testEnv.writeFile(`${testEnv.agentDir}/nightjar.json`, {
    tasks: { idleRoundDelayMin: 0, pollJitterMs: 0, keepAwake: false, preflightTimeoutMs: 60_000, ...config },
    jobs,
  });
  const { runCli, runCliOk } = createCliRunner(testEnv);
  const getStatus = () => {
    stubEnvironment(testEnv);
    return getStatusJson(findTask(testEnv.repo));
  };
  const getRequests = (role) => testEnv.model.requests.filter((request) => getRole(request) === role);
  const addStatus = ({ code, stdout, stderr }) => {
    expect(stderr).toBe("");
    return { ...getStatus(), code, stdout };
  };
  return {
    testEnv,
    runCli,
    runCliOk,
    getStatus: getStatus,
    getRequests: getRequests,
    /** Returns the initial prompt of each conversation of `role`, in order. */
    getPrompts: (role) => getRequests(role).flatMap((request) => (request.step === 0 ? getPrompt(request) : [])),
    /** Returns the tool results that the worker received, in order. */
    getToolResults: () => getRequests("worker").flatMap(({ last }) => (last.role === "tool" ? last.text : [])),
    /** Runs the task `t` until it ends, and returns its status with the exit code and stdout. */
    runTask: async (...args) => {
      await createTestTask(testEnv, args);
      return addStatus(await runCli("wait"));
    },
    startTask: async (...args) => runCliOk("advance", (await createTestTask(testEnv, args)).slug),
    resumeTask: async (...args) => {
      await reopenWithFlags(findTask(testEnv.repo, "t"), args);
      return addStatus(await runCli("wait", "t"));
    },
    /** Like `runTask`, but uses the start command, including its preflight check and output. */
    startAndWait: async (...args) => addStatus(await runCli("start", "--wait", "--slug", "t", ...args, "The goal.")),
    /** Like `runTask`, for any subcommand that blocks until the task ends. The default is `wait`. */
    runUntilEnd: async (...args) => addStatus(await runCli(...(args.length > 0 ? args : ["wait"]))),
    /** Kills all processes after the supervisor has logged `event` for the worker of `round`. */
    killAllAfterEvent: async (round = 1, event = "turn_start") => {
      const events = `${testEnv.repo}/.pi/night-watch/t/rounds/${round}/worker.events.jsonl`;
      await waitUntil(
        () => existsSync(events) && testEnv.readFile(events).includes(event) && getRequests("worker").length > 0,
      );
      await testEnv.killAll();
    },
    listCommands: async () => (await testEnv.listProcesses()).map(({ command }) => command),
    waitForProcess: (pattern) =>
      vi.waitUntil(
        async () => (await testEnv.listProcesses()).find(({ command }) => pattern.test(command)),
        POLL_OPTIONS,
      ),
  };
}
