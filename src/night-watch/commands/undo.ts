// Takes a task's work back out of the checkout and off its branch. The user's own changes stay.

import { existsSync } from "node:fs";
import { formatPathList } from "../../text/format.ts";
import { moveBranch, readBranchTip } from "../git/branch.ts";
import { Git } from "../git/client.ts";
import { formatDiffCommand } from "../git/diff.ts";
import { copyCommits } from "../git/objects.ts";
import { decodeRawPath, statRawPath } from "../git/paths.ts";
import { type ApplyResult, applyWork, revertWork } from "../isolation/apply.ts";
import { setHead } from "../isolation/copy-repository.ts";
import { listFilesRecursively, overwritePath } from "../isolation/file-operations.ts";
import { storeWorkerCommits } from "../isolation/store-workspace.ts";
import { Workspace } from "../isolation/workspace.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { assertWorkspaceIsFree, withEndedTaskLock } from "../state/locks.ts";
import { getExpectedTip, type Worktree } from "../state/manifest.ts";
import { ManifestStore } from "../state/manifest-store.ts";
import { listAcceptedRounds } from "../state/plan.ts";
import { isCompleted, type Snapshot } from "../state/rounds.ts";
import { openUndoLog } from "../state/undo-log.ts";
import { getRoundWork } from "./apply.ts";
import { assertNotInsideTask } from "./caller.ts";

export interface UndoResult {
  /** The files that changed in the checkout. */
  revertedPaths: string[];
  /** The ignored files that came back from the backup of a task of an earlier release. */
  restoredPaths: string[];
  /** The commit at which the task's branch was, if it has moved. */
  previousCommit?: string;
  /** The user's own edits that `force` replaced, and a command that prints them. */
  overwritten?: { paths: string[]; command: string };
}

/** `round` is a round number from the command line. Without it, all of the work is taken back. */
export function undoTask(task: TaskDirectory, round: string | undefined, force: boolean): Promise<UndoResult> {
  assertNotInsideTask();
  return withEndedTaskLock(task, async (manifest) => {
    const { baseline, worktree, checkout, delivery, rounds } = manifest;
    if (!baseline) throw new Error(`${task.slug} ended before round 1, so there is nothing to undo.`);
    if (!existsSync(checkout.root))
      throw new Error(`The project ${checkout.root} is missing. If it was moved, move it back.`);
    if (delivery) assertWorkspaceIsFree(checkout.root, task);
    const manifestStore = new ManifestStore(task);
    const workspace = new Workspace(task, manifestStore);
    const { store } = workspace;
    const target = round === undefined ? baseline.snapshot : await getRoundWork(store, manifest, round);
    if (manifest.plan && round !== undefined && !listAcceptedRounds(manifest).some(({ n }) => String(n) === round)) {
      throw new Error(`In a plan, --round must name an accepted round, but round ${round} of ${task.slug} is not one.`);
    }

    const branch = worktree && (await inspectBranch(workspace, manifestStore, worktree));
    if (branch && branch.userChanges.length > 0 && !force) {
      throw new Error(
        `There are changes that no round of ${task.slug} made, to: ${formatPathList(branch.userChanges)}. To undo those too, use --force. They are stored first.`,
      );
    }
    let written: ApplyResult | undefined;
    if (delivery && round === undefined) written = await revertWork(store, manifestStore, force);
    else if (delivery) written = await applyWork(store, manifestStore, target, force);

    const edits = [...(written?.overwrittenPaths ?? []), ...(branch?.userChanges ?? [])];
    const replaced = { tree: branch?.tree ?? written?.before ?? target.tree };
    openUndoLog(task).add({
      replaced,
      edits,
      result: { snapshot: target, round: round === undefined ? undefined : Number(round) },
    });
    const hasMoved =
      worktree && branch && (await resetBranch(workspace, manifestStore, worktree, branch, target, round));
    const state = round === undefined ? "at the start" : `after round ${round}`;
    task.incidents.add({
      kind: "undone",
      round: rounds.length,
      text: `The user reverted the work to its state ${state}.`,
    });
    const command = formatDiffCommand({ store, from: { tree: written?.after ?? target.tree }, to: replaced });
    return {
      revertedPaths: written?.changedPaths ?? [],
      restoredPaths: restoreBackup(task, checkout.root),
      previousCommit: hasMoved ? branch.tip : undefined,
      overwritten: edits.length > 0 ? { paths: edits, command } : undefined,
    };
  });
}

