import { cleanTask, UnmergedWorkError } from "../../night-watch/commands/clean.ts";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import { TaskRemovedError } from "../../night-watch/state/locks.ts";
import { getEndState } from "../../night-watch/state/manifest.ts";
import { UsageError } from "../../util/errors.ts";
import { findCurrentTask, listTasksForAllFlag, print } from "./context.ts";

export async function runClean(slug: string | undefined, flags: { force?: boolean; all?: boolean }): Promise<void> {
  if (!flags.all) return removeTask(findCurrentTask(slug), flags.force ?? false);
  if (flags.force) throw new UsageError("--force cannot be combined with --all. Name each task whose work to discard.");
  const tasks = listTasksForAllFlag(slug).filter((task) => {
    const manifest = task.tryReadManifest();
    return !manifest || getEndState(manifest);
  });
  if (tasks.length === 0) print("This project has no ended task.");
  for (const task of tasks) {
    await removeTask(task, false).catch((error) => {
      if (!(error instanceof UnmergedWorkError)) throw error;
      print(`Skipped: ${error.message}`);
    });
  }
}

async function removeTask(task: TaskDirectory, force: boolean): Promise<void> {
  try {
    const { keptDirectory, remainingBranch } = await cleanTask(task, force, process.cwd());
    const branchNote = remainingBranch
      ? ` The branch ${remainingBranch} was not deleted, because it is checked out.`
      : "";
    print(`Removed ${task.slug}.${branchNote}`);
    if (keptDirectory) print(`It had the last copy of some files. They are now in ${keptDirectory}`);
  } catch (error) {
    if (!(error instanceof TaskRemovedError)) throw error;
    print(error.message);
  }
}
