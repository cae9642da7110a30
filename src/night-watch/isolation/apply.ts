// Applies a task's work to the checkout by a three-way merge, and reverts it by the same merge in reverse.
// Each write is recorded before it begins, and repeating a merge changes nothing, so a killed command can be run again.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { generateId } from "../../process/environment-markers.ts";
import { formatPathList } from "../../text/format.ts";
import { Git } from "../git/client.ts";
import { mergeTrees } from "../git/merge.ts";
import { type EntryChange, isDeleted, type ObjectStore, writeIndexTree } from "../git/object-store.ts";
import { getCommonDirectory, linkLfsObjects } from "../git/objects.ts";
import { decodeRawPath, type RawPath, statRawPath } from "../git/paths.ts";
import { listSparseEntries, stageFiles } from "../git/snapshots.ts";
import { withCheckoutLock } from "../state/locks.ts";
import type { Checkout, CheckoutState, CheckoutWrite } from "../state/manifest.ts";
import type { ManifestStore } from "../state/manifest-store.ts";
import { LINKS_DIRECTORY } from "../state/mirror.ts";
import type { Snapshot } from "../state/rounds.ts";
import { removePath } from "./file-operations.ts";
import { findObstructedPaths, replaceFiles } from "./replace-files.ts";

const OPERATION_BY_FILE = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
};

export interface ApplyResult {
  changedPaths: string[];
  /** The files in which `force` overwrote a conflicting edit of the user's. */
  overwrittenPaths: string[];
  /** The checkout's version of the affected files before and after. */
  before: string;
  after: string;
}

export async function readCheckoutState({ root, gitDir }: Checkout): Promise<CheckoutState> {
  if (!gitDir) return {};
  const branch = await new Git(root).tryRun(["symbolic-ref", "--quiet", "--short", "HEAD"]);
  const operation = Object.entries(OPERATION_BY_FILE).find(([name]) => existsSync(join(gitDir, name)))?.[1];
  return { branch, operation };
}

/** Makes the checkout contain `work`. Throws, with nothing changed, if that would conflict with the user's changes. */
export function applyWork(
  store: ObjectStore,
  manifestStore: ManifestStore,
  work: Snapshot,
  force = false,
): Promise<ApplyResult> {
  return withCheckoutLock(manifestStore.manifest.checkout, async () => {
    const { checkout, baseline, delivery } = manifestStore.manifest;
    if (!force) await assertCheckoutState(manifestStore);
    const base = delivery?.tree ?? baseline?.snapshot.tree ?? work.tree;
    const ignoredFiles = work.ignoredTree ? await store.diffTrees(await store.writeEmptyTree(), work.ignoredTree) : [];
    const newIgnoredFiles = ignoredFiles.filter(({ path }) => !statRawPath(checkout.root, path));
    const theirs = await store.editTree(work.tree, newIgnoredFiles);
    const paths = (await store.diffTrees(base, theirs)).map(({ path }) => path);
    const before = await readCheckoutTree(store, checkout.root, base, paths);
    const { tree: after, conflicts } = await mergeTrees(store, { base, ours: before, theirs, prefer: "theirs" });
    if (conflicts.length > 0 && !force) throw createConflictError(conflicts);

    const write = { id: generateId(8), before, after };
    const writes = [...(delivery?.writes ?? []), write];
    const recordIntent = (): void =>
      manifestStore.save({ delivery: { ...delivery, tree: base, writes, pending: "apply" } });
    const changedPaths = await writeToCheckout(store, manifestStore, write, new Map(), recordIntent);
    const ignoredPaths = [...(delivery?.ignoredPaths ?? []), ...newIgnoredFiles.map(({ path }) => decodeRawPath(path))];
    manifestStore.save({ delivery: { tree: work.tree, writes, ignoredPaths, appliedAt: Date.now() } });
    return { changedPaths, overwrittenPaths: conflicts, before, after };
  });
}

/** Reverts every write of `applyWork`, newest first, and keeps the user's own changes. */
export function revertWork(store: ObjectStore, manifestStore: ManifestStore, force: boolean): Promise<ApplyResult> {
  return withCheckoutLock(manifestStore.manifest.checkout, async () => {
    const { checkout, delivery } = manifestStore.manifest;
    const writes = delivery?.writes ?? [];
    const newest = writes.at(-1)?.after ?? (await store.writeEmptyTree());
    if (!force && writes.length > 0) await assertCheckoutState(manifestStore);
    const changesByWrite = await Promise.all(writes.map(({ before, after }) => store.diffTrees(before, after)));
    const paths = [...new Set(changesByWrite.flat().map(({ path }) => path))];
    const before = await readCheckoutTree(store, checkout.root, newest, paths);

    let after = before;
    const conflicts = new Set<string>();
    for (const write of writes.toReversed()) {
      const merged = await mergeTrees(store, {
        base: write.after,
        ours: after,
        theirs: write.before,
        prefer: "theirs",
      });
      after = merged.tree;
      for (const path of merged.conflicts) conflicts.add(path);
    }
    if (conflicts.size > 0 && !force) throw createConflictError([...conflicts]);

    const exactSources = await findExactSources(store, manifestStore, before, after, changesByWrite);
    const recordIntent = (): void => manifestStore.save({ delivery: delivery && { ...delivery, pending: "undo" } });
    const write = { id: generateId(8), before, after };
    const changedPaths = await writeToCheckout(store, manifestStore, write, exactSources, recordIntent);
    manifestStore.save({ delivery: undefined });
    return { changedPaths, overwrittenPaths: [...conflicts], before, after };
  });
}

