// Moves the user's branch to a verified merge. git itself updates the checkout, so it keeps uncommitted work, refuses
// to overwrite it, and runs the post-merge hook.

import { Git } from "../git/client.ts";
import { withCheckoutLock } from "../state/locks.ts";
import type { Checkout } from "../state/manifest.ts";
import { readCheckoutState } from "./apply.ts";

export interface BranchHead {
  branch: string;
  commit: string;
}

/** Returns the checkout's branch and its commit. Throws if nothing can be merged into it. */
export async function readMergeTarget(checkout: Checkout): Promise<BranchHead> {
  const { root } = checkout;
  const [{ operation }, head] = await Promise.all([readCheckoutState(checkout), new Git(root).readHead()]);
  if (operation) throw new Error(`A ${operation} is in progress in ${root}. Finish or abort it, then merge again.`);
  if (!head?.branch) throw new Error(`${root} is not on a branch. Switch to the branch to merge into.`);
  return { branch: head.branch, commit: head.commit };
}

/** Returns false, with nothing changed, if the checkout is no longer at `expected`. Throws if git refuses. */
export function fastForwardCheckout(checkout: Checkout, expected: BranchHead, commit: string): Promise<boolean> {
  return withCheckoutLock(checkout, async () => {
    const { branch, commit: currentCommit } = await readMergeTarget(checkout);
    if (branch !== expected.branch || currentCommit !== expected.commit) return false;
    // A branch's `mergeOptions` could turn the fast-forward into a commit that has not been verified.
    const withoutOptions = ["-c", `branch.${branch}.mergeOptions=`];
    const git = new Git(checkout.root, { GIT_REFLOG_ACTION: "night-watch merge" });
    await git.run([...withoutOptions, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", commit]);
    return true;
  });
}
