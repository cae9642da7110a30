// Where a task's copies of the project are.

import { accessSync, constants, existsSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { ignoreErrors } from "../../util/errors.ts";
import { listAncestorDirectories } from "../../util/paths.ts";
import { getStateDirectory, SIBLING_INFIX } from "../state/discovery.ts";
import type { Manifest } from "../state/manifest.ts";

/**
 * The workspace goes beside the checkout, so that `../shared` and a parent's instructions resolve as they do there.
 * If that directory is read-only or inside another repository, the workspace goes in the state directory.
 */
export function chooseWorkspaceRoot(checkoutRoot: string, slug: string, id: string): string {
  const parent = dirname(checkoutRoot);
  const isInRepository = listAncestorDirectories(parent).some((directory) => existsSync(join(directory, ".git")));
  const isWritable = ignoreErrors(() => accessSync(parent, constants.W_OK) ?? true);
  return isWritable && !isInRepository
    ? checkoutRoot + SIBLING_INFIX + slug
    : getStateDirectory("worktrees", `${slug}-${id}`);
}

/** No slug contains "--", so this is never another task's workspace. */
export function getVerificationRoot({ workspaceRoot }: Manifest): string {
  return `${workspaceRoot}--verify`;
}

/** The state to which the verification copy is reset. It is on the same file system, so that blocks can be shared. */
export function getTemplateDirectory({ workspaceRoot }: Manifest): string {
  return join(dirname(workspaceRoot), `.${basename(workspaceRoot)}--template`);
}

/** Returns the counterpart, in the copy at `root`, of the directory in which the task was started. */
export function getWorkingDirectory({ workspace, workspaceRoot }: Manifest, root: string): string {
  return join(root, relative(workspaceRoot, workspace));
}
