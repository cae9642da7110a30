// Collects the warnings that the user should act on before merging a task's work. Every view uses this one list.

import { formatExitStatus } from "../../process/exit-status.ts";
import { quoteShellArgument } from "../../process/shell.ts";
import { formatPathList } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { parseApprovalRequests } from "../agent/protocol.ts";
import { collapseToDirectories } from "../git/paths.ts";
import type { UserNote, Verdict } from "../state/directory.ts";
import { getEndState, isApplied, type Manifest } from "../state/manifest.ts";
import { getMetricProgress } from "../state/metric.ts";
import { listAcceptedRounds } from "../state/plan.ts";
import { type CompletedRound, isCompleted } from "../state/rounds.ts";
import { listRejections } from "../state/verdicts.ts";
import { findMissingCommand } from "../verify/missing-command.ts";
import { listPlanWarnings } from "./plan-view.ts";

const MAX_WARNING_CHARS = 600;

interface WarningInput {
  manifest: Manifest;
  verdicts: Verdict[];
  notes: UserNote[];
  isUndone: boolean;
}

/** Returns the last round whose checks describe the task's result. */
export function findResultRound(manifest: Manifest): CompletedRound | undefined {
  if (manifest.plan) return listAcceptedRounds(manifest).at(-1);
  const progress = getMetricProgress(manifest);
  return progress ? progress.bestRound : manifest.rounds.filter(isCompleted).findLast(({ warnings }) => warnings);
}

export function collectWarnings({ manifest, verdicts, notes, isUndone }: WarningInput): string[] {
  const { rounds, shift } = manifest;
  const resultRound = findResultRound(manifest);
  const uncounted = new Set(rounds.flatMap(({ usage }) => usage.uncounted ?? []));
  // A note or a resume counts as the answer to all earlier approval requests. The worker repeats any that remain open.
  const answeredAt = Math.max(shift.startedAt, notes.at(-1)?.at ?? 0);
  const unanswered = rounds.filter(isCompleted).filter(({ endedAt }) => endedAt > answeredAt);
  const approvals = new Set(
    unanswered.flatMap(({ submission, claim, report }) =>
      parseApprovalRequests([submission?.summary, claim, report].join("\n")),
    ),
  );
  const warnings = [
    isUndone && "The work was reverted by undo after the task ended. The diff and the reports still include it.",
    describeDeliveryProblem(manifest, isUndone),
    ...(getEndState(manifest)?.warnings ?? []),
    ...(manifest.plan ? listPlanWarnings(manifest) : (resultRound?.warnings ?? [])),
    describeIgnoredFiles(manifest, resultRound),
    ...(manifest.inherited ?? []).map(
      (warning) => `In ${manifest.after?.slug}, on which this task is based: ${warning}`,
    ),
    isOverturned(verdicts) && "A reviewer rejected these same files before another passed them.",
    findCriteriaError(manifest),
    describeUnusedTestCommand(manifest),
    uncounted.size > 0 && `Some usage could not be counted: ${[...uncounted].join("; ")}.`,
    ...[...approvals].map((action) => `Needs your approval: ${action}`),
  ];
  return warnings.filter((line) => typeof line === "string").map((line) => formatSingleLine(line, MAX_WARNING_CHARS));
}

function describeDeliveryProblem(manifest: Manifest, isUndone: boolean): string | undefined {
  const { slug, delivery } = manifest;
  const end = getEndState(manifest);
  if (end && delivery?.pending) {
    return `An ${delivery.pending} was interrupted, so the checkout may have only part of the work. Run: night-watch ${delivery.pending} ${slug}`;
  }
  if (!end?.applyError || isUndone || isApplied(manifest)) return undefined;
  return `The work is not in your checkout. ${end.applyError} To try again: night-watch apply ${slug}`;
}

function describeIgnoredFiles({ delivery }: Manifest, round: CompletedRound | undefined): string | undefined {
  const paths = round?.declaredIgnoredPaths ?? [];
  if (paths.length === 0) return undefined;
  const delivered = collapseToDirectories(delivery?.ignoredPaths ?? []);
  const outcome =
    delivered.length > 0
      ? `Only those that you did not have were delivered: ${formatPathList(delivered)}.`
      : "None of them was delivered.";
  return `The worker declared that the result needs ignored files, which are not in the diff: ${formatPathList(paths)}. ${outcome}`;
}

export function describeUnusedTestCommand({ detectedCriteria }: Manifest): string | undefined {
  if (!detectedCriteria?.failure) return undefined;
  const { command, failure } = detectedCriteria;
  return `No tests check the work, because ${command} ${formatExitStatus(failure.ending)} at the start. To require it to pass, use --criteria ${quoteShellArgument(command)}`;
}

/** Returns whether the last verdict passed files that an earlier verdict rejected. */
function isOverturned(verdicts: Verdict[]): boolean {
  const lastVerdict = verdicts.at(-1);
  return lastVerdict?.passed === true && listRejections(verdicts, lastVerdict).length > 0;
}

/**
 * Returns a warning if the criteria timed out or could not be executed. This does not halt the task, because exit codes
 * 126 and 127 also occur when the worker has yet to write the check script.
 */
export function findCriteriaError({ baseline, rounds, config }: Manifest): string | undefined {
  const currentRounds = rounds.filter(isCompleted).filter(({ n }) => n >= (baseline?.criteriaSince ?? 0));
  const { ending, output = "" } =
    currentRounds.findLast(({ criteria }) => criteria)?.criteria ?? baseline?.criteria ?? {};
  if (ending?.kind === "timedOut") {
    return "The criteria time out. If they need more time, run stop, then resume --criteria-timeout <minutes>";
  }
  if (ending?.kind !== "exited") return undefined;
  const error = ending.code === 126 ? output : findMissingCommand(config.criteria ?? "", { ending, output });
  if (error === undefined) return undefined;
  return `The criteria cannot run: ${formatSingleLine(error, 300)}. To correct them, run stop, then resume --criteria`;
}
