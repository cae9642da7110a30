import type { Manifest } from "../state/manifest.ts";
import { formatMetric, type MetricProgress } from "../state/metric.ts";
import { isCompleted } from "../state/rounds.ts";

const BAR_COLUMNS = 30;
const FILL_CHARACTERS = { start: "█", kept: "█", dropped: "░", target: "─" };

export interface Bar {
  label: string;
  valueText: string;
  kind: keyof typeof FILL_CHARACTERS;
  /** The bar's length, from 0 to 1. The axis includes zero, so that lengths are proportional to values. */
  fraction: number;
  /** "kept" or "dropped" for a round, and empty for the start and the target. */
  outcome: string;
}

/** Builds a bar for the start value, for each measured round and for the target. */
export function buildMetricBars({ rounds }: Manifest, { start, target }: MetricProgress): Bar[] {
  const points: [label: string, value: number, kind: Bar["kind"]][] = [["start", start, "start"]];
  for (const { n, metric, state } of rounds.filter(isCompleted)) {
    if (metric !== undefined) points.push([`round ${n}`, metric, state === "PASS" ? "kept" : "dropped"]);
  }
  if (target !== undefined) points.push(["target", target, "target"]);
  const values = points.map(([, value]) => value);
  const [minimum, maximum] = [Math.min(0, ...values), Math.max(0, ...values)];
  return points.map(([label, value, kind]) => {
    const fraction = (value - minimum) / (maximum - minimum || 1);
    return { label, valueText: formatMetric(value), kind, fraction, outcome: kind === label ? "" : kind };
  });
}

export function formatBars(bars: Bar[]): string {
  const width = Math.max(...bars.map(({ valueText }) => valueText.length));
  const lines = bars.map(({ label, valueText, kind, fraction, outcome }) =>
    `${label.padEnd(9)}${valueText.padStart(width)} ${FILL_CHARACTERS[kind].repeat(Math.ceil(BAR_COLUMNS * fraction))} ${outcome}`.trimEnd(),
  );
  return lines.join("\n");
}
