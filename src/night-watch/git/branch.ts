// The task's branch in the user's repository. It is the only ref that a task writes there.

import { getErrorMessage } from "../../util/errors.ts";
import type { Worktree } from "../state/manifest.ts";
import type { Git } from "./client.ts";

const SIGNING_TIMEOUT_MS = 15_000;

export function getBranchName(slug: string): string {
  return `night-watch/${slug}`;
}

/** Returns undefined if the branch does not exist. */
export function readBranchTip(git: Git, branch: string): Promise<string | undefined> {
  return git.tryRun(["rev-parse", "--verify", "--quiet", `refs/heads/${branch}`]);
}

/** Returns the working directory that has `branch` checked out, if any has. */
export async function findBranchCheckout(git: Git, branch: string): Promise<string | undefined> {
  return (await git.run(["for-each-ref", "--format=%(worktreepath)", `refs/heads/${branch}`])) || undefined;
}

/** Moves `branch` from `expectedCommit` to `commit`. Throws if the user has moved it or has it checked out. */
export async function moveBranch(git: Git, branch: string, commit: string, expectedCommit: string): Promise<void> {
  const tip = await readBranchTip(git, branch);
  if (tip === commit) return;
  const checkout = await findBranchCheckout(git, branch);
  if (checkout) {
    throw new Error(
      `The branch ${branch} cannot be updated while it is checked out in ${checkout}. Switch to another.`,
    );
  }
  if (tip !== undefined && tip !== expectedCommit && !(await git.isAncestor(tip, commit))) {
    throw new Error(`The branch ${branch} was moved to ${tip} while the task ran. A resume takes those commits in.`);
  }
  await git.run(["update-ref", "-m", "night-watch", `refs/heads/${branch}`, commit, tip ?? ""]);
}

/** `git commit-tree` ignores `commit.gpgSign`, so it needs this flag to sign as `git commit` does. */
export async function getSigningFlag(git: Git): Promise<"--gpg-sign" | "--no-gpg-sign"> {
  return (await git.tryRun(["config", "--type=bool", "commit.gpgSign"])) === "true" ? "--gpg-sign" : "--no-gpg-sign";
}

/** Fails at the start, while the user is present, if git could not create the task's commits. Writes no ref. */
export async function assertCanCommit(git: Git): Promise<void> {
  if (!(await git.succeeds(["var", "GIT_COMMITTER_IDENT"]))) {
    throw new Error("--worktree commits each round, but git has no identity. Set user.name and user.email.");
  }
  if ((await getSigningFlag(git)) === "--no-gpg-sign") return;
  try {
    await git.run(["commit-tree", "-S", "-m", "Signing check", "HEAD^{tree}"], { timeoutMs: SIGNING_TIMEOUT_MS });
  } catch (error) {
    throw new Error(
      `--worktree commits each round, but signing a commit failed: ${getErrorMessage(error)}\nUnlock the key for the duration of the task, or run: git config commit.gpgSign false`,
    );
  }
}

/** Whether another ref has the changes of `tip`: by ancestry, or as the same patches after a squash or a rebase. */
export async function isMerged(git: Git, { branch, baseCommit }: Worktree, tip: string): Promise<boolean> {
  const otherRefs = [`--exclude=${branch}`, "--branches", "--remotes", "--tags"];
  if ((await git.run(["rev-list", "--max-count=1", tip, "--not", ...otherRefs])) === "") return true;
  const listPatchIds = async (subcommand: string, ...args: string[]): Promise<Set<string>> => {
    const input = await git.readBytes([subcommand, "--no-color", "--no-ext-diff", "--unified=0", "--patch", ...args]);
    return new Set((await git.run(["patch-id", "--stable"], { input })).match(/^\w+/gm));
  };
  const others = await listPatchIds("log", "--format=commit %H", "--max-count=1000", ...otherRefs, `^${baseCommit}`);
  if ((await listPatchIds("diff", baseCommit, tip)).isSubsetOf(others)) return true;
  // A squash also includes the branch that this one started from.
  const squashed = await listPatchIds("diff", `HEAD...${tip}`).catch(() => new Set<string>());
  if (squashed.size > 0 && squashed.isSubsetOf(others)) return true;
  return (await listPatchIds("log", "--format=commit %H", `${baseCommit}..${tip}`)).isSubsetOf(others);
}
