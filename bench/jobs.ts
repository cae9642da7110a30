// Measures the latency and reliability of job wakes, compared with the peer package.
import { closeSync, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Reply, Request, ToolCall } from "../harness/model.ts";
import type { RpcPi } from "../harness/rpc.ts";
import { PACKAGE_ROOT, TestEnvironment } from "../harness/test-environment.ts";
import { buildToolCallPrompt, replyWithToolCalls } from "../harness/tool-call-model.ts";
import { waitUntil } from "../harness/wait.ts";
import {
  computeMedian,
  formatMb,
  formatMs,
  measureElapsedMs,
  measureInterleaved,
  PEER_PACKAGE,
  printRow,
  readMemoryMb,
  withTestEnvironment,
} from "./measure.ts";
import { measureRequestLatency, measureToolCalls } from "./session.ts";

const SAMPLES = 7;
const BURST = 30;
const STARTS = 100;
const WAITING = 10;
const LARGE_OUTPUT_COMMAND = "yes '[build] compiled packages/app/src/view.ts' | head -c 50000000";
/** Longer than either package delays a result. */
const COALESCE_WAIT_MS = 1500;
/** Three of these delays separate consecutive wakes, which prevents coalescing. */
const SAMPLE_DELAY_MS = 340;
const CALL_SAMPLES = 7;
const BASH_BATCH = 5;

interface Subject {
  root: string;
  start(command: string, pattern?: string): ToolCall;
  stop(id: string): ToolCall;
  /** Returns the read-only calls, keyed by the names of this package's equivalents. */
  getReadOnlyCalls(id: string): Record<string, ToolCall>;
}

/** A pi that has one of the two packages loaded. */
interface Bench extends Subject {
  testEnv: TestEnvironment;
  pi: RpcPi;
}

const SUBJECTS: Subject[] = [
  {
    root: PACKAGE_ROOT,
    start: (command, pattern) => ({ tool: "job_start", args: { command, wake_on: pattern } }),
    stop: (id) => ({ tool: "job_stop", args: { id } }),
    getReadOnlyCalls: (id) => ({
      jobs: { tool: "jobs", args: {} },
      "jobs, 500 lines of one": { tool: "jobs", args: { id, lines: 500 } },
      "jobs, grep": { tool: "jobs", args: { id, grep: "^7+$" } },
    }),
  },
  {
    root: PEER_PACKAGE,
    start: (command, pattern) => ({
      tool: "process",
      args: { action: "start", name: "bench", command, notify: pattern && { logMatches: [{ pattern }] } },
    }),
    stop: (id) => ({ tool: "process", args: { action: "stop", id } }),
    getReadOnlyCalls: (id) => ({
      jobs: { tool: "process", args: { action: "list" } },
      "jobs, 500 lines of one": { tool: "process", args: { action: "output", id, tailLines: 500 } },
      "jobs, grep": { tool: "process", args: { action: "output", id, pattern: "^7+$", mode: "regex" } },
    }),
  },
];

export async function benchJobs(): Promise<void> {
  await withBothPackages(async (benches) => {
    await compareCalls("One job, with a log of 1,000 lines", benches, 1000);
    await compareDelay("A job's exit to the model's request", benches, "true");
    await compareDelay("A matching line to the model's request", benches, "echo LISTENING; exec sleep 99", "LISTENING");
    const [ours = 0, peer = 0] = await mapSequentially(benches, (bench, index) =>
      measureLargeOutput(bench, index === 0 ? 3 : 1),
    );
    printRow(
      "50 MB of output past a pattern",
      formatMs(ours),
      `peer: ${formatMs(peer)}, or ${(peer / ours).toFixed(0)}x as long`,
    );
  });
  await benchStarts();
  await withBothPackages(async (benches) => {
    const [ours, peer] = await mapSequentially(benches, measureBurst);
    const { eachMb = 0, furtherMb = 0, requests } = ours ?? {};
    printRow(`Private memory a job, with ${WAITING} waiting`, formatMb(eachMb), `peer: ${formatMb(peer?.eachMb ?? 0)}`);
    printRow(
      "Private memory for each further job",
      `${furtherMb.toFixed(2)} MB`,
      `peer: ${formatMb(peer?.furtherMb ?? 0)}`,
    );
    printRow(`Model requests for ${BURST} jobs that end together`, `${requests}`, `peer: ${peer?.requests}`);
  });
  await benchBash();
  for (const [event, measure] of Object.entries({
    Escape: countDeliveriesAfterEscape,
    "a crash": countDeliveriesAfterCrash,
  })) {
    const [ours, peer] = await withBothPackages((benches) => Promise.all(benches.map(measure)));
    printRow(`Times that a result is delivered after ${event}`, `${ours}`, `peer: ${peer}`);
  }
}

