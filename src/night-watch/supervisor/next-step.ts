// Selects the next step of a task. A pure function of the manifest, the current time and the stop request.

import { formatCount, formatPathList } from "../../text/format.ts";
import { MINUTE_MS } from "../../util/timers.ts";
import { parseApprovalRequests } from "../agent/protocol.ts";
import { countRemainingRounds, createLimitReason, findExceededBudget, getTaskDeadline } from "../state/budget.ts";
import { type EndState, isPrepared, type Manifest, sumTaskUsage } from "../state/manifest.ts";
import { formatMetric, getMetricProgress, type MetricProgress, meetsTarget } from "../state/metric.ts";
import { formatItemNumbers, isItemFailure, listItemNumbers } from "../state/plan.ts";
import { type EndReason, getQuestionReasonCode } from "../state/reason-codes.ts";
import { type CompletedRound, isCompleted } from "../state/rounds.ts";

export const STOP_REASON = "The user stopped the task.";
/** An attempt to improve a metric often fails by chance, so a plateau takes more rounds than `stagnantRounds`. */
const PLATEAU_EXTRA_ROUNDS = 1;
const DURATION_PATTERN = /\d+\.\d+|\d+ ?m?s\b|\d+:\d+(:\d+)?/g;

export interface EndStep extends EndReason {
  kind: "end";
  outcome: EndState;
}

export type SupervisorStep =
  | { kind: "queue" | "prepare" | "checkRebase" | "work" | "recover" | "notify" | "exit" }
  | { kind: "wait"; until: number }
  | EndStep;

/** The holder of the task's lock calls this between steps, so a RUNNING round means that a supervisor has crashed. */
export function selectNextStep(manifest: Manifest, now: number, isStopRequested: boolean): SupervisorStep {
  const { rounds, state } = manifest;
  if (state.kind === "ended") return { kind: state.told ? "exit" : "notify" };
  if (rounds.at(-1)?.state === "RUNNING") return { kind: "recover" };
  const success = describeSuccess(manifest);
  if (success) return createEndStep("DONE", { reasonCode: "goal-met", reason: success });
  if (isStopRequested) return createEndStep("STOPPED", { reasonCode: "stop-requested", reason: STOP_REASON });
  if (state.kind === "faulted")
    return createEndStep("HALT_ERROR", { reasonCode: state.reasonCode, reason: state.cause });
  if (state.kind === "waiting") return { kind: "queue" };
  const haltStep = findHaltStep(manifest, now);
  if (haltStep) return haltStep;
  if (!isPrepared(manifest)) return { kind: "prepare" };
  if (needsRebaseCheck(manifest)) return { kind: "checkRebase" };
  const delayEnd = state.kind === "backoff" ? state.retryAt : getIdleDelayEnd(manifest);
  const until = Math.min(delayEnd, getTaskDeadline(manifest));
  return now < until ? { kind: "wait", until } : { kind: "work" };
}

/** Work that no worker has changed since it was DONE, and that rebased without a conflict, needs no new review. */
function needsRebaseCheck({ shift, rounds, worktree, prepared }: Manifest): boolean {
  if (shift.doneRoundCount === undefined || rounds.length >= shift.firstRound) return false;
  if (worktree?.rebaseConflicts || prepared?.conflicts?.length) return false;
  return rounds.slice(shift.doneRoundCount).every((round) => isCompleted(round) && round.isRebaseCheck);
}