/** Whether the checkout has the work's version of every file that it changed, however it got there. */
export async function isWorkInCheckout(
  store: ObjectStore,
  root: string,
  base: Snapshot,
  work: Snapshot,
): Promise<boolean> {
  const paths = (await store.diffTrees(base.tree, work.tree)).map(({ path }) => path);
  return (await readCheckoutTree(store, root, base.tree, paths)) === work.tree;
}

function createConflictError(paths: string[]): Error {
  return new Error(
    `The change conflicts with your version of ${formatPathList(paths)}, so no file was changed. --force replaces your version, after saving it.`,
  );
}

async function assertCheckoutState({ manifest }: ManifestStore): Promise<void> {
  const { checkout, baseline } = manifest;
  if (!existsSync(checkout.root))
    throw new Error(`The project ${checkout.root} is missing. If it was moved, move it back.`);
  const expected = baseline?.checkoutState;
  const { branch, operation } = await readCheckoutState(checkout);
  if (operation && operation !== expected?.operation) {
    throw new Error(`A ${operation} is in progress in ${checkout.root}, so no file was changed. Finish it first.`);
  }
  if (expected?.branch && branch !== expected.branch) {
    const current = branch ? `on the branch ${branch}` : "on no branch";
    throw new Error(`The checkout is ${current}, but the task began on ${expected.branch}, so no file was changed.`);
  }
}

/** Returns `tree` with the checkout's current version of `paths`. No other file can affect the merge. */
async function readCheckoutTree(store: ObjectStore, root: string, tree: string, paths: RawPath[]): Promise<string> {
  if (paths.length === 0) return tree;
  using index = store.openIndex(root);
  await index.git.run(["read-tree", tree]);
  // A file that a sparse checkout omits has not been deleted.
  const omitted = new Set((await listSparseEntries(root)).map(({ path }) => path));
  await stageFiles(
    index.git,
    paths.filter((path) => !omitted.has(path)),
  );
  return await writeIndexTree(index.git);
}

/** A file that returns to the content that a write replaced is taken from that write's backup, byte for byte. */
async function findExactSources(
  store: ObjectStore,
  { manifest, task }: ManifestStore,
  before: string,
  after: string,
  changesByWrite: EntryChange[][],
): Promise<Map<RawPath, string>> {
  const restored = new Map((await store.diffTrees(before, after)).map(({ path, id }) => [path, id]));
  const sources = new Map<RawPath, string>();
  for (const [index, { id }] of (manifest.delivery?.writes ?? []).entries()) {
    const directory = task.getReplacedDirectory(id);
    for (const { path, previous } of changesByWrite[index] ?? []) {
      const isExact = !isDeleted(previous) && restored.get(path) === previous.id && statRawPath(directory, path);
      if (isExact && !sources.has(path)) sources.set(path, directory);
    }
  }
  return sources;
}

async function writeToCheckout(
  store: ObjectStore,
  manifestStore: ManifestStore,
  { id, before, after }: CheckoutWrite,
  exactSources: ReadonlyMap<RawPath, string>,
  recordIntent: () => void,
): Promise<string[]> {
  const { manifest, task } = manifestStore;
  const { root, gitDir } = manifest.checkout;
  const changes = await store.diffTrees(before, after);
  const paths = changes.map(({ path }) => path);
  const stagingDirectory = join(manifest.project, LINKS_DIRECTORY, `.staging-${manifest.id}`);
  // A command that was killed after its last rename leaves this directory, and its repetition has no changes.
  removePath(stagingDirectory, "");
  if (changes.length === 0) return [];
  const obstructed = findObstructedPaths(root, changes);
  if (obstructed.length > 0) {
    throw new Error(`A directory or a link is in the way of ${formatPathList(obstructed)}, so no file was changed.`);
  }
  if (gitDir) linkLfsObjects(store.path, getCommonDirectory(gitDir));

  await replaceFiles({
    store,
    root,
    tree: after,
    changes,
    exactSources,
    backupDirectory: task.getReplacedDirectory(id),
    stagingDirectory,
    async beforeChange(): Promise<void> {
      if ((await readCheckoutTree(store, root, before, paths)) !== before) {
        throw new Error("A file was saved during the merge, so no file was changed.");
      }
      recordIntent();
    },
    afterRollback: () => manifestStore.save({ delivery: manifest.delivery }),
  });
  return paths.map(decodeRawPath);
}
