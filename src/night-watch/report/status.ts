// Formats a task as plain text. The caller must remove control characters before printing it.

import { formatDuration } from "../../text/duration.ts";
import { formatCount, formatPathList } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { truncateEnd } from "../../text/truncate.ts";
import { DAY_MS } from "../../util/timers.ts";
import { countUsedRounds, getTaskDeadline } from "../state/budget.ts";
import { readChecklist } from "../state/checklist.ts";
import type { TaskProgress } from "../state/directory.ts";
import type { Manifest } from "../state/manifest.ts";
import { hasWork, isApplied } from "../state/manifest.ts";
import { describeMetricProgress, getMetric, getMetricProgress } from "../state/metric.ts";
import { formatItemNumbers } from "../state/plan.ts";
import { formatCost, formatTokens, formatUsage } from "../state/usage.ts";
import { formatEvidence } from "../verify/format-evidence.ts";
import { describeMergeStatus } from "./merge-status.ts";
import { buildMetricBars, formatBars } from "./metric-chart.ts";
import { suggestNextCommands } from "./next-steps.ts";
import { formatPlanItem, formatPlanProgress, type PlanItemView, type PlanView } from "./plan-view.ts";
import { formatVerdictStatus, type RoundView, type TaskView } from "./task-view.ts";

const MAX_GOAL_CHARS = 2000;
const MAX_QUOTE_CHARS = 1500;
export const MAX_LINE_CHARS = 300;
const LABEL_WIDTH = 11;
const DETAILED_ROUND_COUNT = 10;
const MAX_CHART_BARS = 20;
const MAX_SUMMARY_PLAN_ITEMS = 8;

const PHASE_DESCRIPTIONS: Record<TaskProgress["phase"], string> = {
  waiting: "waiting for another task",
  preparing: "preparing",
  copying: "copying the project",
  setup: "the set-up is running",
  queued: "waiting for the criteria of another task",
  worker: "the worker is running",
  criteria: "the criteria are running",
  proof: "the criteria are running for comparison",
  metric: "the metric is being measured",
  reviewer: "the reviewer is running",
  braked: "a repeated wake for the worker is throttled",
  resting: "pausing before the next round",
  backoff: "waiting for the provider",
};

/** Formats `label` and `text` as two columns. Continuation lines are indented, so they cannot imitate a label. */
export function formatField(label: string, text: string | false | undefined, indent = ""): string[] {
  const lines = text ? text.trim().split(/\r?\n/) : [];
  return lines.map((line, index) => `${indent}${(index === 0 ? label : "").padEnd(LABEL_WIDTH)}${line}`.trimEnd());
}

export function formatTaskHeadline({ manifest, state, rounds, usage, plan }: TaskView): string {
  const used = `${countUsedRounds(manifest)} of ${manifest.config.maxRounds}`;
  // A question and a plan's accepted round do not count toward maxRounds, so the round number can exceed the count.
  const round = countUsedRounds(manifest) === rounds.length ? used : `${rounds.length} (${used} used)`;
  return `${manifest.slug}: ${state} · ${plan ? `${formatPlanProgress(plan)} · ` : ""}round ${round} · ${formatUsage(usage)}`;
}

export function isWaiting({ phase }: TaskProgress): boolean {
  return phase === "backoff" || phase === "resting" || phase === "braked";
}

export function formatPhase(progress: TaskProgress, { state, after }: Manifest): string {
  if (state.kind === "waiting") return `waiting for ${after?.slug} to end`;
  if (state.kind === "backoff" && state.resetAt)
    return `usage limit, until ${formatLocalTime(state.resetAt).slice(state.resetAt - Date.now() > DAY_MS ? 0 : 11, 16)}`;
  if (progress.until === undefined) return PHASE_DESCRIPTIONS[progress.phase];
  const remaining = formatDuration(progress.until - Date.now());
  return `${PHASE_DESCRIPTIONS[progress.phase]}, ${isWaiting(progress) ? `next attempt in ${remaining}` : `${remaining} left`}`;
}

