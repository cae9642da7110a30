// Before `clean` deletes a task, saves the files of which it has the last copy.

import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { createDirectory, listDirectory, writeAtomic } from "../../util/files.ts";
import { Git } from "../git/client.ts";
import { isDependencyOrCache } from "../git/ignore-rules.ts";
import { isDeleted, writeIndexTree } from "../git/object-store.ts";
import { type RawPath, resolveRawPath, statRawPath } from "../git/paths.ts";
import { stageFiles } from "../git/snapshots.ts";
import { listFilesRecursively, overwritePath } from "../isolation/file-operations.ts";
import type { Workspace } from "../isolation/workspace.ts";
import { getStateDirectory } from "../state/discovery.ts";
import type { Manifest } from "../state/manifest.ts";
import { findCurrentUndo, openUndoLog } from "../state/undo-log.ts";

/** Ignored files are not work. As a courtesy they are kept too, unless a build or a test run would write them again. */
const BUILD_OUTPUT =
  /(^|\/)([._]?build[\w-]*|cmake-build[\w-]*|dist|lib|out|target|obj|\.next|coverage|htmlcov|test-results|\.tap)\/|\.(o|a|d|so|class|log|tsbuildinfo)$/;

/** Returns the directory with the saved files, or undefined if there were none. */
export async function keepLastCopies(workspace: Workspace, manifest: Manifest): Promise<string | undefined> {
  const { task } = workspace;
  const directory = getStateDirectory("kept", `${manifest.slug}-${manifest.id}`);
  const keepFiles = (source: string, paths: RawPath[], fallback: string): void => {
    for (const path of paths.filter((path) => !hasSameContent(source, directory, path))) {
      overwritePath(source, statRawPath(directory, path) ? join(directory, fallback) : directory, path);
    }
  };

  await backUpInPlaceOriginals(workspace, manifest);
  for (const id of listDirectory(task.getReplacedDirectory())) {
    const source = task.getReplacedDirectory(id);
    keepFiles(source, await listUnrecoverableFiles(workspace, manifest, source), `other-version-${id}`);
  }
  keepFiles(task.backupDirectory, await listUnrecoverableFiles(workspace, manifest, task.backupDirectory), "backup");
  const isHandwritten = (path: RawPath): boolean => !BUILD_OUTPUT.test(path) && !isDependencyOrCache(path);
  for (const source of [task.suppliedFilesDirectory, task.ignoredFilesDirectory]) {
    keepFiles(source, (await listUnrecoverableFiles(workspace, manifest, source)).filter(isHandwritten), "ignored");
  }
  const { worktree, prepared } = manifest;
  if (worktree && prepared?.storedTree && existsSync(workspace.root)) {
    const usersFiles = await workspace.listChangedIgnoredFiles(prepared.storedTree);
    keepFiles(
      workspace.root,
      usersFiles.filter((path) => !isDependencyOrCache(path)),
      "worktree",
    );
  }
  await keepPatches(workspace, manifest, directory);
  return existsSync(directory) ? directory : undefined;
}

/** No write replaced the files of a task that worked in place, so their originals are taken from its base. */
async function backUpInPlaceOriginals({ task, store }: Workspace, manifest: Manifest): Promise<void> {
  const { config, baseline, latest, checkout } = manifest;
  if (!config.inPlace || !baseline || !latest || !existsSync(checkout.root)) return;
  const changes = await store.diffTrees(baseline.snapshot.tree, latest.tree);
  const paths = changes.filter(({ previous }) => !isDeleted(previous)).map(({ path }) => path);
  await store.checkOutFiles(baseline.snapshot.tree, paths, checkout.root, task.getReplacedDirectory("in-place"));
}

/** Lists the files in `source` whose content is not in the checkout, in the user's repository or in the task's work. */
async function listUnrecoverableFiles({ store }: Workspace, manifest: Manifest, source: string): Promise<RawPath[]> {
  const { checkout, baseline, latest } = manifest;
  const paths = listFilesRecursively(source).filter((path) => !hasSameContent(source, checkout.root, path));
  if (paths.length === 0) return [];
  using index = store.openIndex(source);
  await stageFiles(index.git, paths);
  const entries = await store.diffTrees(await store.writeEmptyTree(), await writeIndexTree(index.git));
  const work = baseline && latest ? await store.diffTrees(baseline.snapshot.tree, latest.tree) : [];
  const input = entries.map(({ id }) => `${id}\n`).join("");
  const isInGit = checkout.gitDir && existsSync(checkout.gitDir);
  const types = isInGit ? await new Git(checkout.root).run(["cat-file", "--batch-check"], { input }) : "";
  const knownIds = new Set([...work.map(({ id }) => id), ...(types.match(/^\w+(?= blob)/gm) ?? [])]);
  const recoverable = new Set(entries.filter(({ id }) => knownIds.has(id)).map(({ path }) => path));
  return paths.filter((path) => !recoverable.has(path));
}

function hasSameContent(rootA: string, rootB: string, path: RawPath): boolean {
  const [a, b] = [statRawPath(rootA, path), statRawPath(rootB, path)];
  if (!a || !b || a.size !== b.size || a.isFile() !== b.isFile()) return false;
  const read = (root: string): Buffer =>
    a.isFile() ? readFileSync(resolveRawPath(root, path)) : readlinkSync(resolveRawPath(root, path), "buffer");
  return read(rootA).equals(read(rootB));
}

/** Saves as patches the work that was undone, the worktree edits that an undo replaced, and the declared ignored files. */
async function keepPatches({ task, store }: Workspace, manifest: Manifest, directory: string): Promise<void> {
  const { baseline, latest, worktree, delivery } = manifest;
  if (!baseline || !latest) return;
  const writePatch = async (name: string, from: string, to: string): Promise<void> => {
    const patch = await store.git.readBytes(["diff-tree", "-r", "-M", "--patch", "--binary", from, to]);
    if (patch.length === 0) return;
    createDirectory(directory);
    writeAtomic(join(directory, name), patch);
  };
  const base = baseline.snapshot.tree;
  if (findCurrentUndo(task, manifest)) await writePatch("undone-work.patch", base, latest.tree);
  for (const [index, { replaced, edits }] of openUndoLog(task).read().entries()) {
    if (worktree && edits.length > 0) await writePatch(`replaced-by-undo-${index + 1}.patch`, base, replaced.tree);
  }
  if (latest.ignoredTree && !delivery?.ignoredPaths?.length) {
    await writePatch("ignored-files.patch", await store.writeEmptyTree(), latest.ignoredTree);
  }
}
