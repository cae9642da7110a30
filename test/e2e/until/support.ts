import type { ToolCall } from "../../../harness/model.ts";
import type { RpcEvent, RpcPi } from "../../../harness/rpc.ts";
import type { TestEnvironment, TestEnvironmentOptions } from "../../../harness/test-environment.ts";
import { buildToolCallPrompt, replyWithToolCalls } from "../../../harness/tool-call-model.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { createTestEnvironment } from "../../temp-environment.ts";

export { buildToolCallPrompt as ask, replyWithToolCalls as obey };

export function createToolCallEnvironment(options: TestEnvironmentOptions = {}) {
  return createTestEnvironment({ script: replyWithToolCalls, ...options });
}

function parseToolResult({ isError, result }: RpcEvent) {
  return { isError, text: result.content[0].text as string, ...result.structuredContent };
}

/**
 * Calls `until` in one batch and returns the results in order, each with `isError`, `text` and the receipt's fields.
 */
export async function callUntilBatch(pi: RpcPi, calls: object[]) {
  const startIndex = pi.events.length;
  await pi.prompt(buildToolCallPrompt(...calls.map((args) => ({ tool: "until", args }))));
  const listUntilEvents = (type: string) =>
    pi.events.slice(startIndex).filter((event) => event.type === type && event.toolName === "until");
  await waitUntil(() => listUntilEvents("tool_execution_end").length === calls.length);
  const ends = new Map(
    listUntilEvents("tool_execution_end").map((event) => [event.toolCallId, parseToolResult(event)]),
  );
  return listUntilEvents("tool_execution_start").map(({ toolCallId }) => ends.get(toolCallId));
}

export async function callUntil(pi: RpcPi, args: object) {
  return (await callUntilBatch(pi, [args]))[0];
}

/** Runs a slash command and returns the notifications that it shows. */
export async function runSlashCommand(pi: RpcPi, line: string) {
  const startIndex = pi.getNotifications().length;
  await pi.prompt(line);
  return pi.getNotifications().slice(startIndex).join("\n");
}

/** Returns the text of each watch wake in the latest model request. */
export function listWatchWakes(testEnv: TestEnvironment) {
  const messages = testEnv.model.requests.at(-1)?.messages ?? [];
  return messages
    .filter(({ text }) => /^\[Automatic notice[^\]]*\] (Watch|Recurrence)/.test(text))
    .map(({ text }) => text);
}

/** Waits until the model has received `count` watch wakes and pi is idle, and returns the wakes. */
export async function waitForWakes(testEnv: TestEnvironment, pi: RpcPi, count: number) {
  await waitUntil(() => listWatchWakes(testEnv).length >= count);
  await waitUntil(
    () => pi.events.findLast(({ type }) => /^agent_(start|settled)$/.test(type))?.type === "agent_settled",
  );
  return listWatchWakes(testEnv);
}

export async function listCustomMessages(pi: RpcPi): Promise<RpcEvent[]> {
  const { data } = await pi.send({ type: "get_messages" });
  return data.messages.filter(({ role }: RpcEvent) => role === "custom");
}

/** A bash call that blocks until the file `release` exists. */
export const BLOCKING_BASH_CALL: ToolCall = {
  tool: "bash",
  args: { command: "touch busy; until [ -f release ]; do sleep 0.05; done; echo released" },
};

export async function listSleepProcesses(testEnv: TestEnvironment) {
  return (await testEnv.listProcesses()).filter(({ command }) => command.startsWith("sleep 60"));
}

/** An extension that adds /again, which reloads pi. The RPC protocol has no reload command. */
export const RELOAD_EXTENSION = `export default (pi) => pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });`;