/** The peer package appends its notices after the prompt, so all trailing user messages are searched. */
function replyIgnoringNotices(request: Request): Reply | undefined {
  const unanswered = request.messages.slice(request.messages.findLastIndex(({ role }) => role !== "user") + 1);
  return unanswered.map((last) => replyWithToolCalls({ ...request, last })).find(Boolean);
}

async function withBothPackages<T>(measure: (benches: Bench[]) => Promise<T>): Promise<T> {
  const benches = await mapSequentially(SUBJECTS, async (subject): Promise<Bench> => {
    const testEnv = await TestEnvironment.create({ packages: [subject.root], script: replyIgnoringNotices });
    return { ...subject, testEnv, pi: testEnv.startPi() };
  });
  try {
    return await measure(benches);
  } finally {
    await Promise.all(benches.map(({ testEnv }) => testEnv.close()));
  }
}

async function mapSequentially<T, U>(items: T[], work: (item: T, index: number) => Promise<U>): Promise<U[]> {
  const results: U[] = [];
  for (const [index, item] of items.entries()) results.push(await work(item, index));
  return results;
}

let pipeCount = 0;

/** Starts jobs that each block on a named pipe. Returns one function per job that lets it continue with `command`. */
async function startBlockedJobs(
  bench: Bench,
  count: number,
  command: string,
  pattern?: string,
): Promise<(() => void)[]> {
  const { testEnv, pi } = bench;
  const names = Array.from({ length: count }, () => `gate${pipeCount++}`);
  testEnv.runShell(`mkfifo ${names.join(" ")}; : > blocked`);
  const pipes = names.map((name) => openSync(join(testEnv.repo, name), "r+"));
  await pi.prompt(
    buildToolCallPrompt(
      ...names.map((name) => bench.start(`{ echo >> blocked; read -r _; } < ${name}; ${command}`, pattern)),
    ),
  );
  await waitUntil(() => testEnv.readFile("blocked").length === count);
  return pipes.map((pipe) => () => closeSync(pipe));
}

async function measureIdleRequestLatency({ testEnv, pi }: Bench, trigger: () => unknown): Promise<number> {
  await delay(SAMPLE_DELAY_MS);
  return measureRequestLatency(testEnv, pi, trigger);
}

/** Returns a function that unblocks one job and measures the latency of its wake. */
async function createWakeTimer(
  bench: Bench,
  jobs: number,
  command: string,
  pattern?: string,
): Promise<() => Promise<number>> {
  const releases = await startBlockedJobs(bench, jobs, command, pattern);
  return () => measureIdleRequestLatency(bench, () => releases.pop()?.());
}

async function compareDelay(measure: string, benches: Bench[], command: string, pattern?: string): Promise<void> {
  const [first] = benches as [Bench];
  const [ours = 0, peer = 0, typed = 0] = await measureInterleaved(SAMPLES, [
    ...(await mapSequentially(benches, (bench) => createWakeTimer(bench, SAMPLES + 1, command, pattern))),
    () => measureIdleRequestLatency(first, () => first.pi.prompt("hello")),
  ]);
  printRow(measure, formatMs(ours), `peer: ${formatMs(peer)}; baseline, a typed prompt: ${formatMs(typed)}`);
}

