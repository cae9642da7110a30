// Ends a task in two steps. The first stores and delivers the work, and deletes the copies. The second notifies the user.

import { existsSync, rmSync } from "node:fs";
import { getLockHolder } from "../../process/lock.ts";
import { quoteShellArgument } from "../../process/shell.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { encodeRawPath } from "../git/paths.ts";
import { applyWork } from "../isolation/apply.ts";
import { measureDiskUsage } from "../isolation/disk-usage.ts";
import { removeWorkspace, trimWorkspace } from "../isolation/store-workspace.ts";
import { removeVerificationCopy } from "../isolation/verification-copy.ts";
import { readTaskView } from "../report/task-view.ts";
import { describeOpenItems, readChecklist } from "../state/checklist.ts";
import { type EndedState, getEndState, hasFailedBeforeBaseline } from "../state/manifest.ts";
import { findInstallCommands } from "../verify/install-commands.ts";
import { createTaskClassifier, WorkSplit } from "../verify/split-work.ts";
import type { EndStep } from "./next-step.ts";
import { runNotifyCommand } from "./notify.ts";
import { postEndWake } from "./notify-session.ts";
import { storeWork } from "./store-work.ts";
import type { TaskContext } from "./task-context.ts";

export async function endTask(context: TaskContext, { outcome, reasonCode, reason }: EndStep): Promise<void> {
  const { task, store } = context;
  const warnings: string[] = [];
  const attempt = <T>(description: string, operation: Promise<T>): Promise<T | undefined> =>
    operation.catch((error) => void warnings.push(`${description}: ${getErrorMessage(error)}`));
  await attempt("The workspace could not be stored, so it was left in place", storeWork(context));
  const checklist = outcome === "DONE" ? readChecklist(task, store.manifest) : undefined;
  const openItemsWarning = checklist && describeOpenItems(checklist);
  if (openItemsWarning) warnings.push(openItemsWarning);
  const delivery = outcome === "DONE" ? await deliverWork(context) : {};
  const installCommands = await attempt("The changed dependencies could not be listed", listInstallCommands(context));
  await attempt("The task's copies could not be removed", removeCopies(context));

  const diskBytes = measureDiskUsage(task, store.manifest);
  const at = Date.now();
  const { shift, state, baseline } = store.manifest;
  store.recordIncident("ended", `${outcome}: ${reason}`);
  store.save({
    shift: state.kind === "waiting" || !baseline ? { ...shift, startedAt: at } : shift,
    state: {
      kind: "ended",
      outcome,
      reasonCode,
      reason,
      at,
      ...delivery,
      installCommands,
      warnings,
      diskBytes,
      told: false,
    },
  });
}

export async function sendEndNotifications({ task, store }: TaskContext): Promise<void> {
  const end = getEndState(store.manifest);
  if (!end) return;
  // If `start` is still waiting, it prints the error itself, so no notification is sent.
  const isReportedByStart = hasFailedBeforeBaseline(store.manifest) && getLockHolder(task.starterLockPath);
  if (!isReportedByStart) {
    const view = readTaskView(task, store.manifest);
    postEndWake(view);
    const failure = await runNotifyCommand(view);
    if (failure) store.recordIncident("failed", failure);
  }
  rmSync(task.getFilePath("stop"), { force: true });
  store.save({ state: { ...end, told: true } });
}

/** A task with a branch has delivered each round already, and one in place has nothing to deliver. */
async function deliverWork({ store, workspace }: TaskContext): Promise<Pick<EndedState, "applyError">> {
  const { worktree, config, latest } = store.manifest;
  if (worktree || config.inPlace || !latest) return {};
  try {
    await applyWork(workspace.store, store, latest);
    return {};
  } catch (error) {
    return { applyError: getErrorMessage(error) };
  }
}

async function listInstallCommands({ store, workspace }: TaskContext): Promise<string[]> {
  const { baseline, latest, config } = store.manifest;
  if (!baseline || !latest || config.inPlace || !existsSync(workspace.root)) return [];
  const classify = createTaskClassifier(store.manifest);
  const { changes } = await WorkSplit.create(workspace.store, baseline.snapshot.tree, latest.tree, classify);
  const paths = changes.filter(({ kind }) => kind === "dependency").map(({ path }) => path);
  if (paths.length === 0) return [];
  const treePaths = await workspace.store.listTreePaths(latest.tree);
  const commands = await findInstallCommands(workspace.root, paths, (path) => treePaths.has(encodeRawPath(path)));
  return commands.map(({ directory, command }) =>
    directory === "." ? command : `(cd ${quoteShellArgument(directory)} && ${command})`,
  );
}

async function removeCopies({ store, workspace }: TaskContext): Promise<void> {
  const { prepared, worktree, config, shift } = store.manifest;
  if (config.inPlace) return;
  const removeOrTrimWorkspace = async (): Promise<void> => {
    // A workspace whose work is not stored has the only copy of it.
    if (!existsSync(workspace.root) || (prepared && !prepared.storedTree)) return;
    if (!worktree || !prepared?.storedTree) await removeWorkspace(store.manifest);
    else if (prepared.run === shift.n) await trimWorkspace(workspace, prepared.storedTree);
  };
  await Promise.all([removeVerificationCopy(store.manifest), removeOrTrimWorkspace()]);
}