function findHaltStep(manifest: Manifest, now: number): EndStep | undefined {
  const question = findQuestion(manifest);
  if (question) return createEndStep("HALT_BLOCKED", { reasonCode: getQuestionReasonCode(question), reason: question });
  const skipped = describeSkippedItems(manifest);
  if (skipped) return createEndStep("HALT_STAGNANT", { reasonCode: "items-skipped", reason: skipped });
  const budgetReason = findExceededBudget(manifest, sumTaskUsage(manifest), now) ?? findBudgetHandoff(manifest);
  if (budgetReason) return createEndStep("HALT_BUDGET", budgetReason);
  const difference = describeRepeatedDifference(manifest);
  if (difference) return createEndStep("HALT_ERROR", { reasonCode: "copy-differs", reason: difference });
  const error = describeRepeatedProviderError(manifest);
  if (error) return createEndStep("HALT_ERROR", { reasonCode: "error", reason: error });
  const stagnation = describeStagnation(manifest);
  if (stagnation) return createEndStep("HALT_STAGNANT", { reasonCode: "no-progress", reason: stagnation });
  if (countRemainingRounds(manifest) > 0) return undefined;
  const limitText = formatCount(manifest.config.maxRounds, "round");
  return createEndStep("HALT_BUDGET", createLimitReason({ reasonCode: "round-limit", limitText }));
}

function createEndStep(outcome: EndState, endReason: EndReason): EndStep {
  return { kind: "end", outcome, ...endReason };
}

function formatConsecutiveRounds(roundCount: number): string {
  return roundCount === 1 ? "1 round" : `${roundCount} rounds in a row`;
}

/** Lists the completed rounds since the start or the last resume, except interrupted rounds that changed nothing. */
function listCurrentRunRounds({ rounds, shift }: Manifest): CompletedRound[] {
  const completedRounds = rounds.filter(isCompleted).filter(({ n }) => n >= shift.firstRound);
  return completedRounds.filter(({ cause, changed }) => changed || cause !== "interrupted");
}

function describeSuccess(manifest: Manifest): string | undefined {
  const lastRound = listCurrentRunRounds(manifest).at(-1);
  if (manifest.plan) {
    const isComplete = lastRound?.state === "PASS" && listItemNumbers(manifest, "open", "skipped").length === 0;
    return isComplete ? "Every item is accepted, and the last reviewer passed the whole plan." : undefined;
  }
  const progress = getMetricProgress(manifest);
  if (!progress) return lastRound?.state === "PASS" ? lastRound.reason : undefined;
  const { bestRound, start, best, target, hasUnreviewedNote } = progress;
  if (!bestRound || !lastRound || hasUnreviewedNote) return undefined;
  const improvement = `The metric went from ${formatMetric(start)} to ${formatMetric(best)} in round ${bestRound.n}`;
  if (target !== undefined) {
    const isTargetMet = bestRound === lastRound && meetsTarget(progress, best);
    return isTargetMet ? `${improvement}, which meets the target. ${bestRound.reason}` : undefined;
  }
  const isFinished = countRemainingRounds(manifest) <= 0 || describePlateau(manifest, progress) !== undefined;
  return isFinished ? `${improvement}, the best. ${bestRound.reason}` : undefined;
}

function describeSkippedItems(manifest: Manifest): string | undefined {
  const skipped = listItemNumbers(manifest, "skipped");
  if (skipped.length === 0 || listItemNumbers(manifest, "open").length > 0) return undefined;
  const rounds = formatCount(manifest.config.maxItemRounds, "failed round");
  return `The plan is not complete: ${formatItemNumbers(skipped)} ${skipped.length === 1 ? "was" : "were"} skipped after ${rounds}.`;
}

function describePlateau(manifest: Manifest, { bestRound }: MetricProgress): string | undefined {
  const laterRounds = listCurrentRunRounds(manifest).filter(
    ({ n, cause }) => n > (bestRound?.n ?? 0) && cause !== "blocked",
  );
  // A round without changes means that the worker found no further improvement to try.
  const hasEmptyAttempt = bestRound && laterRounds.some(({ cause, changed }) => cause === "metric" && !changed);
  const isPlateau = hasEmptyAttempt || laterRounds.length >= manifest.config.stagnantRounds + PLATEAU_EXTRA_ROUNDS;
  return isPlateau ? `${formatConsecutiveRounds(laterRounds.length)} did not improve the metric.` : undefined;
}

