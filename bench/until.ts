// Measures watch latency and idle CPU use. Requires Linux, because it reads pi's CPU time from /proc.
import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import type { Reply, Request } from "../harness/model.ts";
import { Terminal } from "../harness/terminal.ts";
import type { TestEnvironment } from "../harness/test-environment.ts";
import { waitUntil } from "../harness/wait.ts";
import { computeMedian, formatMs, printRow, withTestEnvironment } from "./measure.ts";
import { measureRequestLatency } from "./session.ts";

const SAMPLES = 20;
const WATCHES = 100;
/** Even without extensions, pi spends CPU on garbage collection for this long after it starts. */
const SETTLE_MS = 35_000;
const WAIT_MS = 20_000;
const MS_PER_CPU_TICK = 10;

export async function benchUntil(): Promise<void> {
  const { woken, manual } = await withTestEnvironment({ script: replyWithWatches }, measureReactionTimes);
  printRow(
    "File change to the model's request",
    formatSamples(woken),
    `baseline, a ! check and a prompt: ${formatSamples(manual)}`,
  );
  const measureCpuWith = (watches: number): Promise<number> =>
    withTestEnvironment({ script: replyWithWatches }, (testEnv) => measureCpuPercent(testEnv, watches));
  const [idle, waiting] = await Promise.all([measureCpuWith(0), measureCpuWith(WATCHES)]);
  printRow(
    `CPU of pi's TUI with ${WATCHES} waiting watches`,
    `${waiting.toFixed(2)}% of a core`,
    `baseline, with none: ${idle.toFixed(2)}%`,
  );
}

/** The prompt "watch N PATH" starts N watches on that file. */
function replyWithWatches({ last }: Request): Reply | undefined {
  const [, count, path] = /^watch (\d+) (\S+)$/.exec(last.text) ?? [];
  const args = { action: "start", condition: `grep -qx READY ${path}`, paths: [path], intervalSeconds: 3600 };
  return Number(count) > 0 ? { calls: Array(Number(count)).fill({ tool: "until", args }) } : { text: "Waiting." };
}

async function measureReactionTimes(testEnv: TestEnvironment): Promise<{ woken: number[]; manual: number[] }> {
  const pi = testEnv.startPi();
  await pi.prompt("hello");
  const times = { woken: [] as number[], manual: [] as number[] };
  for (let sample = 0; sample < SAMPLES; sample++) {
    const checkAndPrompt = async (): Promise<void> => {
      await pi.send({ type: "bash", command: `grep -qx READY file${sample}` });
      await pi.prompt(`watch 1 file${sample}`);
    };
    times.manual.push(await measureRequestLatency(testEnv, pi, checkAndPrompt));
    times.woken.push(await measureRequestLatency(testEnv, pi, () => testEnv.writeFile(`file${sample}`, "READY\n")));
  }
  return times;
}

async function measureCpuPercent(testEnv: TestEnvironment, watches: number): Promise<number> {
  await new Terminal(testEnv, ["pi", `watch ${watches} never`]).waitForText("Waiting.");
  await delay(SETTLE_MS);
  const pi = await waitUntil(async () => (await testEnv.listProcesses()).find(({ command }) => command === "pi"));
  const readCpuMs = (): number => {
    const [user, system] = readFileSync(`/proc/${pi.pid}/stat`, "utf8").split(" ").slice(13, 15);
    return (Number(user) + Number(system)) * MS_PER_CPU_TICK;
  };
  const before = readCpuMs();
  await delay(WAIT_MS);
  return (100 * (readCpuMs() - before)) / WAIT_MS;
}

function formatSamples(times: number[]): string {
  return `${formatMs(computeMedian(times))}, worst ${formatMs(Math.max(...times))}`;
}
