// Implements `--after` and `--from`. There is no central queue: the dependent task's supervisor waits.

import { existsSync } from "node:fs";
import { moveBranch, readBranchTip } from "../git/branch.ts";
import { Git } from "../git/client.ts";
import { readTaskView, type TaskView } from "../report/task-view.ts";
import { TaskDirectory } from "../state/directory.ts";
import { findActiveTaskInWorkspace, withAdmissionLock } from "../state/locks.ts";
import { type Manifest, RUNNING } from "../state/manifest.ts";
import { waitForTaskEnd } from "./ensure-supervisor.ts";
import type { TaskContext } from "./task-context.ts";

export async function waitForDependency(context: TaskContext): Promise<void> {
  const { task, store, progress, stopSignal } = context;
  const { after, workspaceRoot } = store.manifest;
  if (!after) return store.save({ state: RUNNING });
  progress.enterPhase("waiting");
  const otherTask = new TaskDirectory(after.folder);
  const dependencyManifest = await waitForOtherTask(otherTask, stopSignal);
  if (stopSignal.aborted) return;
  const branchFields = after.onItsBranch
    ? await resetToDependencyBranch(
        context,
        after.slug,
        dependencyManifest && readTaskView(otherTask, dependencyManifest),
      )
    : await followCheckoutHead(context);
  // Several tasks may be waiting to work in the same checkout. The lock admits one at a time.
  const activeTask = await withAdmissionLock(async () => {
    const activeTask = findActiveTaskInWorkspace(workspaceRoot, task);
    if (activeTask) return activeTask;
    store.save({ state: RUNNING, ...branchFields, shift: { ...store.manifest.shift, startedAt: Date.now() } });
    return undefined;
  });
  if (activeTask) await waitForOtherTask(activeTask, stopSignal);
}

/** A task takes its base when it begins, so its branch starts from the commit that the user is on by then. */
async function followCheckoutHead({ store }: TaskContext): Promise<Pick<Manifest, "worktree">> {
  const { worktree, checkout } = store.manifest;
  const git = new Git(checkout.root);
  const head = worktree && (await git.readHead());
  if (!worktree || !head) return {};
  await moveBranch(git, worktree.branch, head.commit, worktree.baseCommit);
  return { worktree: { ...worktree, baseCommit: head.commit, targetBranch: head.branch } };
}

/** Returns the final manifest, or undefined if the task has been deleted or `stopSignal` aborts. */
async function waitForOtherTask(otherTask: TaskDirectory, stopSignal: AbortSignal): Promise<Manifest | undefined> {
  return waitForTaskEnd(otherTask, undefined, stopSignal).catch((error) => {
    if (existsSync(otherTask.getFilePath("manifest.json"))) throw error;
    return undefined;
  });
}

async function resetToDependencyBranch(
  { store }: TaskContext,
  slug: string,
  dependency: TaskView | undefined,
): Promise<Pick<Manifest, "worktree" | "inherited">> {
  const { worktree, checkout } = store.manifest;
  const [end, branch] = [dependency?.end, dependency?.manifest.worktree?.branch];
  if (!dependency || !end || !branch || !worktree)
    throw new Error(`This task starts from the branch of ${slug}, which no longer exists.`);
  if (end.outcome !== "DONE") {
    throw new Error(
      `This task starts from the branch of ${slug}, which ended ${end.outcome}. Resume that task, then this one. Its reason: ${end.reason}`,
    );
  }
  if (dependency.isUndone) throw new Error(`This task starts from the branch of ${slug}, whose work has been undone.`);
  const git = new Git(checkout.root);
  const baseCommit = await readBranchTip(git, branch);
  if (!baseCommit) throw new Error(`This task starts from the branch ${branch}, which no longer exists.`);
  await moveBranch(git, worktree.branch, baseCommit, worktree.baseCommit);
  const targetBranch = dependency.manifest.worktree?.targetBranch;
  return { worktree: { ...worktree, baseCommit, targetBranch }, inherited: dependency.warnings };
}
