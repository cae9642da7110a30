// `start` and `resume` stay while the copies are made, so that the user sees their progress and any error.

import { readFileSync } from "node:fs";
import { formatExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import { formatSingleLine, sanitizeText } from "../../text/sanitize.ts";
import { ignoreErrors } from "../../util/errors.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { withLock } from "../state/locks.ts";
import { isPrepared, type Manifest } from "../state/manifest.ts";
import { formatMetric, getMetric, meetsTarget, parseLastNumber } from "../state/metric.ts";
import { ensureTaskSupervisor, waitForTaskEnd } from "../supervisor/ensure-supervisor.ts";

/** How long to wait for the set-up and the baseline run. Copying, and a metric's first value, have no limit. */
const BASELINE_WAIT_MS = 30_000;

/** Starts the supervisor, and returns once the baseline is recorded, the task has ended, or the wait is over. */
export async function waitForBaseline(task: TaskDirectory, onProgress: (text: string) => void): Promise<void> {
  const finished = new AbortController();
  let waitedMs = 0;
  let polledAt = Date.now();
  let shownText: string | undefined;
  const onPoll = (manifest: Manifest): void => {
    const { phase, current } = task.readProgress() ?? {};
    if (phase === "copying" && current && current !== shownText) onProgress(current);
    shownText = current;
    if (phase !== "copying") waitedMs += Date.now() - polledAt;
    polledAt = Date.now();
    const needsMetricValue = getMetric(manifest.config) && !manifest.baseline;
    const hasWaitedEnough = needsMetricValue ? phase === "metric" : waitedMs >= BASELINE_WAIT_MS;
    if (isPrepared(manifest) || manifest.state.kind === "waiting" || hasWaitedEnough) finished.abort();
  };
  await withLock(task.starterLockPath, () => {
    ensureTaskSupervisor(task);
    return waitForTaskEnd(task, onPoll, finished.signal);
  });
}

/** Says how the criteria did before the work, or that they are still running. */
export function describeBaselineCriteria(manifest: Manifest): string | undefined {
  const { config, baseline, detectedCriteria, state } = manifest;
  if (!config.criteria || state.kind === "waiting") return undefined;
  if (isPrepared(manifest) && baseline?.criteria) {
    const { ending, log } = baseline.criteria;
    return isSuccessfulExit(ending) ? "the criteria pass" : `the criteria ${formatExitStatus(ending)}. Log: ${log}`;
  }
  if (state.kind === "ended" || baseline) return undefined;
  return `not finished yet${detectedCriteria ? "; the detected command is used only if it passes" : ""}`;
}

/** Formats the first metric value with its output line, so that the user can see if the wrong number was parsed. */
export function describeBaselineMetric(task: TaskDirectory, { config }: Manifest): string | undefined {
  const metric = getMetric(config);
  const output = ignoreErrors(() => readFileSync(task.getRoundFilePath(0, "metric-1.log"), "utf8")) ?? "";
  const line = sanitizeText(output)
    .split("\n")
    .findLast((line) => parseLastNumber(line) !== undefined);
  const value = parseLastNumber(line ?? "");
  if (!metric || !line || value === undefined) return undefined;
  const targetText = meetsTarget(metric, value) ? ", which meets the target already" : "";
  return `${formatMetric(value)}${targetText}, from: ${formatSingleLine(line, 200)}`;
}