/** Formats the timestamp `at` as "YYYY-MM-DD hh:mm:ss" in the local time zone. */
export function formatLocalTime(at: number): string {
  const date = new Date(at);
  return new Date(at - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

function formatLimits({ config, launch, plan }: Manifest): string {
  const { maxRounds, roundDeadlineMin, maxCostUsd, maxTokens, maxHours } = config;
  const budgets = [
    maxCostUsd && formatCost(maxCostUsd) + (launch.listPrices ? " at list prices" : ""),
    maxTokens && formatTokens(maxTokens),
    maxHours && formatCount(maxHours, "hour"),
  ];
  const rounds = `${formatCount(maxRounds, "round")} of ${formatCount(roundDeadlineMin, "minute")}${plan ? " (accepted rounds do not count)" : ""}`;
  return [rounds, ...budgets, !maxCostUsd && !maxTokens && "no cost or token budget"].filter(Boolean).join(", ");
}

function describeCriteria({ config, detectedCriteria }: Manifest): string {
  if (config.criteria === undefined) return "none: the reviewer's verdict alone decides";
  return detectedCriteria ? `${config.criteria} (detected)` : config.criteria;
}

export function formatSetup(manifest: Manifest): string[] {
  const { launch, config, workspace, worktree } = manifest;
  const { worker, reviewer, fallbacks } = launch.models;
  const metric = getMetric(config);
  const target = config.target === undefined ? "" : `, target ${config.target}`;
  return [
    ...formatField("Workspace", worktree ? `${workspace} (branch ${worktree.branch})` : workspace),
    ...formatField("Criteria", describeCriteria(manifest)),
    ...formatField("Models", worker.id === reviewer.id ? worker.id : `${worker.id}, reviewed by ${reviewer.id}`),
    ...formatField("Fallbacks", fallbacks.map(({ id }) => id).join(", ")),
    ...formatField("Metric", metric && `${metric.command} (${metric.direction} is better${target})`),
    ...formatField("Limits", formatLimits(manifest)),
  ];
}

export function formatNextCommands(view: TaskView): string[] {
  return formatField("Next", suggestNextCommands(view).join("\n"));
}

export function formatRoundLine(round: RoundView): string {
  const { n, state, cause, reason, changed, total, startedAt, endedAt, items = [] } = round;
  const facts = [
    items.length > 0 && formatItemNumbers(items),
    formatDuration((endedAt ?? Date.now()) - startedAt),
    formatUsage(total),
    changed === false && "no changes",
  ];
  return `Round ${n}: ${state} (${facts.filter(Boolean).join(", ")}) ${cause === "blocked" ? "The worker asks: " : ""}${formatSingleLine(reason ?? "", MAX_LINE_CHARS)}`.trim();
}

export function formatWarnings(warnings: string[]): string[] {
  return warnings.flatMap((warning) => formatField("Warning", warning));
}

/** Summarizes an ended task for a wake or a notification. Warnings precede the reason, so they are truncated last. */
export function formatEndSentences(view: TaskView): string[] {
  const { manifest, state, end, warnings, evidence, rounds, usage } = view;
  const { slug } = manifest;
  const facts = `${slug} ended ${state} after ${formatCount(rounds.length, "round")} (${formatUsage(usage)}).`;
  return [
    facts,
    ...warnings.map((warning) => `Warning: ${warning.replace(/[^.?!]$/, "$&.")}`),
    end?.reason ?? "",
    view.plan && `${formatPlanProgress(view.plan)}.`,
    evidence && formatEvidence(evidence),
    describeDelivery(view),
  ].filter((sentence) => sentence !== undefined);
}

/** Says where the work of an ended task is, and what the user has to install for it. */
export function describeDelivery({ manifest, end, isUndone }: TaskView): string | undefined {
  const { worktree } = manifest;
  if (!end || isUndone || !hasWork(manifest)) return undefined;
  const install = end.installCommands?.length
    ? ` It changes dependencies, so run: ${end.installCommands.join(" && ")}`
    : "";
  if (isApplied(manifest)) return `The work is in your checkout, uncommitted.${install}`;
  if (worktree && worktree.published?.tree === manifest.latest?.tree)
    return `The work is on the branch ${worktree.branch}.${install}`;
  return `The work is stored with the task, and ${worktree ? "not all of it is on its branch" : "is not in your checkout"}.`;
}

/** Of a longer plan, lists the skipped items first, and then the items around the first open one. */
function formatPlan({ file, items }: PlanView, maxItems: number): string {
  const firstOpenNumber = items.find(({ state }) => state === "open")?.number ?? items.length;
  const getDistance = ({ number, state }: PlanItemView): number =>
    state === "skipped" ? -1 : Math.abs(number - firstOpenNumber);
  const shownItems = new Set(items.toSorted((a, b) => getDistance(a) - getDistance(b)).slice(0, maxItems));
  const lines = items.filter((item) => shownItems.has(item)).map((item) => formatPlanItem(item).join("\n   "));
  const omittedCount = items.length - shownItems.size;
  return [file, ...lines, ...(omittedCount > 0 ? [`and ${omittedCount} more, which status lists`] : [])].join("\n");
}

export function formatOutcome(view: TaskView, maxPlanItems: number = MAX_SUMMARY_PLAN_ITEMS): string[] {
  const { task, manifest, end, warnings, evidence, progress, lacksSupervisor } = view;
  const { droppedPaths = [] } = manifest;
  const { state } = manifest;
  const activity = lacksSupervisor
    ? `stalled, because its supervisor is not running. Run: night-watch advance ${manifest.slug}`
    : progress && formatPhase(progress, manifest);
  const checklist = readChecklist(task, manifest);
  const metricProgress = getMetricProgress(manifest);
  const metricText =
    metricProgress &&
    `${describeMetricProgress(metricProgress)}\n${formatBars(buildMetricBars(manifest, metricProgress).slice(-MAX_CHART_BARS))}`;
  return [
    ...formatWarnings(warnings),
    ...formatField(end?.outcome === "HALT_BLOCKED" ? "Question" : "Outcome", end?.reason),
    ...formatField("Evidence", evidence && formatEvidence(evidence)),
    ...formatField("Result", describeDelivery(view)),
    ...formatField("Merge", describeMergeStatus(view)),
    ...formatField("Plan", view.plan && formatPlan(view.plan, maxPlanItems)),
    ...formatField(
      "Dropped",
      end &&
        droppedPaths.length > 0 &&
        `The worker's changes to these ignored paths were too large to keep: ${formatPathList(droppedPaths)}`,
    ),
    ...formatField("Now", activity),
    ...formatField("Outage", state.kind === "backoff" ? state.cause : undefined),
    ...formatField(
      "Checklist",
      checklist && `${checklist.checkedCount} of ${checklist.total} open items checked by the worker (unverified)`,
    ),
    ...formatField("Values", metricText),
  ];
}

export function formatStatus(view: TaskView): string {
  const { task, manifest, rounds, notes } = view;
  const formatRoundDetails = ({ verdicts, report = "" }: RoundView): string[] => [
    ...verdicts.flatMap((verdict) =>
      formatField("Review", `${formatVerdictStatus(verdict)}: ${truncateEnd(verdict.notes, MAX_QUOTE_CHARS)}`, "  "),
    ),
    ...formatField("Worker", truncateEnd(report, MAX_QUOTE_CHARS), "  "),
  ];
  return [
    `${formatTaskHeadline(view)} · ${formatDuration(view.elapsedMs)}`,
    ...formatOutcome(view, Number.POSITIVE_INFINITY),
    ...view.suggestions.flatMap((text) => formatField("Suggestion", truncateEnd(text, MAX_QUOTE_CHARS))),
    ...formatField("Goal", truncateEnd(task.readGoal(), MAX_GOAL_CHARS)),
    ...notes.flatMap(({ text }) => formatField("Note", truncateEnd(text, MAX_QUOTE_CHARS))),
    ...formatSetup(manifest),
    ...(manifest.copyWarnings ?? []).flatMap((warning) => formatField("Copy", warning)),
    "",
    ...rounds.flatMap((round) => [
      formatRoundLine(round),
      ...(round.n > rounds.length - DETAILED_ROUND_COUNT ? formatRoundDetails(round) : []),
    ]),
    ...(rounds.length > 0 ? [""] : []),
    ...formatNextCommands(view),
  ].join("\n");
}

/** Formats the live view that `night-watch`, `night-watch follow` and the panel in pi show. */
export function formatLiveStatus(view: TaskView): string {
  const { manifest, progress, rounds } = view;
  if (!progress) return formatStatus(view);
  const remainingTime = manifest.config.maxHours && formatDuration(getTaskDeadline(manifest) - Date.now());
  return [
    `${formatTaskHeadline(view)} · ${formatDuration(view.elapsedMs)}${remainingTime ? `, ${remainingTime} left` : ""}`,
    ...formatField("Goal", manifest.title),
    ...formatOutcome(view),
    ...formatField("Running", progress.current),
    ...formatField("Last reply", formatSingleLine(progress.lastWords, MAX_LINE_CHARS)),
    "",
    ...rounds.slice(-5).map(formatRoundLine),
    "",
    ...formatField("Last steps", progress.steps.join("\n")),
  ]
    .join("\n")
    .trimEnd();
}
