// Adds the merge status to task views. It needs git, so it is a separate, asynchronous step after `readTaskView`.

import { formatPathList } from "../../text/format.ts";
import { type BranchComparison, compareBranches } from "../git/merge-status.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { Manifest } from "../state/manifest.ts";
import { hasMergeFailed } from "../state/merge-failure.ts";
import { readTaskView, type TaskView } from "./task-view.ts";

/** Sets `mergeStatus` and `mergeDetails` in each of `views` that is an ended task with commits on its branch. */
export async function addMergeStatuses(views: TaskView[]): Promise<void> {
  const branchViews = views.filter(({ manifest, end }) => end && manifest.worktree);
  for (const [root, group] of Map.groupBy(branchViews, ({ manifest }) => manifest.checkout.root)) {
    const manifests = group.map(({ manifest }) => manifest);
    // A repository that is missing or damaged must not hide the rest of the status.
    const comparisons = await compareBranches(root, manifests).catch(() => new Map<Manifest, BranchComparison>());
    for (const view of group) {
      const comparison = comparisons.get(view.manifest);
      if (!comparison) continue;
      const { status, target, conflicts, tip } = comparison;
      const hasFailed = (status === "behind" || status === "mergeable") && hasMergeFailed(view.task, tip);
      view.mergeStatus = status;
      view.mergeDetails = { target, conflicts, hasFailed };
    }
  }
}

export async function readTaskViewWithMergeStatus(task: TaskDirectory, manifest?: Manifest): Promise<TaskView> {
  const view = readTaskView(task, manifest);
  await addMergeStatuses([view]);
  return view;
}

export function describeMergeStatus({ mergeStatus, mergeDetails }: TaskView): string | undefined {
  if (!mergeStatus || !mergeDetails) return undefined;
  const { target, conflicts, hasFailed } = mergeDetails;
  const descriptions = {
    merged: `${target} has this work.`,
    mergeable: `The branch is up to date with ${target}.`,
    behind: `${target} has newer commits, which git can merge with the branch.`,
    conflicting: `The branch conflicts with ${target}${conflicts.length > 0 ? ` in ${formatPathList(conflicts)}` : ""}.`,
  };
  return `${mergeStatus}. ${descriptions[mergeStatus]}${hasFailed ? " The criteria failed on the last merge." : ""}`;
}