/** Returns the worker's question, or its approval requests if two consecutive rounds made them without progress. */
function findQuestion(manifest: Manifest): string | undefined {
  const [lastRound, previousRound] = listCurrentRunRounds(manifest).reverse();
  if (lastRound?.cause === "blocked") return lastRound.reason;
  if (
    !lastRound ||
    !previousRound ||
    lastRound.skippedItems ||
    !needsApproval(lastRound) ||
    !needsApproval(previousRound)
  )
    return undefined;
  if (getCriteriaKey(lastRound) !== getCriteriaKey(previousRound)) return undefined;
  return `The worker cannot continue without your approval: ${parseApprovalRequests(lastRound.report).join("; ")}`;
}

function needsApproval({ state, report }: CompletedRound): boolean {
  return state === "FAIL" && parseApprovalRequests(report).length > 0;
}

/** Returns a key that is equal for criteria results that differ only in the durations that they print. */
function getCriteriaKey({ criteria }: CompletedRound): string {
  return JSON.stringify([criteria?.ending, criteria?.output.replace(DURATION_PATTERN, "")]);
}

function findBudgetHandoff(manifest: Manifest): EndReason | undefined {
  const { cause, reasonCode, reason = "" } = listCurrentRunRounds(manifest).at(-1) ?? {};
  return cause === "cap" && reasonCode ? { reasonCode, reason } : undefined;
}

/** No worker can satisfy criteria that depend on something outside the work, such as the directory's name. */
function describeRepeatedDifference(manifest: Manifest): string | undefined {
  const [lastRound, previousRound] = listCurrentRunRounds(manifest).reverse();
  const paths = lastRound?.workspaceDifferences;
  if (!paths || !previousRound?.workspaceDifferences) return undefined;
  const difference = paths.length > 0 ? `The copy lacks the changes to ${formatPathList(paths)}.` : "No file differs.";
  return `In 2 rounds in a row, the criteria passed in the workspace but failed in a clean copy. ${difference} Make the criteria build what they need, or run them in the workspace with --no-proof.`;
}

function describeRepeatedProviderError(manifest: Manifest): string | undefined {
  const [lastRound, previousRound] = listCurrentRunRounds(manifest).reverse();
  if (lastRound?.cause !== "provider" || previousRound?.cause !== "provider") return undefined;
  return `${lastRound.reason} That happened in 2 rounds in a row.`;
}

function describeStagnation(manifest: Manifest): string | undefined {
  const progress = getMetricProgress(manifest);
  if (progress) return describePlateau(manifest, progress);
  const { stagnantRounds } = manifest.config;
  const rounds = listCurrentRunRounds(manifest);
  // A plan advances with each pass, and with each failure that brings an item closer to being skipped.
  const hasAdvanced = (round: CompletedRound): boolean =>
    round.changed || round.state === "PASS" || (isItemFailure(round) && Boolean(round.items?.length));
  // The verification after a rebase has no worker, so it cannot change anything.
  const idleRounds = rounds.slice(rounds.findLastIndex(hasAdvanced) + 1).filter((round) => !round.isRebaseCheck);
  const failureKeys = idleRounds.slice(-stagnantRounds).map(getFailureKey);
  if (failureKeys.length === stagnantRounds && new Set(failureKeys).size === 1) {
    return `${formatConsecutiveRounds(stagnantRounds)} changed nothing and failed${stagnantRounds > 1 ? " the same way" : ""}.`;
  }
  return idleRounds.length >= 2 * stagnantRounds ? `${idleRounds.length} rounds in a row changed nothing.` : undefined;
}

function getFailureKey({ cause, reason, findings }: CompletedRound): string {
  return JSON.stringify([reason, cause === "rejected" && findings]);
}

/** A rejection of an unchanged workspace usually concerns external state, so the next round is delayed. */
function getIdleDelayEnd({ rounds, shift, config }: Manifest): number {
  const lastRound = rounds.at(-1);
  if (lastRound?.state !== "FAIL" || lastRound.n < shift.firstRound) return 0;
  if (lastRound.cause !== "rejected" || lastRound.changed || lastRound.skippedItems) return 0;
  return lastRound.endedAt + config.idleRoundDelayMin * MINUTE_MS;
}
