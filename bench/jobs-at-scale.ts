// Benchmarks each job tool, /jobs, pi-jobs and pi-wake in a small session and in large sessions.
import { randomUUID } from "node:crypto";
import { appendFileSync, closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Request } from "../harness/model.ts";
import { Terminal } from "../harness/terminal.ts";
import type { TestEnvironment } from "../harness/test-environment.ts";
import { waitUntil } from "../harness/wait.ts";
import { findJobByIdOrName, listSessionActiveJobs } from "../src/jobs/discovery.ts";
import { getJobFilePath, type Job, listRunningJobIds } from "../src/jobs/job.ts";
import { listFinalWakeIds } from "../src/jobs/wakes.ts";
import { readTail } from "../src/text/tail.ts";
import { writeInboxMessage } from "../src/wake/inbox.ts";
import { withdrawWake } from "../src/wake/mailbox.ts";
import { type Cost, measureCost, reportCost } from "./cost.ts";
import { measureElapsedMs } from "./measure.ts";
import {
  type Action,
  createToolAction,
  FINISHED_COUNT,
  measureActions,
  measureToolCalls,
  printComparison,
  RUNNING_COUNT,
  reopenSession,
  reportOnce,
  type Session,
  waitForDelivery,
  withSession,
} from "./session.ts";

const MESSAGE_COUNT = 1000;
const ENTRY_COUNT = 50_000;
const LOG_MB = 256;
/** Longer than the window in which wakes are coalesced. */
const COALESCE_WAIT_MS = 1050;
/** At 7 bytes per line, this is just below the log size limit. */
const MANY_LINES = 2_000_000;
const FIRST_JOBS = [{ tool: "job_start", args: { command: "seq 1000" } }];

const startServer = createToolAction("job_start", {
  name: "server",
  command: "echo up; exec sleep 999",
  wake_on: "up",
});
const getNewestJobId = ({ directory }: Session): string => listRunningJobIds(directory)[0] ?? "";

/** Each baseline applies to the rows below it. A job named "echo" must be running. */
const ACTIONS: Record<string, Action> = {
  "job_start, to its first line": startServer,
  job_stop: (session) => createToolAction("job_stop", { id: getNewestJobId(session) })(session),
  jobs: createToolAction("jobs", {}),
  "jobs, 500 lines of one": createToolAction("jobs", { id: "j1", lines: 500 }),
  "job_wait, for an ended job": createToolAction("job_wait", { id: "j1" }),
  "job_input, less the 400 ms of silence that end a reply": async (session) =>
    (await measureToolCalls(session, [{ tool: "job_input", args: { id: "echo", text: "hello" } }])) - 400,
  "Baseline, grep in pi's bash": (session) =>
    createToolAction("bash", { command: `grep -En '^7+$' '${getEchoLogPath(session)}'` })(session),
  "jobs, grep": createToolAction("jobs", { id: "echo", grep: "^7+$" }),
  "Baseline, a shell command that the user types": ({ pi }) => pi.send({ type: "bash", command: "true" }),
  "/jobs": ({ pi }) => pi.prompt("/jobs"),
  "/jobs log": ({ pi }) => pi.prompt("/jobs log j1"),
  "/jobs start": ({ pi }) => pi.prompt("/jobs start exec sleep 999"),
  "/jobs restart": (session) => session.pi.prompt(`/jobs restart ${getNewestJobId(session)}`),
  "/jobs stop": (session) => session.pi.prompt(`/jobs stop ${getNewestJobId(session)}`),
  "Baseline, starting Node": ({ testEnv }) => testEnv.run(process.execPath, ["-e", "0"]),
  "pi-jobs": (session) => runPiJobs(session),
  "pi-jobs log": (session) => runPiJobs(session, "log", "echo"),
  "pi-jobs stop": async (session) => {
    await startServer(session);
    const job = findJobByIdOrName(listSessionActiveJobs(session.directory), "server") as Job;
    // The job's wake would start a turn during the next measurement.
    for (const id of listFinalWakeIds(job)) withdrawWake(session.directory, id);
    return measureElapsedMs(() => runPiJobs(session, "stop", "server"));
  },
  "pi-wake, to the model's request": measureMessageLatency,
};

export async function benchJobsAtScale(): Promise<void> {
  const small = await withSession(FIRST_JOBS, async (session) => {
    const costs = await measureWithLog(session, 1000);
    await reportOnce("/jobs stop all, with one job", session, ({ pi }) => pi.prompt("/jobs stop all"));
    return costs;
  });
  await withSession(FIRST_JOBS, async (newSession) => {
    const session = await reopenSession(newSession, addHistory);
    const pipe = await startBlockedJobs(session);
    const title = `${RUNNING_COUNT} running jobs, ${FINISHED_COUNT} finished ones, j1's log of ${LOG_MB} MB, and 15 MB to grep and print`;
    printComparison(title, await measureWithLog(session, MANY_LINES), small);
    await session.pi.prompt("/jobs stop echo");
    await reportOnce(`job_wait for ${RUNNING_COUNT} jobs that end together`, session, () =>
      measureWaitForAll(session, pipe),
    );
    await reportOnce(`${MESSAGE_COUNT} inbox messages, until all are delivered`, session, fillInbox);
    for (let n = 0; n < RUNNING_COUNT; n++) await session.pi.prompt("/jobs start exec sleep 999");
    await reportOnce(`/jobs stop all, with ${RUNNING_COUNT} jobs`, session, ({ pi }) => pi.prompt("/jobs stop all"));
    await session.pi.quit();
    await reportTerminal(session.testEnv);
  });
  await withSession(FIRST_JOBS, async (newSession) => {
    printComparison(
      `A session of ${ENTRY_COUNT} entries`,
      await measureWithLog(await reopenSession(newSession, addEntries), 1000),
      small,
    );
  });
}