async function measureLargeOutput(bench: Bench, runs: number): Promise<number> {
  const measureRun = await createWakeTimer(bench, runs, LARGE_OUTPUT_COMMAND, "LISTENING");
  return computeMedian(
    await mapSequentially(Array.from({ length: runs }), () => delay(2 * SAMPLE_DELAY_MS).then(measureRun)),
  );
}

async function benchStarts(): Promise<void> {
  const measureStarts = async ({ testEnv, pi, start }: Bench): Promise<number> => {
    await pi.prompt("hello");
    testEnv.writeFile("started", "");
    const calls = Array(STARTS).fill(start("echo >> started; exec sleep 99"));
    return measureElapsedMs(async () => {
      await pi.send({ type: "prompt", message: buildToolCallPrompt(...calls) });
      await waitUntil(() => testEnv.readFile("started").length === STARTS);
    });
  };
  const runs = await mapSequentially([1, 2, 3], (run) =>
    withBothPackages(async (benches) => {
      const times = await mapSequentially(benches, measureStarts);
      if (run === 3) await compareWithManyJobs(benches);
      return times;
    }),
  );
  const [ours = 0, peer = 0] = [0, 1].map((index) => computeMedian(runs.map((run) => run[index] ?? 0)));
  printRow(`${STARTS} jobs start`, formatMs(ours), `peer: ${formatMs(peer)}`);
}

async function compareWithManyJobs(benches: Bench[]): Promise<void> {
  for (const { pi } of benches) await waitUntil(() => pi.getEvents("agent_settled").length === 2);
  const jobIds = benches.map(({ testEnv }) => listStartedJobIds(testEnv));
  await compareCalls(`${STARTS} jobs, one with a log of 200,000 lines`, benches, 200_000);
  const [ours = 0, peer = 0] = await mapSequentially(benches, (bench, index) =>
    measureToolCalls(bench, jobIds[index]?.map(bench.stop) ?? []),
  );
  printRow(`${STARTS} calls of job_stop at once`, formatMs(ours), `peer: ${formatMs(peer)}`);
}

/** Returns the IDs of the jobs started by the latest batch of tool calls. */
function listStartedJobIds(testEnv: TestEnvironment): string[] {
  const { messages } = testEnv.model.requests.at(-1) as Request;
  const results = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return results.flatMap(({ role, text }) => (role === "tool" && /\b(?:j\d+|proc_\w+)/.exec(text)?.[0]) || []);
}

/** Measures each call that both packages provide, from the model's reply to its next request. */
async function compareCalls(title: string, benches: Bench[], lines: number): Promise<void> {
  console.log(title);
  const readOnlyCalls = await mapSequentially(benches, async (bench) => {
    await measureToolCalls(bench, [bench.start(`seq ${lines}; touch ${lines}; exec sleep 99`)]);
    await waitUntil(() => existsSync(join(bench.testEnv.repo, `${lines}`)));
    return bench.getReadOnlyCalls(listStartedJobIds(bench.testEnv)[0] ?? "");
  });
  const compare = async (name: string, time: (bench: Bench, index: number) => Promise<number>): Promise<void> => {
    const timers = benches.map((bench, index) => () => time(bench, index));
    const [ours = 0, peer = 0] = await measureInterleaved(CALL_SAMPLES, timers);
    printRow(`  ${name}`, formatMs(ours), `peer: ${formatMs(peer)}`);
  };
  for (const name of Object.keys(readOnlyCalls[0] ?? {})) {
    await compare(name, (bench, index) => measureToolCalls(bench, [readOnlyCalls[index]?.[name] as ToolCall]));
  }
  // job_start waits for the first line; the peer's start action does not.
  const started = benches.map((): string[] => []);
  await compare("job_start, to its first line", async (bench, index) => {
    const time = await measureToolCalls(bench, [bench.start("echo up; exec sleep 99", index === 0 ? "up" : undefined)]);
    started[index]?.push(...listStartedJobIds(bench.testEnv));
    return time;
  });
  // Measured only once, because the peer takes several seconds.
  const [ours = 0, peer = 0] = await mapSequentially(benches, (bench, index) =>
    measureToolCalls(bench, [bench.stop(started[index]?.[0] ?? "")]),
  );
  printRow("  job_stop", formatMs(ours), `peer: ${formatMs(peer)}`);
}

