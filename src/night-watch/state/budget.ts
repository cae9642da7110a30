// Pure functions on the limits of a task: rounds, cost, tokens and hours.

import { formatDuration } from "../../text/duration.ts";
import { formatCount } from "../../text/format.ts";
import { HOUR_MS, MINUTE_MS } from "../../util/timers.ts";
import type { Manifest } from "./manifest.ts";
import type { EndReason, ReasonCode } from "./reason-codes.ts";
import { isCompleted } from "./rounds.ts";
import { formatCost, formatTokens, type Usage } from "./usage.ts";

/** The part of each budget that is reserved for the worker's handoff summary. */
const HANDOFF_RESERVE = { timeFraction: 0.25, maxMs: 5 * MINUTE_MS, usageFraction: 0.05, replyCount: 3 };

export interface BudgetLimit {
  reasonCode: ReasonCode;
  /** The limit with its unit, such as "$5.00" or "8 hours". */
  limitText: string;
}

interface Budget extends BudgetLimit {
  remaining: number;
  remainingText: string;
  /** The worker is asked for its handoff summary when `remaining` falls to this amount. */
  reserve: number;
}

/** Counts the rounds that apply to `maxRounds`, including an unfinished one. A question or a plan's pass does not. */
export function countUsedRounds({ rounds, plan }: Manifest): number {
  const workerRounds = rounds.filter((round) => !(isCompleted(round) && round.isRebaseCheck));
  return workerRounds.filter(({ state }) => state !== "BLOCKED" && !(plan && state === "PASS")).length;
}

/** Counts the rounds that may still complete, including an unfinished one. */
export function countRemainingRounds(manifest: Manifest): number {
  const unfinishedRounds = manifest.rounds.filter((round) => !isCompleted(round));
  return manifest.config.maxRounds - countUsedRounds(manifest) + unfinishedRounds.length;
}

/** Returns the time at which `maxHours` is reached, or Infinity if it is not set. */
export function getTaskDeadline({ config, shift }: Manifest): number {
  return shift.startedAt + (config.maxHours ?? Number.POSITIVE_INFINITY) * HOUR_MS - shift.earlierMs;
}

/** Returns how long before the end of a time limit of `limitMs` the worker is warned. */
export function getWarningLeadMs(limitMs: number): number {
  return Math.min(limitMs * HANDOFF_RESERVE.timeFraction, HANDOFF_RESERVE.maxMs);
}

export function getTaskDeadlineWarningTime(manifest: Manifest): number {
  return getTaskDeadline(manifest) - getWarningLeadMs((manifest.config.maxHours ?? 0) * HOUR_MS);
}

/** Lists the cost, token and time budgets that are configured. */
function listBudgets(manifest: Manifest, usage: Usage, now: number, lastReplyUsage?: Usage): Budget[] {
  const { maxCostUsd, maxTokens, maxHours } = manifest.config;
  const budgets: Budget[] = [];
  const addUsageBudget = (reasonCode: ReasonCode, key: keyof Usage, limit: number, format: typeof formatCost): void => {
    const remaining = limit - usage[key];
    const replyReserve = (lastReplyUsage?.[key] ?? 0) * HANDOFF_RESERVE.replyCount;
    const reserve = Math.max(limit * HANDOFF_RESERVE.usageFraction, replyReserve);
    budgets.push({ reasonCode, limitText: format(limit), remaining, remainingText: format(remaining), reserve });
  };
  if (maxCostUsd) addUsageBudget("cost-limit", "costUsd", maxCostUsd, formatCost);
  if (maxTokens) addUsageBudget("token-limit", "tokens", maxTokens, formatTokens);
  if (maxHours) {
    const remaining = getTaskDeadline(manifest) - now;
    budgets.push({
      reasonCode: "time-limit",
      limitText: formatCount(maxHours, "hour"),
      remaining,
      remainingText: formatDuration(remaining),
      reserve: getWarningLeadMs(maxHours * HOUR_MS),
    });
  }
  return budgets;
}

export function createLimitReason({ reasonCode, limitText }: BudgetLimit): EndReason {
  return { reasonCode, reason: `The limit of ${limitText} has been reached.` };
}

/** Returns the reason to halt if the cost, token or time limit has been reached. */
export function findExceededBudget(manifest: Manifest, usage: Usage, now: number): EndReason | undefined {
  const budget = listBudgets(manifest, usage, now).find(({ remaining }) => remaining <= 0);
  return budget && createLimitReason(budget);
}

/** Returns a limit of which only the reserve for the handoff summary remains. */
export function findNearlyExhaustedBudget(
  manifest: Manifest,
  usage: Usage,
  now: number,
  lastReplyUsage: Usage,
): BudgetLimit | undefined {
  return listBudgets(manifest, usage, now, lastReplyUsage).find(({ remaining, reserve }) => remaining <= reserve);
}

export function describeRemainingBudgets(manifest: Manifest, usage: Usage, now: number): string[] {
  const budgets = listBudgets(manifest, usage, now);
  return budgets.map(({ remainingText, limitText }) => `${remainingText} of the task's ${limitText}`);
}
