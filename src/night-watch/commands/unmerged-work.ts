// Finds the work of which `clean` would remove the only copy.

import { existsSync } from "node:fs";
import { formatPathList } from "../../text/format.ts";
import { findBranchCheckout, isMerged, readBranchTip } from "../git/branch.ts";
import { Git } from "../git/client.ts";
import { decodeRawPath, statRawPath } from "../git/paths.ts";
import { isWorkInCheckout } from "../isolation/apply.ts";
import { listFilesRecursively } from "../isolation/file-operations.ts";
import type { Workspace } from "../isolation/workspace.ts";
import { getEndState, hasWork, isApplied, type Manifest, type Worktree } from "../state/manifest.ts";
import { findCurrentUndo } from "../state/undo-log.ts";

/** Returns a description that completes "The task has ...", or undefined if nothing would be lost. */
export async function describeUnmergedWork(workspace: Workspace, manifest: Manifest): Promise<string | undefined> {
  const { task, store } = workspace;
  const { slug, checkout, worktree, baseline, latest, delivery, prepared } = manifest;
  if (!baseline || !latest) return undefined;
  if (delivery?.pending)
    return `an interrupted ${delivery.pending}. Finish it with night-watch ${delivery.pending} ${slug}`;
  if (prepared && !prepared.storedTree && existsSync(workspace.root) && !manifest.config.inPlace) {
    return `work that is only in ${workspace.root}`;
  }
  const unreachable = getEndState(manifest)?.unreachableCommits ?? [];
  if (unreachable.length > 0)
    return `the only copy of commits that its worker dropped, in ${store.path}: ${formatPathList(unreachable)}`;
  const missing = listFilesRecursively(task.backupDirectory).filter((path) => !statRawPath(checkout.root, path));
  if (missing.length > 0 && existsSync(checkout.root)) {
    return `the only copy of ${formatPathList(missing.map(decodeRawPath))}, in ${task.backupDirectory}. night-watch undo ${slug} restores what is missing`;
  }

  const isUndone = findCurrentUndo(task, manifest) !== undefined;
  if (!existsSync(checkout.root))
    return hasWork(manifest) && !isApplied(manifest) ? `work whose project, ${checkout.root}, is missing` : undefined;
  const isInCheckout = isApplied(manifest) || (await isWorkInCheckout(store, checkout.root, baseline.snapshot, latest));
  if (worktree) return describeBranchWork(workspace, manifest, worktree, { isUndone, isInCheckout });
  return isInCheckout || isUndone
    ? undefined
    : `work that is not in your checkout. Apply it with night-watch apply ${slug}`;
}

async function describeBranchWork(
  workspace: Workspace,
  manifest: Manifest,
  worktree: Worktree,
  { isUndone, isInCheckout }: { isUndone: boolean; isInCheckout: boolean },
): Promise<string | undefined> {
  const { checkout, baseline, latest, unfinished, prepared, workerCommit } = manifest;
  const { branch, baseCommit, published } = worktree;
  const git = new Git(checkout.root);
  const tip = await readBranchTip(git, branch);
  const isDelivered = isInCheckout && hasWork(manifest) && tip === published?.commit && !worktree.hasUserCommits;
  // A branch that the user has checked out is not deleted.
  const isCheckedOut = ((await findBranchCheckout(git, branch)) ?? workspace.root) !== workspace.root;
  if (tip && !isDelivered && !isCheckedOut && !(await isMerged(git, worktree, tip))) {
    return `commits that are only on the branch ${branch}`;
  }

  const listPaths = async (from: string | undefined, to: string | undefined): Promise<string> => {
    const changes = from && to ? await workspace.store.diffTrees(from, to) : [];
    return formatPathList(changes.map(({ path }) => decodeRawPath(path)));
  };
  const work = unfinished ?? (isInCheckout ? undefined : latest);
  const uncommitted = isUndone ? "" : await listPaths(published?.tree ?? baseline?.snapshot.tree, work?.tree);
  if (uncommitted) return `changes that are not on its branch: ${uncommitted}`;
  if (!existsSync(workspace.root)) return undefined;
  const edits = await listPaths(prepared?.storedTree, (await workspace.takeSnapshot()).tree);
  if (edits) return `uncommitted changes in ${workspace.root}: ${edits}`;
  const head = (await workspace.git.readHead())?.commit;
  const isKnown = [undefined, tip, published?.commit, baseCommit, workerCommit].includes(head);
  return isKnown || (await isMerged(git, worktree, head ?? "").catch(() => false))
    ? undefined
    : `commits that are only in ${workspace.root}`;
}
