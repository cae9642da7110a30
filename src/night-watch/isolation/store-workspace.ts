// Saves what is worth keeping from the workspace when a run ends, so that the copy can be deleted and created again.

import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { createDirectory } from "../../util/files.ts";
import { LIMITS } from "../../util/limits.ts";
import { Git } from "../git/client.ts";
import { isDependencyOrCache } from "../git/ignore-rules.ts";
import { getCommonDirectory, linkObjects } from "../git/objects.ts";
import { decodeRawPath, encodeRawPath, listParentDirectories, type RawPath, statRawPath } from "../git/paths.ts";
import type { Manifest } from "../state/manifest.ts";
import { markTime } from "./changed-files.ts";
import { listFilesRecursively, overwritePath, removeDirectory, removePath } from "./file-operations.ts";
import { listIgnoredPaths } from "./scan-project.ts";
import type { Workspace } from "./workspace.ts";

/** Makes the workspace's commits available in the store, and returns its HEAD. */
export async function storeWorkerCommits({ store, git, root }: Workspace): Promise<string | undefined> {
  const head = existsSync(join(root, ".git")) ? await git.readHead() : undefined;
  if (head) linkObjects(getCommonDirectory(await git.run(["rev-parse", "--absolute-git-dir"])), store.path);
  return head?.commit;
}

/** Keeps the ignored files that the worker created or changed, up to a total size. Returns the paths that do not fit. */
export async function storeIgnoredFiles(workspace: Workspace, tree: string): Promise<string[]> {
  const { task, store, root } = workspace;
  const changed = (await workspace.listChangedIgnoredFiles(tree)).filter((path) => !isDependencyOrCache(path));
  const treeDirectories = new Set((await store.listTreePaths(tree)).values().flatMap(listParentDirectories));
  // An ignored directory is kept or dropped as a whole.
  const getEntry = (path: RawPath): RawPath =>
    listParentDirectories(path).find((directory) => !treeDirectories.has(directory)) ?? path;
  const entries = [...Map.groupBy(changed, getEntry)].map(([entry, paths]) => {
    const bytes = paths.reduce((sum, path) => sum + (statRawPath(root, path)?.blocks ?? 0) * 512, 0);
    return { entry, paths, bytes };
  });

  const draft = `${task.ignoredFilesDirectory}.new`;
  removePath(draft, "");
  createDirectory(draft);
  const dropped: string[] = [];
  let totalBytes = 0;
  for (const { entry, paths, bytes } of entries.sort((a, b) => a.bytes - b.bytes)) {
    totalBytes += bytes;
    if (totalBytes > LIMITS.keptIgnoredBytes) dropped.push(decodeRawPath(entry));
    else for (const path of paths) overwritePath(root, draft, path);
  }
  removePath(task.ignoredFilesDirectory, "");
  renameSync(draft, task.ignoredFilesDirectory);
  return dropped;
}

/** Copies every file below `source` to the same path below `root`. */
export function overlayDirectory(source: string, root: string): void {
  for (const path of listFilesRecursively(source)) overwritePath(source, root, path);
}

/** A `--worktree` directory stays until `clean`, with only those ignored files that were kept. */
export async function trimWorkspace({ task, store, root }: Workspace, tree: string): Promise<void> {
  const treePaths = await store.listTreePaths(tree);
  const treeDirectories = new Set(treePaths.values().flatMap(listParentDirectories));
  const ignoredPaths = (await listIgnoredPaths(store, root)).map(encodeRawPath);
  for (const path of ignoredPaths.filter((path) => !treePaths.has(path) && !treeDirectories.has(path))) {
    removePath(root, path);
  }
  overlayDirectory(task.ignoredFilesDirectory, root);
  await markTime(task.workspaceTimestampFile);
}

export async function removeWorkspace({ checkout, workspaceRoot, config }: Manifest): Promise<void> {
  if (config.inPlace) return;
  const isLinkedWorktree = statRawPath(workspaceRoot, ".git")?.isFile();
  await removeDirectory(workspaceRoot);
  // A task that is older than the copies has a linked worktree, which the user's repository still lists.
  if (isLinkedWorktree)
    await new Git(checkout.root).tryRun(["worktree", "remove", "--force", "--force", workspaceRoot]);
}
