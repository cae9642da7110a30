// Changes the files of one of the task's own directories from one tree to another.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { openWithoutHooks } from "../git/client.ts";
import { type EntryChange, isDeleted, type ObjectStore, stageEntries } from "../git/object-store.ts";
import { findNestedRepository } from "../git/snapshots.ts";
import { removeEmptyParents, removePath } from "./file-operations.ts";

/** `root` must hold the tree `from`. Every file that is written gets the current time. */
export async function writeTreeChanges(
  store: ObjectStore,
  root: string,
  from: string,
  to: string,
): Promise<EntryChange[]> {
  const changes = await store.diffTrees(from, to);
  for (const { path } of changes.filter(isDeleted)) {
    removePath(root, path);
    removeEmptyParents(root, path);
  }
  const paths = changes.filter((change) => !isDeleted(change)).map(({ path }) => path);
  await store.checkOutFiles(to, paths, root);
  return changes;
}

/** Stages `changes` in the repository at `root`, except for files that belong to a nested repository. */
export async function stageChanges(root: string, changes: EntryChange[]): Promise<void> {
  if (!existsSync(join(root, ".git"))) return;
  const entries = changes.filter(({ path }) => findNestedRepository(root, path) === undefined);
  await stageEntries(openWithoutHooks(root), entries);
}

/** Writes every file of `tree` below `root`, and leaves all other files as they are. */
export async function overlayTree(store: ObjectStore, root: string, tree: string | undefined): Promise<void> {
  if (tree) await writeTreeChanges(store, root, await store.writeEmptyTree(), tree);
}
