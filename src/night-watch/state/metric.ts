// Rules for a task with a metric: which values are improvements, and when the target is met.
import type { Manifest } from "./manifest.ts";
import { type CompletedRound, isCompleted } from "./rounds.ts";

export interface Metric {
  command: string;
  /** The direction in which values are better. */
  direction: "lower" | "higher";
  target: number | undefined;
}

/** The baseline value (`start`), the best value so far, and the measurement noise of a task's metric. */
export interface MetricProgress extends Metric {
  start: number;
  noise: number;
  best: number;
  bestRound: CompletedRound | undefined;
  /** The user added a note after `bestRound` passed. Another round must pass, and its value need only be no worse. */
  hasUnreviewedNote: boolean;
}

export function getMetric({ minimize, maximize, target }: Manifest["config"]): Metric | undefined {
  const command = minimize ?? maximize;
  return command === undefined ? undefined : { command, direction: minimize ? "lower" : "higher", target };
}

export function getMetricProgress(manifest: Manifest): MetricProgress | undefined {
  const { config, baseline, rounds, notes = 0, shift, state } = manifest;
  const metric = getMetric(config);
  if (!metric || !baseline?.metric) return undefined;
  // A value on a new base is not comparable with the best one, so a rebase has to pass only the other checks.
  if (shift.doneRoundCount !== undefined && state.kind !== "ended") return undefined;
  const { value: start, noise } = baseline.metric;
  const bestRound = rounds
    .filter(isCompleted)
    .findLast((round) => round.state === "PASS" && round.metric !== undefined);
  const best = bestRound?.metric ?? start;
  // Noise is assumed to be proportional to the value. The few runs in the best round can only raise that estimate.
  const scaledNoise = start === 0 ? noise : noise * Math.abs(best / start);
  const hasUnreviewedNote = bestRound !== undefined && notes > (bestRound.notes ?? 0);
  return {
    ...metric,
    start,
    noise: Math.max(scaledNoise, bestRound?.metricNoise ?? 0),
    best,
    bestRound,
    hasUnreviewedNote,
  };
}

export function meetsTarget({ direction, target }: Metric, value: number): boolean {
  return target !== undefined && (direction === "lower" ? value <= target : value >= target);
}

export function isImprovement(progress: MetricProgress, value: number): boolean {
  const { direction, best, noise, hasUnreviewedNote } = progress;
  const improvement = direction === "lower" ? best - value : value - best;
  if (hasUnreviewedNote) return improvement >= -noise;
  return improvement > noise || (improvement >= 0 && meetsTarget(progress, value));
}

/**
 * A minus sign counts only at the start of a word. Digits inside an identifier, such as p95 or v1.2.3, do not match.
 */
const NUMBER = /(?<![\w.,])(?:(?<![^\s=:(])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:e[+-]?\d+)?/gi;

/** A duration as printed by the shell's `time` and by Go, such as 1m5.25s. */
const MINUTES_AND_SECONDS = /\b(\d+)m ?(\d+(?:\.\d+)?)s\b/g;

export function parseLastNumber(output: string): number | undefined {
  const inSeconds = output.replace(MINUTES_AND_SECONDS, (_, minutes, seconds) => `${60 * minutes + Number(seconds)}s`);
  const value = Number(inSeconds.match(NUMBER)?.at(-1)?.replaceAll(",", ""));
  return Number.isFinite(value) ? value : undefined;
}

export function formatMetric(value: number): string {
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(5)));
}

export function describeMetricProgress({ start, best, noise, target, direction }: MetricProgress): string {
  const parts = [
    `${formatMetric(start)} at the start`,
    `best so far ${formatMetric(best)}`,
    `noise between runs ${formatMetric(Number(noise.toPrecision(2)))}`,
  ];
  return [...parts, ...(target === undefined ? [] : [`target ${target}`]), `${direction} is better`].join(", ");
}
