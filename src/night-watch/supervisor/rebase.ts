// Moves a task's base to another commit: for `resume --rebase`, and after a worker has rebased by itself.

import { readBranchTip } from "../git/branch.ts";
import { Git } from "../git/client.ts";
import { findSquashedCommit, listSquashedCommits } from "../git/merge-commits.ts";
import { getBranchCommits } from "../git/merge-status.ts";
import { applyCommitChange, readCommitChange } from "../git/move-base.ts";
import { replayCommits } from "../git/replay-commits.ts";
import type { Manifest, Worktree } from "../state/manifest.ts";
import { isCompleted } from "../state/rounds.ts";
import { publishCommit } from "./commit.ts";
import { moveTask } from "./move-task.ts";
import type { TaskContext } from "./task-context.ts";

export interface BaseMove {
  from: string;
  onto: string;
  /** The last commit of the task's branch whose changes `onto` has. It is `from` unless the branch has been merged. */
  forkPoint: string;
}

/**
 * Returns the manifest's changes for `move`, and whether every commit of the branch could be replayed. The branch in
 * the user's repository stays where it is until the next commit is published.
 */
export async function computeBaseMove(
  context: TaskContext,
  { from, onto, forkPoint }: BaseMove,
): Promise<{ changes: Partial<Manifest>; isComplete: boolean }> {
  const { store } = context.workspace;
  const { baseline, worktree } = context.store.manifest;
  if (!baseline) return { changes: {}, isComplete: true };
  const baseChange = await readCommitChange(store, from, onto);
  const workChange = forkPoint === from ? baseChange : await readCommitChange(store, forkPoint, onto);
  const moved = await moveTask(context, baseChange, baseline, workChange);
  const changes = { ...moved.changes, baseline: { ...baseline, snapshot: moved.base } };
  if (!worktree?.published) return { changes, isComplete: true };

  const { published } = worktree;
  const replay = await replayCommits(store, { from: forkPoint, tip: published.commit, onto });
  const tree = await applyCommitChange(store, published.tree, published.commit, replay.tip);
  const rounds = changes.rounds?.map((round) =>
    isCompleted(round) && round.commit ? { ...round, commit: replay.commits.get(round.commit) } : round,
  );
  const rebased: Worktree = {
    ...worktree,
    baseCommit: onto,
    published: { commit: replay.tip, tree },
    replacedCommit: worktree.replacedCommit ?? published.commit,
    rebaseConflicts: moved.conflicts.length > 0 ? moved.conflicts : worktree.rebaseConflicts,
  };
  return { changes: { ...changes, rounds, worktree: rebased }, isComplete: replay.isComplete };
}

/** Performs the rebase that `resume --rebase` requested. There is no workspace meanwhile. It is safe to repeat. */
export async function rebaseOntoTarget(context: TaskContext): Promise<void> {
  const { store } = context;
  const { rebaseOnto: onto } = store.manifest.shift;
  if (!onto || onto === store.manifest.worktree?.baseCommit) return;
  await takeInBranchCommits(context);
  const from = store.manifest.worktree?.baseCommit ?? onto;
  const forkPoint = await findForkPoint(context, from, onto);
  const { changes, isComplete } = await computeBaseMove(context, { from, onto, forkPoint });
  // The content of the worker's unpublished commits is in the work.
  store.save({ ...changes, workerCommit: undefined });

  // After a conflict, the branch keeps its original commits until a worker has resolved it.
  const { worktree } = store.manifest;
  if (!worktree?.published || !isComplete || worktree.rebaseConflicts) return;
  await publishCommit(context, worktree, worktree.published.commit);
  store.save({ worktree: { ...worktree, replacedCommit: undefined } });
}

/** Returns the task's branch with its current tip, which has any commits that the user made during a halt. */
export async function readBranchState({ worktree, checkout }: Manifest): Promise<Manifest["worktree"]> {
  if (!worktree) return undefined;
  const { branch, replacedCommit } = worktree;
  const { commit = worktree.baseCommit, tree = "" } = worktree.published ?? {};
  const tip = (await readBranchTip(new Git(checkout.root), branch)) ?? commit;
  if (tip === replacedCommit) return worktree;
  if (replacedCommit && tip !== commit) {
    throw new Error(
      `The branch ${branch} was moved to ${tip} during an unfinished rebase. Keep that commit on another branch, then run: git branch --force ${branch} ${replacedCommit}`,
    );
  }
  const hasUserCommits = worktree.hasUserCommits || tip !== commit;
  return { ...worktree, published: { commit: tip, tree }, replacedCommit: undefined, hasUserCommits };
}

/** The user's commits on the task's branch are rebased with the task's own. */
async function takeInBranchCommits(context: TaskContext): Promise<void> {
  const { store, workspace } = context;
  const { baseline, worktree: stored } = store.manifest;
  const worktree = await readBranchState(store.manifest);
  if (!baseline || !stored?.published || !worktree?.published) return;
  const [from, to] = [stored.published.commit, worktree.published.commit];
  if (from === to) return;
  const moved = await moveTask(context, await readCommitChange(workspace.store, from, to), baseline);
  const tree = await applyCommitChange(workspace.store, stored.published.tree, from, to);
  store.save({
    ...moved.changes,
    baseline: { ...baseline, snapshot: moved.base },
    worktree: { ...worktree, published: { commit: to, tree } },
  });
}

async function findForkPoint({ store, workspace }: TaskContext, baseCommit: string, onto: string): Promise<string> {
  const { git } = workspace.store;
  const tip = store.manifest.worktree?.published?.commit ?? baseCommit;
  const squashed = findSquashedCommit(getBranchCommits(store.manifest, tip), await listSquashedCommits(git, onto));
  const mergeBase = await git.tryRun(["merge-base", tip, onto]);
  let forkPoint = baseCommit;
  for (const commit of [squashed, mergeBase]) {
    if (commit && (await git.isAncestor(forkPoint, commit))) forkPoint = commit;
  }
  return forkPoint;
}
