// Measures the duration of an action in pi and the longest event loop stall during it.
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { TestEnvironment } from "../harness/test-environment.ts";
import { computeMedian, formatMs, measureElapsedMs, printRow } from "./measure.ts";

const RUNS = 3;
const TICK_MS = 5;
const STALLS_FILE = "stalls";

/** An extension that logs each gap of more than two timer intervals. Pass it as the `extensions` option. */
export const STALL_METER_EXTENSION = {
  meter: `import { appendFileSync } from "node:fs";
    export default () => {
      let last = performance.now();
      setInterval(() => {
        const gap = performance.now() - last;
        if (gap > ${2 * TICK_MS}) appendFileSync(process.env.HOME + "/${STALLS_FILE}", gap + "\\n");
        last = performance.now();
      }, ${TICK_MS}).unref();
    };`,
};

export interface Cost {
  ms: number;
  /** Measured in wall-clock time, so it includes pi's own work. */
  stallMs: number;
}

/** If an action returns a number, that is its duration in milliseconds. Otherwise the whole call is timed. */
export type Action = () => Promise<unknown>;

/** `testEnv` must contain exactly one pi process, which has finished starting. */
export async function measureCost(testEnv: TestEnvironment, action: Action): Promise<Cost> {
  const stallsFile = join(testEnv.home, STALLS_FILE);
  testEnv.writeFile(stallsFile, "");
  let reportedMs: unknown;
  const totalMs = await measureElapsedMs(async () => {
    reportedMs = await action();
  });
  await delay(2 * TICK_MS);
  return {
    ms: typeof reportedMs === "number" ? reportedMs : totalMs,
    stallMs: Math.max(...testEnv.readFile(stallsFile).split("\n").map(Number)),
  };
}

/** Returns the median duration and the longest stall of several runs. */
export async function measureRepeatedCost(testEnv: TestEnvironment, action: Action): Promise<Cost> {
  const runs: Cost[] = [];
  for (let run = 0; run < RUNS; run++) runs.push(await measureCost(testEnv, action));
  return { ms: computeMedian(runs.map((cost) => cost.ms)), stallMs: Math.max(...runs.map((cost) => cost.stallMs)) };
}

export function formatCost(cost: Cost): string {
  return `${formatMs(cost.ms)}, stall ${cost.stallMs ? cost.stallMs.toFixed(0) : `<${2 * TICK_MS}`}`;
}

export function reportCost(label: string, cost: Cost, comparison = "stall limit: 100 ms"): void {
  printRow(label, formatCost(cost), comparison);
}
