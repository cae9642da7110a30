// Three-way merges of trees. They touch no working directory.

import type { ObjectStore } from "./object-store.ts";
import { decodeRawPath, listParentDirectories, type RawPath } from "./paths.ts";

/** For commits that never reach the user's repository. */
export const COMMIT_IDENTITY = {
  GIT_AUTHOR_NAME: "night-watch",
  GIT_AUTHOR_EMAIL: "night-watch@localhost",
  GIT_COMMITTER_NAME: "night-watch",
  GIT_COMMITTER_EMAIL: "night-watch@localhost",
};

export interface MergeInput {
  base: string;
  ours: string;
  theirs: string;
  /** The side that a conflicting file is taken from, whole. By default the file gets conflict markers. */
  prefer?: "ours" | "theirs";
}

export interface MergeResult {
  tree: string;
  conflicts: string[];
}

export async function mergeTrees(store: ObjectStore, input: MergeInput): Promise<MergeResult> {
  const { base, ours, theirs, prefer } = input;
  if (base === theirs || ours === theirs) return { tree: ours, conflicts: [] };
  if (base === ours) return { tree: theirs, conflicts: [] };

  // `git merge-tree` accepts trees only since git 2.45, so each side gets a commit.
  const git = store.git.withEnv(COMMIT_IDENTITY);
  const commitTree = (tree: string, ...parent: string[]): Promise<string> =>
    git.run(["commit-tree", "--no-gpg-sign", "-m", "merge input", ...parent, tree]);
  const baseCommit = await commitTree(base);
  const sides = await Promise.all([ours, theirs].map((tree) => commitTree(tree, "-p", baseCommit)));
  const command = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ...sides];
  const [merged, ...paths] = await git.listFields(command, { allowsExitCode1: true });
  if (!merged) throw new Error(`git merge-tree in ${store.path} returned no tree.`);

  // When a file conflicts with a directory, git reports the file as "<path>~<commit>".
  const suffix = new RegExp(`~(${sides.join("|")})$`);
  const conflicts = [...new Set(paths.map((path) => path.replace(suffix, "")))];
  const tree = prefer ? await resolveConflicts(store, merged, input[prefer], [...paths, ...conflicts]) : merged;
  return { tree, conflicts: conflicts.map(decodeRawPath) };
}

async function resolveConflicts(store: ObjectStore, merged: string, side: string, paths: RawPath[]): Promise<string> {
  if (paths.length === 0) return merged;
  const conflicts = new Set(paths);
  const isInConflict = (path: RawPath): boolean =>
    [path, ...listParentDirectories(path)].some((candidate) => conflicts.has(candidate));
  const differences = await store.diffTrees(merged, side);
  return store.editTree(
    merged,
    differences.filter(({ path }) => isInConflict(path)),
  );
}
