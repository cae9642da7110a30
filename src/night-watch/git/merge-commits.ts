// Merges commits of the user's repository as `git merge` would, without changing a ref, the index or a file.

import type { Git } from "./client.ts";
import { COMMIT_IDENTITY } from "./merge.ts";

/** The trailer of a squash commit. Its value is the branch tip whose changes the commit has. */
export const SQUASH_TRAILER = "Night-watch-squashed";
const MAX_SEARCHED_COMMITS = 1000;
const MERGE_TREE = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"];

export interface BranchCommits {
  tip: string;
  /** Earlier commits of the branch that the target may have as a squash, oldest first. */
  earlierCommits: string[];
}

export interface CommitMerge {
  /** Undefined if the two commits conflict. */
  tree?: string;
  conflicts: string[];
}

/** Returns a client of the repository of `git` that writes new objects to `objectDirectory` instead. */
export async function redirectObjects(git: Git, objectDirectory: string): Promise<Git> {
  const objects = await git.run(["rev-parse", "--path-format=absolute", "--git-path", "objects"]);
  // The quotes keep a colon in the path from being read as a separator.
  return git.withEnv({
    GIT_OBJECT_DIRECTORY: objectDirectory,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects),
  });
}

/** Lists the branch tips that `merge --squash` has merged into the recent history of `target`. */
export async function listSquashedCommits(git: Git, target: string): Promise<Set<string>> {
  const format = `--format=%(trailers:key=${SQUASH_TRAILER},valueonly)`;
  const output = await git.run(["log", "--no-show-signature", `--max-count=${MAX_SEARCHED_COMMITS}`, format, target]);
  return new Set(output.match(/^[0-9a-f]{40,64}$/gm));
}

/** Whether the history of `target` has `commit`, as an ancestor or as a squash. */
export async function containsCommit(git: Git, target: string, commit: string): Promise<boolean> {
  return (await git.isAncestor(commit, target)) || (await listSquashedCommits(git, target)).has(commit);
}

/** Returns the newest commit of the branch that is in `squashedCommits`. */
export function findSquashedCommit(branch: BranchCommits, squashedCommits: Set<string>): string | undefined {
  return [...branch.earlierCommits, branch.tip].findLast((commit) => squashedCommits.has(commit));
}

/** Merges each of `branches` into `target`, separately. A result is undefined if the histories are unrelated. */
export async function mergeBranches(
  git: Git,
  target: string,
  branches: BranchCommits[],
): Promise<(CommitMerge | undefined)[]> {
  const squashedCommits = await listSquashedCommits(git, target);
  const pairs: [string, string][] = [];
  for (const branch of branches) {
    const squashedCommit = findSquashedCommit(branch, squashedCommits);
    pairs.push([squashedCommit ? await addParent(git, target, squashedCommit) : target, branch.tip]);
  }
  // One pair without a common ancestor fails the whole batch, and git 2.38 has no `--stdin`.
  const batch = pairs.length > 1 ? await mergePairs(git, pairs).catch(() => undefined) : undefined;
  if (batch) return batch;
  const results: (CommitMerge | undefined)[] = [];
  for (const pair of pairs) results.push(await mergePair(git, pair));
  return results;
}

/** A squash does not record its branch as a parent. This commit does, so that git finds the right merge base. */
function addParent(git: Git, target: string, parent: string): Promise<string> {
  const args = ["commit-tree", "--no-gpg-sign", "-m", "merge input", "-p", target, "-p", parent, `${target}^{tree}`];
  return git.withEnv(COMMIT_IDENTITY).run(args);
}

async function mergePair(git: Git, pair: [string, string]): Promise<CommitMerge | undefined> {
  if (!(await git.succeeds(["merge-base", ...pair]))) return undefined;
  const [tree, ...conflicts] = await git.listPaths([...MERGE_TREE, ...pair], { allowsExitCode1: true });
  return conflicts.length > 0 ? { conflicts } : { tree, conflicts };
}

async function mergePairs(git: Git, pairs: [string, string][]): Promise<CommitMerge[]> {
  const input = pairs.map((pair) => `${pair.join(" ")}\n`).join("");
  const output = await git.run([...MERGE_TREE, "--stdin"], { input });
  // Each record has a flag that is 1 for a clean merge, the tree and the conflicting paths. An empty field ends it.
  const records = output.split("\0\0").slice(0, pairs.length);
  return records.map((record) => {
    const [cleanFlag, tree, ...conflicts] = record.split("\0");
    return cleanFlag === "1" ? { tree, conflicts } : { conflicts };
  });
}
