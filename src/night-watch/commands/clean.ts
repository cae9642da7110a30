// Removes an ended task's directory, link, copies and branch.

import { existsSync, rmSync } from "node:fs";
import { listAncestorDirectories } from "../../util/paths.ts";
import { findBranchCheckout } from "../git/branch.ts";
import { findCheckout, Git } from "../git/client.ts";
import { removeDirectory } from "../isolation/file-operations.ts";
import { removeWorkspace } from "../isolation/store-workspace.ts";
import { removeVerificationCopy } from "../isolation/verification-copy.ts";
import { Workspace } from "../isolation/workspace.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { withEndedTaskLock } from "../state/locks.ts";
import type { Manifest } from "../state/manifest.ts";
import { getObsoleteRefPrefix } from "../state/migrations/task-files.ts";
import { getLinkPath, getMirrorPath, removeMirror } from "../state/mirror.ts";
import { assertNotInsideTask } from "./caller.ts";
import { keepLastCopies } from "./keep-files.ts";
import { describeUnmergedWork } from "./unmerged-work.ts";

/** The task has the only copy of some work, so removing it needs `--force`. */
export class UnmergedWorkError extends Error {}

export interface CleanResult {
  /** Where the last copies of files were saved. */
  keptDirectory?: string;
  /** The task's branch, if it was not deleted because it is checked out. */
  remainingBranch?: string;
}

/** `cwd` is where to look for the project if it has been renamed. */
export async function cleanTask(task: TaskDirectory, force: boolean, cwd: string): Promise<CleanResult> {
  assertNotInsideTask();
  if (existsSync(task.path) && !task.tryReadManifest()) return removeDamagedTask(task, force);
  return withEndedTaskLock(task, async (stored) => {
    const manifest = await followRenamedProject(stored, cwd);
    const hasStore = existsSync(task.storeDirectory) || existsSync(stored.checkout.root);
    const workspace = hasStore && !force ? new Workspace(task, { manifest }) : undefined;
    const unmergedWork = workspace && (await describeUnmergedWork(workspace, manifest));
    if (unmergedWork) {
      throw new UnmergedWorkError(`${task.slug} has ${unmergedWork}. To remove it anyway, use --force.`);
    }
    const keptDirectory = workspace && (await keepLastCopies(workspace, manifest));

    await removeVerificationCopy(manifest);
    await removeWorkspace(manifest);
    const remainingBranch = await removeRefs(manifest);
    removeMirror(manifest.project, task);
    // Without its manifest the task is no longer listed, even if the rest of the removal is interrupted.
    rmSync(task.getFilePath("manifest.json"));
    await removeDirectory(task.path);
    return { keptDirectory, remainingBranch };
  });
}

/** Returns the task's branch if it has to stay. */
async function removeRefs(manifest: Manifest): Promise<string | undefined> {
  const { checkout, worktree } = manifest;
  if (!checkout.gitDir || !existsSync(checkout.gitDir)) return undefined;
  const git = new Git(checkout.root);
  const deletions = await git.run(["for-each-ref", "--format=delete %(refname)", getObsoleteRefPrefix(manifest)]);
  if (deletions) await git.run(["update-ref", "--stdin"], { input: `${deletions}\n` });
  if (!worktree) return undefined;
  if (await findBranchCheckout(git, worktree.branch)) return worktree.branch;
  await git.tryRun(["branch", "--delete", "--force", worktree.branch]);
  return undefined;
}

/** If the project is missing and a directory above `cwd` has the task's link, that directory is the renamed project. */
async function followRenamedProject(manifest: Manifest, cwd: string): Promise<Manifest> {
  if (existsSync(manifest.project)) return manifest;
  const project = listAncestorDirectories(cwd).find((directory) => existsSync(getLinkPath(directory, manifest.slug)));
  return project ? { ...manifest, project, checkout: await findCheckout(project) } : manifest;
}

/** Only the manifest says where the task's copies and branch are, so those stay. */
function removeDamagedTask(task: TaskDirectory, force: boolean): CleanResult {
  if (task.getSupervisor()) throw new Error(`${task.slug} still has a supervisor, which will rewrite its manifest.`);
  if (!force) {
    throw new UnmergedWorkError(
      `The manifest of ${task.slug} cannot be read. To remove ${task.path} anyway, use --force.`,
    );
  }
  rmSync(getMirrorPath(task), { recursive: true, force: true });
  rmSync(task.path, { recursive: true });
  return {};
}
