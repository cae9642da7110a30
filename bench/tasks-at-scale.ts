// Benchmarks each subcommand, in a shell and in pi, with many long tasks and with one small task.

import { appendFileSync, cpSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { callBash, gateCall, getRole, rejectReview, replyWithText, scriptAgents } from "../harness/task-replies.ts";
import { Terminal } from "../harness/terminal.ts";
import { getBinPath, type TestEnvironment } from "../harness/test-environment.ts";
import { TaskDirectory } from "../src/night-watch/state/directory.ts";
import { ensureLink } from "../src/night-watch/state/mirror.ts";
import { type Cost, formatCost, measureCost, reportCost, STALL_METER_EXTENSION } from "./cost.ts";
import {
  computeMedian,
  formatMb,
  formatMs,
  measureElapsedMs,
  measureInterleaved,
  printRow,
  readMemoryMb,
  withTestEnvironment,
} from "./measure.ts";
import { measureFirstRequestMs, measureRoundGaps } from "./rounds.ts";

const [ROUNDS, TASKS, EVENT_BYTES, FILES] = [100, 200, 50e6, 50_000];
const FAST_SUBCOMMANDS = [
  "",
  "--help",
  "status",
  "status --json",
  "follow",
  "wait",
  "list",
  "list --json",
  "report",
  "report --pr",
  "report --html ../report.html",
  "diff",
  "log --round 1",
  "advance",
  "advance --all",
  "schedule",
  "note more",
];
/** These subcommands read all events, start pi or modify the task, so each is measured once, in this order. */
const SLOW_SUBCOMMANDS = [
  "log",
  "report --all",
  "doctor",
  "resume --max-rounds 999",
  "stop",
  "undo --force",
  "start --slug extra another",
  "stop --all",
  "clean extra --force",
];
const STARTS_PI = /^(doctor|resume|start)/;

export async function benchTasksAtScale(): Promise<void> {
  const prose = "The parser now handles one more case, and the suite is closer to green. ".repeat(10);
  const worker = [[callBash("seq 50 >> work"), gateCall, replyWithText(prose)]];
  const options = {
    script: scriptAgents({ worker, reviewer: [[rejectReview(prose)]] }),
    extensions: STALL_METER_EXTENSION,
  };
  console.log(
    `Large: ${TASKS} tasks, the newest of ${ROUNDS} rounds and ${EVENT_BYTES / 1e6} MB. Small: one of 2 rounds.`,
  );
  await withTestEnvironment(options, (small) =>
    withTestEnvironment(options, async (large) => {
      const start = ["start", "--criteria", "seq 100", "goal"];
      const [smallGaps] = [await measureRoundGaps(small, start, 2), await measureRoundGaps(large, start, 2)];
      addHistory(large);
      const gaps = await measureRoundGaps(large, ["resume"], 2, ROUNDS - 2);
      printRow("Gap between rounds", formatMs(computeMedian(gaps)), `small: ${formatMs(computeMedian(smallGaps))}`);
      printRow(
        "review_gate, to the reviewer's first request",
        formatMs(getGateLatencyMs(large)),
        `small: ${formatMs(getGateLatencyMs(small))}`,
      );
      await benchBin(small, large);
      await benchInPi(small, large);
    }),
  );
  await benchLargeRepository();
}

/** Returns the milliseconds from the last review_gate call to the reviewer's first request. */
function getGateLatencyMs({ model: { requests } }: TestEnvironment): number {
  const index = requests.findLastIndex((request) => getRole(request) === "reviewer" && request.step === 0);
  return (requests[index]?.at ?? Number.NaN) - (requests[index - 1]?.answeredAt ?? Number.NaN);
}

/** Copies the task until there are `TASKS` tasks, then repeats its second round until it has `ROUNDS - 2` rounds. */
function addHistory(testEnv: TestEnvironment): void {
  const task = new TaskDirectory(
    realpathSync(join(testEnv.repo, ".pi/night-watch/goal")).replace("/published/", "/projects/"),
  );
  const manifest = task.readManifest();
  for (let copy = 1; copy < TASKS; copy++) {
    const copiedTask = new TaskDirectory(join(dirname(task.path), `copy-${copy}`));
    cpSync(task.path, copiedTask.path, {
      recursive: true,
      preserveTimestamps: true,
      filter: (path) => !path.endsWith("/rounds"),
    });
    copiedTask.writeManifest({ ...manifest, slug: copiedTask.slug });
    ensureLink(testEnv.repo, copiedTask);
  }
  // Updating the modification time makes this task the newest.
  appendFileSync(task.getFilePath("goal.md"), ".");
  const [last, verdict] = [manifest.rounds.at(-1), task.verdicts.read().at(-1)];
  if (!last || !verdict) throw new Error("The task has no round to repeat.");
  const events = readFileSync(task.getRoundFilePath(last.n, "worker.events.jsonl"), "utf8");
  const rounds = [...manifest.rounds];
  while (rounds.length < ROUNDS - 2) {
    const n = rounds.push({ ...last, n: rounds.length + 1 });
    cpSync(task.getRoundFilePath(last.n), task.getRoundFilePath(n), { recursive: true });
    appendFileSync(
      task.getRoundFilePath(n, "worker.events.jsonl"),
      events.repeat(EVENT_BYTES / ROUNDS / events.length),
    );
    task.verdicts.add({ ...verdict, round: n });
  }
  task.writeManifest({ ...manifest, rounds });
}

async function benchBin(small: TestEnvironment, large: TestEnvironment): Promise<void> {
  const measureNode = (): Promise<number> => measureElapsedMs(() => small.run(process.execPath, ["-e", "0"]));
  const pi = (): Promise<number> => withTestEnvironment({ packages: [] }, measureFirstRequestMs);
  const printTimes = (subcommand: string, [baselineMs = 0, smallMs = 0, largeMs = 0]: number[]): void => {
    const baseline = `baseline, a bare ${STARTS_PI.test(subcommand) ? "pi" : "Node"}: ${formatMs(baselineMs)}`;
    printRow(`night-watch ${subcommand}`, `large: ${formatMs(largeMs)}`, `small: ${formatMs(smallMs)}; ${baseline}`);
  };
  for (const subcommand of FAST_SUBCOMMANDS) {
    printTimes(
      subcommand,
      await measureInterleaved(2, [
        measureNode,
        () => measureSubcommand(small, subcommand),
        () => measureSubcommand(large, subcommand),
      ]),
    );
  }
  for (const subcommand of SLOW_SUBCOMMANDS) {
    printTimes(subcommand, [
      await (STARTS_PI.test(subcommand) ? pi : measureNode)(),
      await measureSubcommand(small, subcommand),
      await measureSubcommand(large, subcommand),
    ]);
  }
  const [smallMb, largeMb] = [await measurePeakMemory(small, "log"), await measurePeakMemory(large, "log")];
  printRow(
    "Peak memory of night-watch log, which reads the most",
    `large: ${formatMb(largeMb)}`,
    `small: ${formatMb(smallMb)}`,
  );
}

function measureSubcommand(testEnv: TestEnvironment, subcommand: string): Promise<number> {
  return measureElapsedMs(async () => {
    const { code, stderr } = await testEnv.runBin("night-watch", subcommand.split(" ").filter(Boolean));
    if (code === 1 || code === 2) throw new Error(`night-watch ${subcommand} failed: ${stderr}`);
  });
}

async function measurePeakMemory(testEnv: TestEnvironment, subcommand: string): Promise<number> {
  // `maxRSS` is unsuitable because it starts at the parent's size.
  const status = "process.getBuiltinModule('fs').readFileSync('/proc/self/status', 'utf8')";
  const preload = `data:text/javascript,process.on('exit', () => console.error(${status}))`;
  const { stderr } = await testEnv.run(process.execPath, ["--import", preload, getBinPath("night-watch"), subcommand]);
  return Number(/VmHWM:\s+(\d+)/.exec(stderr)?.[1]) / 1024;
}

async function benchInPi(small: TestEnvironment, large: TestEnvironment): Promise<void> {
  console.log("/watch runs the bin, whose time above is its baseline. The stall limit is 100 ms.");
  const [one, many] = [small.startPi(), large.startPi()];
  for (const pi of [one, many]) await pi.send({ type: "get_state" });
  for (const line of [...FAST_SUBCOMMANDS, ...SLOW_SUBCOMMANDS].map((subcommand) => `/watch ${subcommand}`.trim())) {
    const comparison = `small: ${formatCost(await measureCost(small, () => one.prompt(line)))}`;
    reportCost(line, await measureCost(large, () => many.prompt(line)), comparison);
  }
  for (const pi of [one, many]) await pi.quit();
  reportCost("/watch, the panel", await measurePanel(large), `small: ${formatCost(await measurePanel(small))}`);
}

async function measurePanel(testEnv: TestEnvironment): Promise<Cost> {
  const terminal = new Terminal(testEnv, ["pi"]);
  await terminal.waitForText("scripted");
  // pi is still initializing at its first render, and the first submitted line is slower, so one command runs as a
  // warm-up.
  terminal.submit("/watch schedule");
  await terminal.waitForText("advance");
  return measureCost(testEnv, () => {
    terminal.submit("/watch");
    return terminal.waitForText("q close");
  });
}

async function benchLargeRepository(): Promise<void> {
  let activeEnv: TestEnvironment;
  let peak = 0;
  const sampleMemory = async () => {
    const supervisor = (await activeEnv.listProcesses()).find(({ command }) => command.startsWith("night-watch"));
    peak = readMemoryMb(supervisor?.pid ?? 0, "VmHWM");
    return replyWithText("Not yet.");
  };
  const script = scriptAgents({
    worker: [[callBash("echo x >> work"), gateCall, sampleMemory]],
    reviewer: [[rejectReview("No.")]],
  });
  await withTestEnvironment({ script }, async (testEnv) => {
    activeEnv = testEnv;
    for (let file = 0; file < FILES; file++) testEnv.writeFile(`src/${file % 1000}/${file}.txt`, `${file}\n`);
    testEnv.runShell("git add -A && git -c gc.auto=0 commit -qm files");
    const [status = 0] = await measureInterleaved(2, [
      () => measureElapsedMs(() => testEnv.runShell("git status --porcelain")),
    ]);
    const start = performance.now();
    const gaps = await measureRoundGaps(testEnv, ["start", "goal"], 3);
    const baseline = `git status there: ${formatMs(status)}`;
    printRow(
      "50,000 files: start to the first request",
      formatMs((testEnv.model.requests[0]?.at ?? 0) - start),
      baseline,
    );
    printRow("50,000 files: gap between rounds", formatMs(computeMedian(gaps)), baseline);
    printRow("50,000 files: supervisor's peak resident memory", formatMb(peak), "compare with the group rounds");
  });
}
