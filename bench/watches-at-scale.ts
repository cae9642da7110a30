// Benchmarks each `until` action, each /until command and `pi-wake` in a new session and in one with many watches.
import { appendFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { ToolCall } from "../harness/model.ts";
import { Terminal } from "../harness/terminal.ts";
import { waitUntil } from "../harness/wait.ts";
import { getWatchesDirectory, saveWatch } from "../src/until/store.ts";
import { finishWatch, pauseWatch } from "../src/until/transitions.ts";
import { createWatch, type Watch } from "../src/until/watch.ts";
import { listDirectory } from "../src/util/files.ts";
import { LIMITS } from "../src/util/limits.ts";
import { type Cost, formatCost, measureCost, measureRepeatedCost, reportCost } from "./cost.ts";
import { formatMs, measureElapsedMs } from "./measure.ts";
import {
  type Action,
  createToolAction,
  FINISHED_COUNT,
  measureToolCalls,
  RUNNING_COUNT,
  reopenSession,
  type Session,
  waitForDelivery,
  withSession,
} from "./session.ts";

const WATCH = { action: "start", condition: "test -f state", paths: ["state"], intervalSeconds: 3600 };
const RECURRENCE = { action: "repeat", instruction: "Look.", intervalSeconds: 3600, timeoutSeconds: 86_400 };
const BASH = { tool: "bash", args: { command: `${WATCH.condition} || true` } };
/** Long enough for pi to start and resume the reminders. */
const REMINDERS_DUE_MS = 6000;

const createCommandAction =
  (line: string): Action =>
  ({ pi }) =>
    pi.prompt(line);

/** Returns the watch ID from the latest tool result. */
const getLatestWatchId = ({ pi }: Session): string => pi.getEvents("tool_execution_end").at(-1)?.result.details.id;

/** Starts a recurrence, then measures only `action` on it. */
function withNewWatch(action: (id: string) => Action): Action {
  return async (session) => {
    await createToolAction("until", RECURRENCE)(session);
    const start = performance.now();
    return (await action(getLatestWatchId(session))(session)) ?? performance.now() - start;
  };
}

const sendWake =
  (text: string): Action =>
  async (session) => {
    // A user prompt resets the wake throttle.
    await session.pi.prompt("hello");
    const time = await measureElapsedMs(() => session.testEnv.runBin("pi-wake", ["-s", session.id], { input: text }));
    await waitForDelivery(session);
    return time;
  };

/** The first action of each group is its baseline. */
const GROUPS: Record<string, Action>[] = [
  {
    "pi's bash": (session) => measureToolCalls(session, [BASH]),
    "start, a shell watch": createToolAction("until", WATCH),
  },
  {
    "pi's read tool": createToolAction("read", { path: "README.md" }),
    "start, a reminder": createToolAction("until", { action: "start", label: "Look.", timeoutSeconds: 3600 }),
    "repeat, by interval": createToolAction("until", RECURRENCE),
    "repeat, by cron": createToolAction("until", {
      ...RECURRENCE,
      intervalSeconds: 0,
      cron: "0 9 1 * *",
      timeoutSeconds: 3e6,
    }),
    status: withNewWatch((id) => createToolAction("until", { action: "status", id })),
    list: createToolAction("until", { action: "list" }),
    complete: withNewWatch((id) => createToolAction("until", { action: "complete", id })),
    cancel: withNewWatch((id) => createToolAction("until", { action: "cancel", id })),
  },
  {
    "a ! command": ({ pi }) => pi.send({ type: "bash", command: "false" }),
    "/until": createCommandAction("/until false"),
  },
  {
    "an RPC round trip": ({ pi }) => pi.send({ type: "get_state" }),
    "/until-repeat": createCommandAction("/until-repeat 6d Look."),
    "/until-list": createCommandAction("/until-list"),
    "/until-complete": withNewWatch((id) => createCommandAction(`/until-complete ${id}`)),
    "/until-cancel": withNewWatch((id) => createCommandAction(`/until-cancel ${id}`)),
    "/until-resume, with none paused": createCommandAction("/until-resume"),
    "/until-stats": createCommandAction("/until-stats"),
  },
  {
    "a bare Node": ({ testEnv }) => testEnv.run(process.execPath, ["-e", "0"]),
    "pi-wake, a line": sendWake("Done."),
    "pi-wake, at its limit": sendWake("x".repeat(LIMITS.pipedMessageBytes)),
  },
];

export async function benchWatchesAtScale(): Promise<void> {
  const first = [{ tool: "until", args: RECURRENCE }];
  await withSession(first, (session) => reportGroups("A new session", session));
  await withSession(first, async (newSession) => {
    let session = await reopenSession(newSession, addHistory);
    const measureOnce = (action: Action): Promise<Cost> => measureCost(session.testEnv, () => action(session));
    const measureBatch = (call: ToolCall): Promise<Cost> =>
      measureOnce((session) => measureToolCalls(session, Array(RUNNING_COUNT).fill(call)));
    const baseline = `baseline, as many bash calls: ${formatCost(await measureBatch(BASH))}`;
    reportCost(
      `${RUNNING_COUNT} watches started at once`,
      await measureBatch({ tool: "until", args: WATCH }),
      baseline,
    );
    await reportGroups(`${RUNNING_COUNT} running watches, ${FINISHED_COUNT} finished ones and full telemetry`, session);

    session = await reopenSession(session, () => {});
    reportCost("/until-resume, for all of them", await measureOnce(createCommandAction("/until-resume")), baseline);
    reportCost(
      `${RUNNING_COUNT} watch conditions are met at once, until all are delivered`,
      await measureOnce(satisfyConditions),
    );
    const dueAt = Date.now() + REMINDERS_DUE_MS;
    session = await reopenSession(session, (closed) => addReminders(closed, dueAt));
    await session.pi.prompt("/until-resume");
    reportCost(
      `${RUNNING_COUNT} reminders become due at once`,
      await measureOnce((session) => waitForReminders(session, dueAt)),
    );
    await session.pi.quit();
    await reportPanel(session);
  });
}

async function reportGroups(title: string, session: Session): Promise<void> {
  console.log(title);
  for (const group of GROUPS) {
    let baseline: string | undefined;
    for (const [name, action] of Object.entries(group)) {
      const cost = await measureRepeatedCost(session.testEnv, () => action(session));
      if (baseline) reportCost(`  ${name}`, cost, baseline);
      baseline ??= `baseline, ${name}: ${formatCost(cost)}`;
    }
  }
}

async function reportPanel({ testEnv }: Session): Promise<void> {
  const terminal = new Terminal(testEnv, ["pi", "--continue"]);
  await terminal.waitForText("/until-list");
  const open = (line: string, expectedText: string): Promise<Cost> =>
    measureCost(testEnv, async () => {
      terminal.submit(line);
      await terminal.waitForText(expectedText);
    });
  const baseline = await open("/session", "Tokens");
  reportCost(
    "/until-list, the panel",
    await open("/until-list", "q close"),
    `baseline, /session: ${formatMs(baseline.ms)}`,
  );
}

function createReminder(serial: number, lifetimeMs: number): Watch {
  const definition = { kind: "reminder", label: "Look.", wake: "notify" } as const;
  return createWatch(String(serial).padStart(8, "0"), { definition, lifetimeMs, firstDue: { inMs: lifetimeMs } });
}

/** Adds finished watches and fills both telemetry files to near their size limit. */
function addHistory({ testEnv, directory }: Session): void {
  for (let n = 0; n < FINISHED_COUNT; n++)
    saveWatch(directory, finishWatch(createReminder(n, 1), "succeeded"), "finished");
  const telemetry = join(testEnv.agentDir, "pi-until/events.jsonl");
  const full = testEnv.readFile(telemetry).repeat((0.9 * LIMITS.telemetryBytes) / statSync(telemetry).size);
  for (const path of [telemetry, `${telemetry}.1`]) appendFileSync(path, full);
}

function addReminders({ directory }: Session, dueAt: number): void {
  for (let n = 0; n < RUNNING_COUNT; n++)
    saveWatch(directory, pauseWatch(createReminder(FINISHED_COUNT + n, dueAt - Date.now())));
}

/** Resolves when `RUNNING` fewer watches are open than now. */
function waitForWatchesToEnd({ directory }: Session): Promise<unknown> {
  const countOpen = (): number => listDirectory(getWatchesDirectory(directory, "open")).length;
  const before = countOpen();
  return waitUntil(() => countOpen() <= before - RUNNING_COUNT);
}

async function satisfyConditions(session: Session): Promise<void> {
  const ended = waitForWatchesToEnd(session);
  session.testEnv.writeFile("state", "");
  await ended;
  await waitForDelivery(session);
}

async function waitForReminders(session: Session, dueAt: number): Promise<number> {
  await waitForWatchesToEnd(session);
  return Date.now() - dueAt;
}
