// Formats watches for the model, for other extensions and for the user interface.

import { formatDuration } from "../text/duration.ts";
import { formatCount } from "../text/format.ts";
import { formatShortLocalTime } from "../text/local-time.ts";
import { formatSingleLine } from "../text/sanitize.ts";
import { LIMITS } from "../util/limits.ts";
import {
  DEFAULT_LABELS,
  getCondition,
  getExpiryTime,
  getIntervalMs,
  type Watch,
  type WatchDefinition,
  type WatchPhase,
  type WatchStatus,
} from "./watch.ts";

/** A watch and its phase. `phase` is set only if this pi process is running the watch. */
export interface WatchView {
  watch: Watch;
  phase?: WatchPhase;
}

/** The public JSON description of a watch. Times are ISO 8601 strings. */
export type Receipt = Pick<Watch, "id" | "status" | "attempts" | "deliveries" | "missedTicks" | "reloads" | "error"> &
  Pick<WatchDefinition, "kind" | "label" | "wake"> & {
    intervalMs?: number;
    cron?: string;
    deliveryPending: boolean;
    startedAt: string;
    nextDueAt?: string;
    expiresAt?: string;
    finishedAt?: string;
    lastCheckedAt?: string;
    lastExitCode?: number;
    lastCheckKilled?: boolean;
    quickRef?: string;
    contextRefs?: { label: string; target: string }[];
  };

export const STATUS_LABELS: Record<WatchStatus, string> = {
  running: "running",
  paused: "paused",
  succeeded: "succeeded",
  timedOut: "timed out",
  completed: "completed",
  expired: "expired",
  cancelled: "cancelled",
  failed: "failed",
};

/** A due time closer than this is displayed as a countdown instead of a time of day. */
const COUNTDOWN_THRESHOLD_MS = 60_000;

const PHASE_LABELS = { checking: "checking", duePending: "follow-up pending", awaitingSettlement: "follow-up running" };

export function buildReceipt(watch: Watch): Receipt {
  const { id, status, attempts, deliveries, missedTicks, reloads, error, definition, lastCheck } = watch;
  const { kind, label, wake } = definition;
  const formatIsoTime = (time: number | undefined): string | undefined =>
    time ? new Date(time).toISOString() : undefined;
  const receipt: Receipt = {
    ...{ id, kind, label, status, wake, attempts, deliveries, missedTicks, reloads, error },
    intervalMs: getIntervalMs(watch),
    cron: "cron" in definition ? definition.cron : undefined,
    deliveryPending: watch.pendingTick !== undefined,
    startedAt: new Date(watch.startedAt).toISOString(),
    nextDueAt: status === "running" ? formatIsoTime(watch.nextDueAt) : undefined,
    expiresAt: formatIsoTime(watch.expiresAt),
    finishedAt: formatIsoTime(watch.finishedAt),
    lastCheckedAt: formatIsoTime(lastCheck?.at),
    lastExitCode: lastCheck?.exitCode,
    lastCheckKilled: lastCheck?.killed,
    ...(kind === "recurring" && { quickRef: definition.quickRef, contextRefs: definition.contextRefs }),
  };
  return Object.fromEntries(Object.entries(receipt).filter(([, value]) => value !== undefined)) as Receipt;
}

/** Builds one entry of the list that is emitted in the `pi-until:watches` event. */
export function buildWatchEventEntry({ watch, phase }: WatchView): object {
  const { id, status, attempts, deliveries, missedTicks, startedAt, nextDueAt } = watch;
  const { label, kind, wake } = watch.definition;
  const intervalMs = getIntervalMs(watch);
  return { id, label, kind, status, phase, wake, attempts, deliveries, missedTicks, intervalMs, startedAt, nextDueAt };
}

export function formatCounts(counts: Pick<Receipt, "kind" | "attempts" | "deliveries" | "missedTicks">): string {
  if (counts.kind === "reminder") return "reminder";
  if (counts.kind === "until") return formatCount(counts.attempts, "check");
  return `${counts.deliveries} delivered · ${counts.missedTicks} missed`;
}