async function measureWithLog(session: Session, lines: number): Promise<Map<string, Cost>> {
  const command = `stty -opost; seq ${lines}; exec cat`;
  await createToolAction("job_start", { name: "echo", command, tty: true })(session);
  await waitUntil(() => readTail(getEchoLogPath(session), { lines: 1, chars: 20 }) === `${lines}`);
  return measureActions(session, ACTIONS);
}

function getEchoLogPath({ directory }: Session): string {
  return getJobFilePath(findJobByIdOrName(listSessionActiveJobs(directory), "echo") as Job, "log");
}

async function runPiJobs({ testEnv }: Session, ...args: string[]): Promise<void> {
  const { code, stderr } = await testEnv.runBin("pi-jobs", args);
  if (code !== 0) throw new Error(stderr);
}

async function measureMessageLatency({ testEnv, pi, id }: Session): Promise<number> {
  await delay(COALESCE_WAIT_MS);
  const [requests, runs, start] = [
    testEnv.model.requests.length,
    pi.getEvents("agent_settled").length,
    performance.now(),
  ];
  await testEnv.runBin("pi-wake", ["-s", id, randomUUID()]);
  await waitUntil(() => pi.getEvents("agent_settled").length > runs);
  return (testEnv.model.requests[requests] as Request).at - start;
}

/** Adds copies of the first job, then extends its log far beyond the default size limit. */
function addHistory({ testEnv, directory }: Session): void {
  for (const type of ["sh", "log", "json", "end", "exit"] as const) {
    const text = testEnv.readFile(getJobFilePath({ sessionDirectory: directory, id: "j1" }, type));
    for (let n = 2; n <= FINISHED_COUNT; n++) {
      writeFileSync(
        getJobFilePath({ sessionDirectory: directory, id: `j${n}` }, type),
        text.replace('"j1"', `"j${n}"`),
      );
    }
  }
  testEnv.writeFile(join(directory, "last-job.json"), { version: 1, last: FINISHED_COUNT });
  const megabyte = Buffer.alloc(2 ** 20, "[build] compiled packages/app/src/view.ts\n");
  for (let n = 0; n < LOG_MB; n++)
    appendFileSync(getJobFilePath({ sessionDirectory: directory, id: "j1" }, "log"), megabyte);
}

/** Appends a long conversation and a compaction entry to the session file. */
function addEntries({ testEnv, file }: Session): void {
  const last = JSON.parse(testEnv.readFile(file).trimEnd().split("\n").at(-1) ?? "");
  const { timestamp } = last;
  const entries: object[] = Array.from({ length: ENTRY_COUNT }, (_, n) => ({
    type: "message",
    id: `e${n}`,
    parentId: n === 0 ? last.id : `e${n - 1}`,
    timestamp,
    message: n % 2 ? last.message : { role: "user", content: `Step ${n}`, timestamp: 0 },
  }));
  const [parentId, firstKeptEntryId] = [`e${ENTRY_COUNT - 1}`, `e${ENTRY_COUNT - 2}`];
  entries.push({
    type: "compaction",
    id: "c",
    parentId,
    timestamp,
    summary: "Much.",
    firstKeptEntryId,
    tokensBefore: 1,
  });
  appendFileSync(file, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
}

/** Returns the file descriptor of a named pipe. Closing it ends the jobs. */
async function startBlockedJobs(session: Session): Promise<number> {
  const { testEnv } = session;
  testEnv.runShell("mkfifo gate");
  const pipe = openSync(join(testEnv.repo, "gate"), "r+");
  const call = { tool: "job_start", args: { command: "{ echo >> blocked; read -r _; } < gate" } };
  testEnv.writeFile("blocked", "");
  await reportOnce(`${RUNNING_COUNT} calls of job_start at once`, session, () =>
    measureToolCalls(session, Array(RUNNING_COUNT).fill(call)),
  );
  await waitUntil(() => testEnv.readFile("blocked").length === RUNNING_COUNT);
  return pipe;
}

async function measureWaitForAll(session: Session, pipe: number): Promise<number> {
  const calls = listRunningJobIds(session.directory).map((id) => ({ tool: "job_wait", args: { id } }));
  const waiting = measureToolCalls(session, calls);
  await delay(COALESCE_WAIT_MS);
  closeSync(pipe);
  return measureElapsedMs(() => waiting);
}

async function fillInbox(session: Session): Promise<void> {
  for (let n = 0; n < MESSAGE_COUNT; n++)
    writeInboxMessage(session.directory, { from: "ci", text: `Shard ${n} passed` });
  await waitForDelivery(session);
}

/** Measures the same session in pi's terminal interface. */
async function reportTerminal(testEnv: TestEnvironment): Promise<void> {
  const terminal = new Terminal(testEnv, ["pi", "--continue"]);
  await terminal.waitForText("scripted");
  await delay(COALESCE_WAIT_MS);
  const steps: [measure: string, keys: string, shown: string][] = [
    ["Baseline, pi's /session", "/session\r", "Session Info"],
    ["/jobs, the panel", "/jobs\r", "q close"],
    ["Closing it", "q", "Session Info"],
    [`/jobs log, on ${LOG_MB} MB`, "/jobs log j1\r", "view.ts"],
    ["A search of all of that", "/1000\r", "999"],
  ];
  console.log("In the terminal");
  for (const [measure, keys, expectedText] of steps) {
    const step = (): Promise<void> => {
      terminal.type(keys);
      return terminal.waitForText(expectedText);
    };
    reportCost(`  ${measure}`, await measureCost(testEnv, step));
  }
}
