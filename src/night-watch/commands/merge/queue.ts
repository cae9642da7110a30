// The local merge queue. It merges one branch at a time into the checkout's current branch, oldest task first.

import { getErrorMessage } from "../../../util/errors.ts";
import { readBranchTip } from "../../git/branch.ts";
import { Git } from "../../git/client.ts";
import { containsCommit } from "../../git/merge-commits.ts";
import { type BranchHead, readMergeTarget } from "../../isolation/fast-forward.ts";
import { addMergeStatuses } from "../../report/merge-status.ts";
import { readTaskView, type TaskView } from "../../report/task-view.ts";
import type { TaskDirectory } from "../../state/directory.ts";
import { findParentTask, sortByCreationTime } from "../../state/discovery.ts";
import { withMergeLock } from "../../state/locks.ts";
import type { Checkout, Manifest } from "../../state/manifest.ts";
import { assertNotInsideTask } from "../caller.ts";
import { findMergeObstacle, findReviewReason, isDoneBranch } from "./eligibility.ts";
import { mergeBranch } from "./merge-branch.ts";
import { MergeCopy } from "./merge-copy.ts";
import { createSkip, type MergeOutcome, type SkippedMerge } from "./outcome.ts";

/** How often a merge is built and verified, if the user's branch moves each time. */
const MAX_ATTEMPTS = 3;

export interface MergeOptions {
  /** The tasks were not named, so only DONE branches are considered, and those that need a review are left out. */
  all: boolean;
  squash: boolean;
  /** Stops the queue. The merges that are complete stay. */
  signal: AbortSignal;
  onVerify(view: TaskView, branch: string): void;
  onOutcome(view: TaskView, outcome: MergeOutcome, branch: string): void;
}

interface Queue extends MergeOptions {
  checkout: Checkout;
  branch: string;
  copy: MergeCopy;
}

export async function mergeTasks(tasks: TaskDirectory[], options: MergeOptions): Promise<void> {
  assertNotInsideTask();
  const selected = options.all ? await selectUnmergedBranches(tasks) : tasks;
  const [first, ...others] = selected.map((task) => task.readManifest());
  if (!first) return;
  const { checkout } = first;
  const foreign = others.find((manifest) => manifest.checkout.root !== checkout.root);
  if (foreign)
    throw new Error(`${first.slug} and ${foreign.slug} belong to different projects. Merge them separately.`);
  if (!checkout.gitDir)
    throw new Error(`${checkout.root} is not a git repository. Use: night-watch apply ${first.slug}`);

  await withMergeLock(checkout, async () => {
    const target = await readMergeTarget(checkout);
    const { branch, commit } = target;
    const ordered = options.all ? selected : await addUnmergedParents(selected, commit);
    await using copy = await MergeCopy.create(first, target, options.signal);
    for (const task of ordered) {
      options.signal.throwIfAborted();
      const view = readTaskView(task);
      options.onOutcome(view, await mergeTask({ ...options, checkout, branch, copy }, view), branch);
    }
  });
}

async function selectUnmergedBranches(tasks: TaskDirectory[]): Promise<TaskDirectory[]> {
  const readableTasks = sortByCreationTime(tasks).filter((task) => task.tryReadManifest());
  const views = readableTasks.map((task) => readTaskView(task)).filter(isDoneBranch);
  await addMergeStatuses(views);
  return views.filter(({ mergeStatus }) => mergeStatus !== "merged").map(({ task }) => task);
}

/** A `--from` task's branch contains the work of its parent, which is merged first, under its own criteria. */
async function addUnmergedParents(tasks: TaskDirectory[], head: string): Promise<TaskDirectory[]> {
  const tasksByPath = new Map(tasks.map((task) => [task.path, task]));
  // The iterator also visits the entries that the loop adds.
  for (const task of tasksByPath.values()) {
    const manifest = task.readManifest();
    const parent = findParentTask(manifest);
    if (parent && !(await containsBase(manifest, head))) tasksByPath.set(parent.path, parent);
  }
  return sortByCreationTime([...tasksByPath.values()]);
}

function containsBase({ checkout, worktree }: Manifest, head: string): Promise<boolean> {
  return containsCommit(new Git(checkout.root), head, worktree?.baseCommit ?? head);
}

async function mergeTask(queue: Queue, view: TaskView): Promise<MergeOutcome> {
  const { checkout, branch, copy, squash, signal } = queue;
  const { slug, worktree } = view.manifest;
  const retryCommand = `night-watch merge ${slug}`;
  const obstacle = findMergeObstacle(view);
  if (obstacle) return obstacle;
  const tip = worktree && (await readBranchTip(new Git(checkout.root), worktree.branch));
  if (!tip) {
    return createSkip("not-mergeable", `The branch ${worktree?.branch} does not exist.`, `night-watch apply ${slug}`);
  }
  const reviewReason = queue.all ? findReviewReason(view, tip) : undefined;
  if (reviewReason) return reviewReason;

  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const target = await readMergeTarget(checkout);
    if (target.branch !== branch) {
      throw new Error(`The checkout was switched from ${branch} to ${target.branch}, so ${slug} was not merged.`);
    }
    const onVerify = (): void => queue.onVerify(view, branch);
    try {
      const missingBase = await findMissingBase(queue, view.manifest, target);
      const outcome = missingBase ?? (await mergeBranch({ view, tip, target, squash, copy, onVerify }));
      if (outcome) return outcome;
    } catch (error) {
      signal.throwIfAborted();
      return createSkip("error", "The merge could not be built.", retryCommand, getErrorMessage(error));
    }
  }
  return createSkip("checkout", `${branch} moved during each of ${MAX_ATTEMPTS} attempts.`, retryCommand);
}

/** Merging a branch whose base the target lacks would also merge commits that are not the task's. */
async function findMissingBase(
  { all }: Queue,
  manifest: Manifest,
  target: BranchHead,
): Promise<SkippedMerge | undefined> {
  const parent = findParentTask(manifest);
  if ((!all && !parent) || (await containsBase(manifest, target.commit))) return undefined;
  const { slug, checkout, worktree } = manifest;
  const rebaseCommand = `night-watch resume ${slug} --rebase`;
  if (!parent) {
    const reason = `The branch starts from a commit that ${target.branch} lacks. Naming the task merges that commit too.`;
    const hasOtherTarget = worktree?.targetBranch !== target.branch;
    return createSkip("missing-base", reason, hasOtherTarget ? `night-watch merge ${slug}` : rebaseCommand);
  }
  const git = new Git(checkout.root);
  const parentTip = await readBranchTip(git, parent.readManifest().worktree?.branch ?? "");
  if (parentTip && !(await containsCommit(git, target.commit, parentTip))) {
    const reason = `The branch builds on ${parent.slug}, which is not merged. Merge that task first.`;
    return createSkip("missing-base", reason, `night-watch merge ${parent.slug} ${slug}`);
  }
  return createSkip("missing-base", `The branch builds on an earlier version of ${parent.slug}.`, rebaseCommand);
}