async function measureBurst(bench: Bench): Promise<{ requests: number; eachMb: number; furtherMb: number }> {
  const releases = await startBlockedJobs(bench, WAITING, "true");
  const fewMb = await measureHelperMemory(bench);
  releases.push(...(await startBlockedJobs(bench, BURST - WAITING, "true")));
  const furtherMb = ((await measureHelperMemory(bench)) - fewMb) / (BURST - WAITING);
  const { requests } = bench.testEnv.model;
  const before = requests.length;
  for (const release of releases) release();
  await waitUntil(
    () => requests.length > before && performance.now() - (requests.at(-1) as Request).at > COALESCE_WAIT_MS,
  );
  return { requests: requests.length - before, eachMb: fewMb / WAITING, furtherMb };
}

/** Returns the private memory in MB of all processes except pi and the jobs' shells. */
async function measureHelperMemory({ testEnv, pi }: Bench): Promise<number> {
  await delay(COALESCE_WAIT_MS);
  const helpers = (await testEnv.listProcesses()).filter(
    ({ pid, command }) => pid !== pi.pid && !/^\S*bash /.test(command),
  );
  return helpers.reduce((sum, { pid }) => sum + readMemoryMb(pid, "RssAnon"), 0);
}

/** With `backgroundAfterSec` set, each bash call in RPC mode can become a job, as it can in the terminal interface. */
async function benchBash(): Promise<void> {
  await withTestEnvironment({ script: replyWithToolCalls }, (testEnv) =>
    withTestEnvironment({ script: replyWithToolCalls, packages: [] }, async (bareEnv) => {
      testEnv.writeFile(join(testEnv.agentDir, "nightjar.json"), { jobs: { backgroundAfterSec: 600 } });
      const pis = [testEnv, bareEnv].map((each) => ({ testEnv: each, pi: each.startPi() }));
      for (const count of [1, BASH_BATCH]) {
        const calls = Array(count).fill({ tool: "bash", args: { command: "echo hello" } });
        const timers = pis.map((each) => async () => (await measureToolCalls(each, calls)) / count);
        const [ours = 0, bare = 0] = await measureInterleaved(31, timers);
        printRow(
          `Added to a bash call, in a batch of ${count}`,
          formatMs(ours - bare),
          `the call in a bare pi: ${formatMs(bare)}`,
        );
      }
    }),
  );
}

/** The exit code is computed so that it does not appear in the command text, which a notice may quote. */
const MARKER_JOB = { command: "exit $((70 * 3))", code: /\b210\b(?! ?ms)/ };

async function countDeliveries({ testEnv }: Bench, pi: RpcPi): Promise<number> {
  await pi.send({ type: "get_state" });
  await delay(COALESCE_WAIT_MS);
  await pi.prompt("Any updates?");
  const { messages } = testEnv.model.requests.at(-1) as Request;
  return messages.filter(({ role, text }) => role === "user" && MARKER_JOB.code.test(text)).length;
}

async function countDeliveriesAfterEscape(bench: Bench): Promise<number> {
  const { testEnv, pi } = bench;
  const [release] = await startBlockedJobs(bench, 1, MARKER_JOB.command);
  const busy = pi.prompt(buildToolCallPrompt({ tool: "bash", args: { command: "touch busy; sleep 99" } }));
  await waitUntil(() => existsSync(join(testEnv.repo, "busy")));
  release?.();
  await delay(COALESCE_WAIT_MS);
  // The terminal interface sends these commands for the Escape key.
  for (const type of ["clear_queue", "abort"]) await pi.send({ type });
  await busy;
  return countDeliveries(bench, pi);
}

async function countDeliveriesAfterCrash(bench: Bench): Promise<number> {
  const [release] = await startBlockedJobs(bench, 1, MARKER_JOB.command);
  await bench.pi.kill();
  release?.();
  return countDeliveries(bench, bench.testEnv.startPi("--continue"));
}
