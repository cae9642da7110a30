// A persistent pi session with the stall meter loaded, for the scale benchmarks.
import { join } from "node:path";
import type { Request, ToolCall } from "../harness/model.ts";
import type { RpcPi } from "../harness/rpc.ts";
import type { TestEnvironment } from "../harness/test-environment.ts";
import { buildToolCallPrompt, replyWithToolCalls } from "../harness/tool-call-model.ts";
import { waitUntil } from "../harness/wait.ts";
import { listInboxFileNames } from "../src/wake/inbox.ts";
import { listPendingWakeIds } from "../src/wake/mailbox.ts";
import { type Cost, formatCost, measureCost, measureRepeatedCost, reportCost, STALL_METER_EXTENSION } from "./cost.ts";
import { withTestEnvironment } from "./measure.ts";

export const RUNNING_COUNT = 100;
export const FINISHED_COUNT = 2000;

export interface Session {
  testEnv: TestEnvironment;
  pi: RpcPi;
  id: string;
  file: string;
  directory: string;
}

/** If an action returns a number, that is its duration in milliseconds. Otherwise the whole call is timed. */
export type Action = (session: Session) => Promise<unknown>;

/** Runs `measure` in a new session, after making `initialCalls`. */
export function withSession<T>(initialCalls: ToolCall[], measure: (session: Session) => Promise<T>): Promise<T> {
  return withTestEnvironment({ script: replyWithToolCalls, extensions: STALL_METER_EXTENSION }, async (testEnv) => {
    const pi = testEnv.startPi();
    await pi.prompt(buildToolCallPrompt(...initialCalls));
    const { sessionId: id, sessionFile: file } = (await pi.send({ type: "get_state" })).data;
    return measure({ testEnv, pi, id, file, directory: join(testEnv.home, ".pi/wake", id) });
  });
}

/** Quits pi, calls `addData` to extend the stored session, and starts pi again. */
export async function reopenSession(session: Session, addData: (session: Session) => void): Promise<Session> {
  await session.pi.quit();
  addData(session);
  const pi = session.testEnv.startPi("--continue");
  await pi.prompt("hello");
  return { ...session, pi };
}

/** Returns the milliseconds from the reply that makes `calls` to the model's next request. */
export async function measureToolCalls(
  { testEnv, pi }: Pick<Session, "testEnv" | "pi">,
  calls: ToolCall[],
): Promise<number> {
  const [requests, events] = [testEnv.model.requests.length, pi.events.length];
  await pi.prompt(buildToolCallPrompt(...calls));
  const failure = pi.events.slice(events).find(({ isError }) => isError);
  if (failure) throw new Error(JSON.stringify(failure.result));
  const [callRequest, resultRequest] = testEnv.model.requests.slice(requests) as [Request, Request];
  return resultRequest.at - (callRequest.answeredAt ?? callRequest.at);
}

export function createToolAction(name: string, args: object): Action {
  return (session) => measureToolCalls(session, [{ tool: name, args }]);
}

export async function waitForDelivery({ directory, pi }: Session): Promise<void> {
  await waitUntil(() => listInboxFileNames(directory).length + listPendingWakeIds(directory).length === 0);
  await waitUntil(async () => !(await pi.send({ type: "get_state" })).data.isStreaming);
}

/** Measures pi's `read` tool first, as the baseline. */
export async function measureActions(session: Session, actions: Record<string, Action>): Promise<Map<string, Cost>> {
  const costs = new Map<string, Cost>();
  const baseline = { "Baseline, pi's read tool": createToolAction("read", { path: "README.md" }) };
  for (const [name, action] of Object.entries({ ...baseline, ...actions })) {
    costs.set(name, await measureRepeatedCost(session.testEnv, () => action(session)));
  }
  return costs;
}

export function printComparison(title: string, large: Map<string, Cost>, small: Map<string, Cost>): void {
  console.log(title);
  for (const [name, cost] of large) reportCost(`  ${name}`, cost, `small: ${formatCost(small.get(name) as Cost)}`);
}

export async function reportOnce(measure: string, session: Session, action: Action): Promise<void> {
  reportCost(measure, await measureCost(session.testEnv, () => action(session)));
}

/** Returns the milliseconds from `trigger` to the model request that it causes. */
export async function measureRequestLatency(
  testEnv: TestEnvironment,
  pi: RpcPi,
  trigger: () => unknown,
): Promise<number> {
  const [requests, runs, start] = [
    testEnv.model.requests.length,
    pi.getEvents("agent_settled").length,
    performance.now(),
  ];
  await trigger();
  await waitUntil(() => pi.getEvents("agent_settled").length > runs);
  return (testEnv.model.requests[requests] as Request).at - start;
}
