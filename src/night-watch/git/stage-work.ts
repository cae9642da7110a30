// Stages a snapshot in the workspace's repository. A commit gets the task's changes and nothing that the set-up made.

import type { Git } from "./client.ts";
import { type ObjectStore, stageEntries } from "./object-store.ts";
import { decodeRawPath, type RawPath } from "./paths.ts";
import { findNestedRepository } from "./snapshots.ts";

export interface StageOptions {
  store: ObjectStore;
  /** The workspace's files and HEAD when it was created. */
  initial: { tree: string; commit: string };
  /** The workspace's HEAD now. The store must have its objects. */
  head: string;
  tree: string;
}

/** Makes the index of `git` hold `head` plus the work in `tree`. Returns the paths in which the two differ. */
export async function stageWork(git: Git, { store, initial, head, tree }: StageOptions): Promise<string[]> {
  const [differences, changed, committed] = await Promise.all([
    store.diffTrees(head, tree),
    store.diffTrees(initial.tree, tree),
    store.diffTrees(initial.commit, head),
  ]);
  const workPaths = new Set([...changed, ...committed].map(({ path }) => path));
  const getRepository = (path: RawPath): RawPath | undefined => findNestedRepository(git.root, `${path}/.`);
  const entries = differences.filter(({ path }) => workPaths.has(path) && getRepository(path) === undefined);
  // Of a submodule, only the commit at which it is can be recorded.
  const changedRepositories = new Set(changed.map(({ path }) => getRepository(path)));
  const submodules = differences.map(({ path }) => path).filter((path) => changedRepositories.has(path));

  await git.run(["read-tree", "--reset", head]);
  await stageEntries(git, entries);
  await git.updateIndex(["--add", "--replace"], submodules);
  await git.run(["update-index", "-q", "--refresh"], { allowsExitCode1: true });
  return (await git.listFields(["diff-index", "--cached", "-z", "--name-only", head])).map(decodeRawPath);
}
