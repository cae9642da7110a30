// Measures a task's metric.

import { formatExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import { getMetric, parseLastNumber } from "../state/metric.ts";
import type { ScriptResult } from "../state/rounds.ts";
import type { VerificationContext } from "./context.ts";

const BASELINE_RUNS = 5;
/** The number of runs for a metric whose baseline has noise. Any other metric is measured once. */
const NOISY_RUNS = 3;

/** The median and the range (`noise`) of the runs, or the result of the first run that produced no number. */
export type Measurement =
  { value: number; noise: number } | { value?: undefined; noise?: undefined; failed: ScriptResult };

/** Runs the metric's command in `root` as it is, so that the command can use what the criteria have built. */
export async function measureMetric(
  context: VerificationContext,
  root: string,
  signal: AbortSignal,
): Promise<Measurement> {
  const { config, baseline } = context.store.manifest;
  const options = { kind: "metric", root, timeoutMs: config.criteriaTimeoutMs, signal } as const;
  const runCount = getRunCount(baseline?.metric?.noise);
  const values: number[] = [];
  while (values.length < runCount) {
    const { result } = await context.runner.runScript(getMetric(config)?.command ?? "", options);
    const value = isSuccessfulExit(result.ending) ? parseLastNumber(result.output) : undefined;
    if (value === undefined) return { failed: result };
    values.push(value);
    context.progress.enterPhase("metric");
  }
  const median = values.toSorted((a, b) => a - b)[Math.floor(runCount / 2)] ?? 0;
  return { value: median, noise: Math.max(...values) - Math.min(...values) };
}

function getRunCount(baselineNoise: number | undefined): number {
  if (baselineNoise === undefined) return BASELINE_RUNS;
  return baselineNoise > 0 ? NOISY_RUNS : 1;
}

export function describeMetricFailure({ ending }: ScriptResult): string {
  return `The metric's command ${isSuccessfulExit(ending) ? "printed no number" : formatExitStatus(ending)}.`;
}
