// Moves a task's base to a newer state of the project, and carries the work along.

import type { Snapshot } from "../state/rounds.ts";
import { mergeTrees } from "./merge.ts";
import { type ObjectStore, SUBMODULE_MODE } from "./object-store.ts";

/** The project has changed from the tree `from` to the tree `to`. Both may contain work that was delivered earlier. */
export interface ProjectChange {
  from: string;
  to: string;
}

/** Returns `base` with the change. Where the user has edited delivered work, their version of the file is the base. */
export async function moveBase(store: ObjectStore, { from, to }: ProjectChange, base: string): Promise<string> {
  return (await mergeTrees(store, { base: from, ours: to, theirs: base, prefer: "ours" })).tree;
}

/** Returns `work` with the change. A conflicting file gets conflict markers, with the user's version first. */
export async function moveWork(
  store: ObjectStore,
  { from, to }: ProjectChange,
  work: Snapshot,
): Promise<{ snapshot: Snapshot; conflicts: string[] }> {
  const { tree, conflicts } = await mergeTrees(store, { base: from, ours: to, theirs: work.tree });
  return { snapshot: { tree, ...(work.ignoredTree && { ignoredTree: work.ignoredTree }) }, conflicts };
}

/** Returns `snapshot` with the files that differ between the commits `from` and `to` as they are in `to`. */
export async function applyCommitChange(
  store: ObjectStore,
  snapshot: string,
  from: string,
  to: string,
): Promise<string> {
  // A snapshot has a submodule's files and not its commit. They follow when the workspace is created again.
  const changes = await store.diffTrees(from, to);
  const fileChanges = changes.filter(({ mode, previous }) => ![mode, previous.mode].includes(SUBMODULE_MODE));
  return store.editTree(snapshot, fileChanges);
}

/** Returns the change of the project between two commits. */
export async function readCommitChange(store: ObjectStore, from: string, to: string): Promise<ProjectChange> {
  const fromTree = await store.git.run(["rev-parse", `${from}^{tree}`]);
  return { from: fromTree, to: await applyCommitChange(store, fromTree, from, to) };
}
