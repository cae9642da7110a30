// Decides from a task's stored state whether its branch may be merged. Pure.

import type { TaskView } from "../../report/task-view.ts";
import { findResultRound } from "../../report/warnings.ts";
import type { Finding } from "../../state/evidence.ts";
import { getMetricProgress } from "../../state/metric.ts";
import { listAcceptedRounds } from "../../state/plan.ts";
import { createSkip, type SkippedMerge } from "./outcome.ts";

/** With these findings, passing criteria say nothing about the work. */
const UNVERIFIED_FINDINGS: Finding[] = ["not-verified", "not-tested", "new-tests-skipped", "outside-cause"];

/** Whether `merge --all` considers the task. */
export function isDoneBranch({ manifest, state, isUndone }: TaskView): boolean {
  return state === "DONE" && manifest.worktree !== undefined && !isUndone;
}

/** Returns why the task cannot be merged even if the user names it. */
export function findMergeObstacle({ manifest, state, end, isUndone }: TaskView): SkippedMerge | undefined {
  const { slug, worktree } = manifest;
  const skip = (reason: string, subcommand: string): SkippedMerge =>
    createSkip("not-mergeable", reason, `night-watch ${subcommand} ${slug}`);
  if (!end) return skip("The task has not ended.", "wait");
  if (!worktree) return skip("The task has no branch, because it was started without --worktree.", "apply");
  if (isUndone) return skip("The task's work has been undone.", "clean");
  if (state === "DONE") return undefined;
  if (manifest.shift.doneRoundCount !== undefined) return skip("The task's rebase is unfinished.", "resume");
  // With a plan or a metric, the branch has only accepted commits.
  if (listAcceptedRounds(manifest).length > 0 || getMetricProgress(manifest)?.bestRound) return undefined;
  return skip(`The task ended ${state}, so the work on its branch has not been accepted.`, "resume");
}

/** Returns why `merge --all` leaves out the branch, whose tip is `tip`. */
export function findReviewReason({ manifest }: TaskView, tip: string): SkippedMerge | undefined {
  const { slug, config, intended, worktree } = manifest;
  const rounds = manifest.plan ? listAcceptedRounds(manifest) : [findResultRound(manifest)];
  const skip = (reason: string): SkippedMerge =>
    createSkip("needs-review", `${reason} Read the diff, then merge the task by name.`, `night-watch merge ${slug}`);
  // Rounds of earlier releases do not record which of the intended paths were exceptions.
  const hasExceptions = rounds.some(
    (round) => (round?.hasDeclaredExceptions ?? intended.length > 0) || round?.declaredIgnoredPaths?.length,
  );
  if (hasExceptions) return skip("The worker declared an exception.");
  if (!config.criteria) return skip("The task has no criteria, so its work is unverified.");
  const findings = rounds.flatMap((round) => round?.evidence?.finding ?? []);
  const isUnverified = findings.length === 0 || findings.some((finding) => UNVERIFIED_FINDINGS.includes(finding));
  if (isUnverified) return skip("The criteria did not verify the work.");
  if (tip !== worktree?.published?.commit) return skip("The branch has changed since the task ended.");
  return undefined;
}
