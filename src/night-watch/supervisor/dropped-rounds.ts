// A task with a metric or a plan keeps only the rounds that pass. When a round is dropped, the workspace returns to the
// last one that was kept. A metric drops every other round, and a plan drops those after which an item is skipped.

import { mergeTrees } from "../git/merge.ts";
import { matchesAnyPath } from "../git/paths.ts";
import { resetHead } from "../isolation/copy-repository.ts";
import { hasIndependentRounds } from "../report/change-description.ts";
import type { Manifest } from "../state/manifest.ts";
import { getMetricProgress } from "../state/metric.ts";
import { type CompletedRound, isCompleted, type Snapshot } from "../state/rounds.ts";
import { createTaskClassifier } from "../verify/split-work.ts";
import { updatePlanCheckboxes } from "./plan-checkboxes.ts";
import type { TaskContext } from "./task-context.ts";

function isDropped(manifest: Manifest, { state, skippedItems }: CompletedRound): boolean {
  return getMetricProgress(manifest) ? state !== "PASS" : skippedItems !== undefined;
}

/** Returns the task's result after `round`, and the declarations that still apply to later rounds. */
export function getKeptWork(manifest: Manifest, round: CompletedRound): Pick<Manifest, "latest" | "intended"> {
  const isKept = round.state === "PASS" || !hasIndependentRounds(manifest);
  const latest = isKept ? round.end : manifest.latest;
  if (!manifest.plan || !(isKept || isDropped(manifest, round))) return { latest, intended: manifest.intended };
  // A test that one item had to change is protected again for the next. Other declarations decide what a snapshot has.
  const classify = createTaskClassifier(manifest);
  const isStillNeeded = (pattern: string): boolean =>
    !["test", "configuration"].includes(classify(pattern)) ||
    (round.declaredIgnoredPaths ?? []).some((path) => matchesAnyPath([pattern], path));
  return { latest, intended: manifest.intended.filter(isStillNeeded) };
}

/** Takes the changes and the commits of a dropped round out of the workspace, and unchecks unaccepted plan items. */
export async function restoreKeptWork(context: TaskContext): Promise<void> {
  const { store, workspace } = context;
  await updatePlanCheckboxes(context, []);
  const { worktree, rounds, latest, shift } = store.manifest;
  const lastRound = rounds.at(-1);
  if (!worktree || !latest || !lastRound || !isCompleted(lastRound)) return;
  if (!isDropped(store.manifest, lastRound) || lastRound.n < shift.firstRound) return;
  const { tree } = await workspace.takeSnapshot();
  await resetHead(workspace.git, worktree.published?.commit ?? worktree.baseCommit, worktree.branch);
  await workspace.restoreSnapshot(tree, latest);
}

/** Brings back the changes of a round that ended with a question, except where the user has edited the same lines. */
export async function restoreBlockedRoundChanges(
  { store, workspace }: TaskContext,
  blockedRound: CompletedRound,
  current: Snapshot,
): Promise<void> {
  if (!getMetricProgress(store.manifest)) return;
  const sides = { base: blockedRound.base.tree, ours: current.tree, theirs: blockedRound.end.tree };
  const { tree } = await mergeTrees(workspace.store, { ...sides, prefer: "ours" });
  await workspace.restoreSnapshot(current.tree, { tree });
}
