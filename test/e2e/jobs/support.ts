import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ToolCall } from "../../../harness/model.ts";
import type { RpcPi } from "../../../harness/rpc.ts";
import type { TestEnvironment } from "../../../harness/test-environment.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { listDirectory } from "../../../src/util/files.ts";
import { buildWaitForFileScript } from "../../jobs/support.ts";
import { ask } from "../until/support.ts";

export { useSharedPi } from "../shared-pi.ts";
export {
  ask,
  BLOCKING_BASH_CALL,
  createToolCallEnvironment,
  obey,
  RELOAD_EXTENSION,
  runSlashCommand,
} from "../until/support.ts";
export { buildWaitForFileScript };

const READY_PATTERN = "^up";

/**
 * Runs one batch of tool calls and returns their results in order, with `isError`, `text` and the structured fields.
 */
export async function invokeTools(pi: RpcPi, ...calls: ToolCall[]) {
  const startIndex = pi.events.length;
  await pi.prompt(ask(...calls));
  const listEvents = (type: string) =>
    pi.events.slice(startIndex).filter((event) => event.type === type && !event.parentToolCallId);
  const results = listEvents("tool_execution_start").map(({ toolCallId }) => {
    const { isError, result } = listEvents("tool_execution_end").find((end) => end.toolCallId === toolCallId);
    return { isError, text: result.content.map(({ text }) => text).join("\n"), ...result.structuredContent };
  });
  // Under load, a blocked job can match too late for the tool result. Wait until that unrelated wake is delivered.
  for (const { id, log } of results.filter(
    ({ matched }, index) => calls[index].args?.wake_on === READY_PATTERN && !matched,
  )) {
    const sessionDirectory = dirname(dirname(log));
    await waitUntil(() => listDirectory(join(sessionDirectory, "retired")).some((wake) => wake.startsWith(`${id}-`)));
    await waitUntil(async () => listPendingWakeFiles(sessionDirectory).length === 0 && (await isIdle(pi)));
  }
  return results;
}

export async function invokeTool(pi: RpcPi, tool: string, args: object = {}) {
  return (await invokeTools(pi, { tool, args }))[0];
}

export function buildJobStartCall(command: string, args: object = {}): ToolCall {
  return { tool: "job_start", args: { command, ...args } };
}

/**
 * Builds a call for a job that blocks until `triggerFile` exists. It matches immediately, which skips the inline wait.
 */
export function buildBlockedJobCall(triggerFile: string, nextCommand = "exit 7"): ToolCall {
  return buildJobStartCall(`echo up; ${buildWaitForFileScript(triggerFile)}; ${nextCommand}`, {
    name: triggerFile,
    wake_on: READY_PATTERN,
  });
}

export async function getSessionDirectory(testEnv: TestEnvironment, pi: RpcPi) {
  return join(testEnv.home, ".pi/wake", (await pi.send({ type: "get_state" })).data.sessionId);
}

export function listPendingWakeFiles(sessionDirectory: string) {
  return readdirSync(join(sessionDirectory, "wakes")).filter((name) => !name.startsWith("."));
}

export function waitForFile(testEnv: TestEnvironment, path: string) {
  return waitUntil(() => existsSync(path.startsWith("/") ? path : join(testEnv.repo, path)));
}

/** Creates the job's trigger file, and waits until its end wake is posted. */
export async function finishBlockedJob(testEnv: TestEnvironment, { name, log }: { name: string; log: string }) {
  testEnv.writeFile(name, "");
  await waitForFile(testEnv, log.replace(/log$/, "exit"));
}

/** Waits until the model has received a wake that contains `text` and has finished its turn. */
export async function waitForDelivery(testEnv: TestEnvironment, pi: RpcPi, text: string) {
  await waitUntil(() => countDeliveries(testEnv, text) > 0);
  await waitUntil(() => isIdle(pi));
}

async function isIdle(pi: RpcPi) {
  return !(await pi.send({ type: "get_state" })).data.isStreaming;
}

/** Lists the wakes in the latest model request, except for the initial matches of blocked jobs. */
export function listDeliveredWakes(testEnv: TestEnvironment) {
  const messages = testEnv.model.requests.at(-1)?.messages ?? [];
  return messages
    .map(({ text }) => text)
    .filter((text) => text.startsWith("[Automatic notice") && !text.includes('wake_on: "up"'));
}

export function countDeliveries(testEnv: TestEnvironment, text: string) {
  return listDeliveredWakes(testEnv).join("\n").split(text).length - 1;
}

export async function findProcesses(testEnv: TestEnvironment, prefix: string) {
  return (await testEnv.listProcesses()).filter(({ command }) => command.startsWith(prefix));
}
