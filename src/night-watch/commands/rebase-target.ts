// Finds the commit to which `resume --rebase` moves a task's base.

import { findBranchCheckout, readBranchTip } from "../git/branch.ts";
import { Git } from "../git/client.ts";
import { containsCommit } from "../git/merge-commits.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { findParentTask } from "../state/discovery.ts";
import { getEndState } from "../state/manifest.ts";

/** `hasNote` tells whether the resume also adds to the goal. Throws if the task cannot be rebased. */
export async function findRebaseCommit(task: TaskDirectory, hasNote: boolean): Promise<string> {
  const manifest = task.readManifest();
  const { slug, worktree, checkout, baseline } = manifest;
  if (!worktree) {
    throw new Error(`--rebase needs a task with a branch, and ${slug} has none. Any resume takes in your changes.`);
  }
  if (!baseline) throw new Error(`${slug} ended before round 1, so it has no work to rebase. Resume without --rebase.`);
  const git = new Git(checkout.root);
  const branchCheckout = await findBranchCheckout(git, worktree.branch);
  if (branchCheckout && branchCheckout !== manifest.workspaceRoot) {
    throw new Error(`--rebase cannot move ${worktree.branch} while it is checked out in ${branchCheckout}.`);
  }
  const targetTip = worktree.targetBranch && (await readBranchTip(git, worktree.targetBranch));
  const target = targetTip || (await git.run(["rev-parse", "HEAD"]));
  const tip = await readBranchTip(git, worktree.branch);
  if (getEndState(manifest)?.outcome === "DONE" && !hasNote && tip && (await containsCommit(git, target, tip))) {
    throw new Error(`${slug} is already merged. To continue it, describe the additional work with --note.`);
  }

  // A `--from` task follows its parent's branch until that is merged.
  const parentBranch = findParentTask(manifest)?.readManifest().worktree?.branch;
  const parentTip = parentBranch && (await readBranchTip(git, parentBranch));
  return parentTip && !(await containsCommit(git, target, parentTip)) ? parentTip : target;
}
