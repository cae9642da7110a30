// Evaluates a round after all processes of its worker have exited.

import { formatBlockedToolCall } from "../agent/protocol.ts";
import { hasIndependentRounds, selectCommitDescription } from "../report/change-description.ts";
import { getReviewBase, getRoundPlanFields, getSubmittedItems, listItemNumbers } from "../state/plan.ts";
import { type CompletedRound, isSameSnapshot, type Snapshot } from "../state/rounds.ts";
import { isVerdictForTarget } from "../state/verdicts.ts";
import { type CheckReport, findCheckFailure } from "../verify/check-report.ts";
import { CriteriaRunner } from "../verify/criteria-runner.ts";
import { hasPassed } from "../verify/run-results.ts";
import { type CommitResult, commitRound } from "./commit.ts";
import { STOP_REASON } from "./next-step.ts";
import { computeRoundOutcome, type RoundResults } from "./outcome.ts";
import { updatePlanCheckboxes } from "./plan-checkboxes.ts";
import { runReview } from "./review.ts";
import type { RoundContext } from "./round-context.ts";
import { runChecks } from "./run-checks.ts";
import type { WorkerResult } from "./worker.ts";
import { followWorkerRebase } from "./worker-rebase.ts";

/** The results of the checks and the review for the worker's final snapshot. */
interface Assessment {
  /** Absent if the checks did not run. */
  checkReport?: CheckReport;
  checks: RoundResults["checks"];
  review: RoundResults["review"];
  /** The workspace after the checks and the review. */
  snapshot: Snapshot;
}

/** Runs the checks, commits the round and computes its outcome. Returns undefined if an error aborted the round. */
export async function evaluateRound(
  roundContext: RoundContext,
  worker: WorkerResult,
): Promise<CompletedRound | undefined> {
  const { context, round } = roundContext;
  const { exit, transcript } = worker;
  await followWorkerRebase(context);
  await updatePlanCheckboxes(context, getSubmittedItems(roundContext.manifest));
  const workerSnapshot = await context.workspace.takeSnapshot();
  const report = ["finished", "handedOff"].includes(exit.kind) ? transcript.lastReplyText : "";
  const assessment = await assessWork(roundContext, worker, workerSnapshot);
  if (!assessment) return undefined;

  const { checkReport, checks, review, snapshot } = assessment;
  const results: RoundResults = {
    worker: context.stopSignal.aborted && exit.kind !== "asked" ? { kind: "interrupted", reason: STOP_REASON } : exit,
    changed: !isSameSnapshot(workerSnapshot, round.base) && !isSameSnapshot(snapshot, round.base),
    hasCriteria: roundContext.manifest.config.criteria !== undefined,
    checks,
    review,
  };
  const { state } = computeRoundOutcome(results);
  const isPass = state === "PASS";
  const verdict = roundContext.readVerdicts().at(-1);
  const { submission } = roundContext.round;
  const description = selectCommitDescription(roundContext.manifest, {
    state,
    changed: results.changed,
    submission,
    report,
  });
  // Unchecked work could hold a secret, so it waits for the next commit. A round that may be dropped is not committed.
  const shouldCommit = checkReport?.isCommittable && (isPass || !hasIndependentRounds(roundContext.manifest));
  const { failure, ...committed }: CommitResult = shouldCommit
    ? await commitRound(context, snapshot, context.secrets.redact(description))
    : {};
  const outcome = computeRoundOutcome({ ...results, commit: failure });
  const hasSubmitted = exit.kind === "finished" && round.submission !== undefined;
  return {
    n: round.n,
    startedAt: round.startedAt,
    base: roundContext.round.base,
    usage: roundContext.usageTracker.getRoundUsage(roundContext.manifest.config),
    ...outcome,
    ...committed,
    ...getRoundPlanFields(roundContext.manifest, outcome),
    workspaceDifferences: hasSubmitted ? await compareWithWorkspace(roundContext, checkReport) : undefined,
    end: snapshot,
    endedAt: Date.now(),
    changed: results.changed,
    report,
    claim: transcript.gateReport,
    submission,
    criteria: checkReport?.criteria?.run.result,
    metric: checkReport?.metric?.measurement.value,
    metricNoise: checkReport?.metric?.measurement.noise,
    notes: verdict?.ownerNotes,
    evidence: checkReport?.evidence,
    declaredIgnoredPaths: await context.workspace.listDeclaredIgnoredPaths(snapshot),
    warnings: checkReport?.warnings,
    hasDeclaredExceptions: checkReport?.violations.some(({ isDeclared }) => isDeclared),
    interruptedSteps: outcome.state === "CRASHED" ? transcript.steps : [],
  };
}