/** Returns the label or, if the watch has the default label, its command or instruction. */
export function getWatchTitle({ definition }: Watch): string {
  if (definition.kind === "reminder" || definition.label !== DEFAULT_LABELS[definition.kind]) return definition.label;
  return formatSingleLine(
    definition.kind === "until" ? definition.condition.command : definition.instruction,
    LIMITS.labelChars,
  );
}

/** Returns text such as "every 5m", or undefined for a reminder, which has no schedule. */
export function formatSchedule({ definition }: Watch): string | undefined {
  if ("cron" in definition) return `at cron "${definition.cron}"`;
  return "intervalMs" in definition ? `every ${formatDuration(definition.intervalMs)}` : undefined;
}

/**
 * Returns text such as "next 12s · 2m 14s elapsed · 5 checks". If `isLive` is false, the text will not be redrawn, so
 * the countdown and the elapsed time are omitted.
 */
export function formatProgress(view: WatchView, isLive = true): string {
  const { watch } = view;
  const { kind } = watch.definition;
  const showsElapsed = isLive && kind === "until" && watch.status !== "paused";
  const elapsed = showsElapsed && `${formatDuration((watch.finishedAt ?? Date.now()) - watch.startedAt)} elapsed`;
  return [formatState(view, isLive), elapsed, formatCounts({ ...watch, kind })].filter(Boolean).join(" · ");
}

function formatState({ watch, phase }: WatchView, isLive: boolean): string | undefined {
  if (phase === undefined) return STATUS_LABELS[watch.status];
  const isShellWatch = watch.definition.kind === "until";
  if (isShellWatch && !isLive) return undefined;
  if (phase !== "sleeping") return PHASE_LABELS[phase];
  const time = Math.min(watch.nextDueAt, getExpiryTime(watch));
  const waitMs = time - Date.now();
  const prefix = watch.definition.kind === "recurring" && time === getExpiryTime(watch) ? "expires" : "next";
  return `${prefix} ${isShellWatch || (isLive && waitMs < COUNTDOWN_THRESHOLD_MS) ? formatDuration(waitMs) : formatShortLocalTime(time)}`;
}

/**
 * Formats all fields of a watch as aligned "name  value" lines, followed by the instruction of a recurrence. Times are
 * ISO 8601 in UTC unless `formatTime` is given.
 */
export function formatWatchDetails(watch: Watch, formatTime = (time: number) => new Date(time).toISOString()): string {
  const { definition, lastCheck, status } = watch;
  const condition = getCondition(watch);
  const receipt = buildReceipt(watch);
  const lastResult = lastCheck?.killed ? "killed" : `exit ${lastCheck?.exitCode ?? "unknown"}`;
  const formatOptionalTime = (time: number | undefined): string | undefined => (time ? formatTime(time) : undefined);
  const fields: [string, string | undefined | false][] = [
    ["Status", status === "paused" ? "paused, until the user runs /until-resume" : STATUS_LABELS[status]],
    ["Error", watch.error],
    ["First error", watch.firstError],
    [definition.kind === "until" ? "Condition" : "Gate", condition?.command],
    ["Directory", condition?.cwd],
    ["Paths", definition.kind === "until" && definition.paths.join("\n")],
    ["Schedule", formatSchedule(watch)],
    ["Action", definition.wake === "agent" ? "wakes the agent" : "notifies the user"],
    ["Started", formatTime(watch.startedAt)],
    ["Last check", lastCheck && `${formatTime(lastCheck.at)} (${lastResult})`],
    ["Next", status === "running" && formatTime(watch.nextDueAt)],
    ["Deadline", formatOptionalTime(watch.expiresAt)],
    ["Finished", formatOptionalTime(watch.finishedAt)],
    ["Reference", receipt.quickRef],
    ["Context", receipt.contextRefs?.map(({ label, target }) => `${label}: ${target}`).join("\n")],
  ];
  const indent = Math.max(...fields.map(([name]) => name.length)) + 2;
  const formatField = (name: string, value: string): string =>
    name.padEnd(indent) + value.replaceAll("\n", `\n${" ".repeat(indent)}`);
  const lines = fields.flatMap(([name, value]) => (value ? formatField(name, value) : []));
  return [...lines, ...(definition.kind === "recurring" ? ["", definition.instruction] : [])].join("\n");
}