interface BranchState {
  tip?: string;
  /** The files of the task's worktree directory, if it still exists. */
  tree?: string;
  /** What the user has committed to the branch or edited in the worktree. */
  userChanges: string[];
}

async function inspectBranch(
  workspace: Workspace,
  { manifest }: ManifestStore,
  worktree: Worktree,
): Promise<BranchState> {
  const { branch, hasUserCommits } = worktree;
  const tip = await readBranchTip(new Git(manifest.checkout.root), branch);
  const tree = existsSync(workspace.root) ? (await workspace.takeSnapshot()).tree : undefined;
  const storedTree = manifest.prepared?.storedTree;
  const edits = tree && storedTree ? await workspace.store.diffTrees(storedTree, tree) : [];
  const hasCommits = tip !== undefined && (hasUserCommits || tip !== getExpectedTip(worktree));
  const userChanges = [
    ...edits.map(({ path }) => decodeRawPath(path)),
    ...(hasCommits ? [`the branch at ${tip}`] : []),
  ];
  return { tip, tree, userChanges };
}

/** Moves the branch and the worktree's files to `target`. Returns whether the branch has moved. */
async function resetBranch(
  workspace: Workspace,
  manifestStore: ManifestStore,
  worktree: Worktree,
  { tip, tree }: BranchState,
  target: Snapshot,
  round: string | undefined,
): Promise<boolean> {
  const { checkout, rounds, prepared } = manifestStore.manifest;
  const { store } = workspace;
  const git = new Git(checkout.root);
  const committed = rounds.filter(isCompleted).findLast(({ n, commit }) => commit && n <= Number(round ?? 0));
  const commit = committed?.commit ?? worktree.baseCommit;
  if (tree) {
    await storeWorkerCommits(workspace);
    await setHead(workspace.git, commit, undefined);
  }
  if (tip) {
    await copyCommits(git, store.git, tip, worktree.replacedCommit ?? worktree.baseCommit);
    await store.git.run(["update-ref", `refs/undone/${tip}`, tip]);
    // After a rebase, the commit may be only in the store.
    await copyCommits(store.git, git, commit, tip);
    await moveBranch(git, worktree.branch, commit, tip);
  }
  if (tree) {
    await workspace.git.run(["update-ref", `refs/heads/${worktree.branch}`, commit]);
    await workspace.git.run(["read-tree", "--reset", commit]);
    await workspace.restoreSnapshot(tree, target);
  }
  const committedTree = committed ? await getRoundWork(store, manifestStore.manifest, String(committed.n)) : undefined;
  const publishedTree = committedTree?.tree ?? manifestStore.manifest.baseline?.snapshot.tree ?? target.tree;
  manifestStore.save({
    worktree: {
      ...worktree,
      published: { commit, tree: publishedTree },
      hasUserCommits: false,
      replacedCommit: undefined,
      rebaseConflicts: undefined,
    },
    prepared: prepared && { ...prepared, storedTree: target.tree },
    workerCommit: undefined,
  });
  return tip !== undefined && tip !== commit;
}

/** Restores only files that are missing, so that it never overwrites one of the user's. */
function restoreBackup({ backupDirectory }: TaskDirectory, root: string): string[] {
  const missing = listFilesRecursively(backupDirectory).filter((path) => !statRawPath(root, path));
  for (const path of missing) overwritePath(backupDirectory, root, path);
  return missing.map(decodeRawPath);
}