/** Runs the checks, and a review if the work has had none. Returns undefined if an error aborted the round. */
async function assessWork(
  roundContext: RoundContext,
  worker: WorkerResult,
  workerSnapshot: Snapshot,
): Promise<Assessment | undefined> {
  const { context } = roundContext;
  const { exit, transcript } = worker;
  // An exceeded budget or a provider error does not affect work that has already passed its review.
  const hasPassedReview = !roundContext.findReviewFailure(workerSnapshot);
  // If a hook blocked the worker and nothing changed, every later round would be blocked too.
  const didNothing =
    exit.kind === "finished" &&
    roundContext.readVerdicts().length === 0 &&
    isSameSnapshot(workerSnapshot, roundContext.round.base);
  if (transcript.lastBlockedToolCall && didNothing) {
    roundContext.abortWithError(formatBlockedToolCall(transcript.lastBlockedToolCall));
  }
  if (roundContext.fault !== undefined && !hasPassedReview) return undefined;
  const unchecked: Assessment = {
    checks: "not run",
    review: roundContext.findReviewFailure(workerSnapshot),
    snapshot: workerSnapshot,
  };
  if (context.stopSignal.aborted || (!hasPassedReview && exit.kind === "interrupted")) return unchecked;

  const checkReport = await runChecks(context, workerSnapshot, context.stopSignal);
  if (context.stopSignal.aborted) return unchecked;
  const { snapshot } = checkReport;
  const checks = findCheckFailure(checkReport);
  if (!checks && exit.kind === "finished" && needsReview(roundContext, snapshot)) {
    roundContext.recordSubmission({ summary: "", report: transcript.lastReplyText });
    const verdict = await runReview(roundContext, checkReport, transcript.lastReplyText, roundContext.signal);
    if (!verdict && roundContext.fault !== undefined) return undefined;
  }
  return { checkReport, checks, review: roundContext.findReviewFailure(snapshot), snapshot };
}

/** Work that was never submitted to the gate is reviewed, unless it has a verdict or the review limit is reached. */
function needsReview(roundContext: RoundContext, snapshot: Snapshot): boolean {
  const { context, round, manifest, signal } = roundContext;
  const hasVerdict = context.task.verdicts
    .read()
    .filter((verdict) => verdict.round === round.n || !(verdict.passed || verdict.silent))
    .some((verdict) => isVerdictForTarget(verdict, roundContext.getReviewTarget(snapshot)));
  const base = getReviewBase(manifest);
  // A reviewer can judge a plan's work only against the items that the worker has named.
  const hasWork =
    listItemNumbers(manifest, "open").length > 0
      ? getSubmittedItems(manifest).length > 0
      : !base || !isSameSnapshot(base, snapshot);
  const hasReviewsLeft = roundContext.readVerdicts().length < manifest.config.maxReviewsPerRound;
  return hasWork && !hasVerdict && hasReviewsLeft && !signal.aborted;
}

/** If the criteria failed in the verification copy but pass in the workspace, returns the ignored paths that differ. */
async function compareWithWorkspace(
  { context, manifest }: RoundContext,
  checkReport: CheckReport | undefined,
): Promise<string[] | undefined> {
  const { workspace, stopSignal } = context;
  if (!checkReport?.criteria || hasPassed(checkReport.criteria.run) || !manifest.config.proof) return undefined;
  using runner = new CriteriaRunner(context, stopSignal);
  const run = await runner.runInWorkspace();
  await workspace.restoreSnapshot((await workspace.takeSnapshot()).tree, checkReport.snapshot);
  return hasPassed(run) ? (checkReport.changedIgnoredPaths ?? []) : undefined;
}
