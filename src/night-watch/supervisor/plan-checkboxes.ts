// Checks the submitted items in the workspace's plan file. That happens before verification, so that the tree that is
// committed is exactly the tree that was verified and reviewed.

import { isUtf8 } from "node:buffer";
import { chmodSync, lstatSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { ignoreErrors } from "../../util/errors.ts";
import { LIMITS } from "../../util/limits.ts";
import { findItemsError } from "../state/plan.ts";
import { setCheckedItems } from "../state/plan-file/index.ts";
import { listProtectedFiles } from "../verify/protected-files.ts";
import type { TaskContext } from "./task-context.ts";

/** Stores `requestedItems` as the items of the current round and checks them. Returns an error if they are invalid. */
export async function submitItems(context: TaskContext, requestedItems: number[]): Promise<string | undefined> {
  const { plan, rounds } = context.store.manifest;
  if (!plan) return undefined;
  const items = [...new Set(requestedItems)].sort((a, b) => a - b);
  const error = findItemsError(context.store.manifest, items);
  if (error) return error;
  context.store.save({ plan: { ...plan, submission: { round: rounds.length, items } } });
  await updatePlanCheckboxes(context, items);
  return undefined;
}

/**
 * Gives each checkbox its state in the last accepted commit, and checks those of `items`. A file that is not committed,
 * is pinned or cannot be parsed stays as it is: the items' state is in the manifest, and the file only displays it.
 */
export async function updatePlanCheckboxes({ task, store, workspace }: TaskContext, items: number[]): Promise<void> {
  const { plan, latest } = store.manifest;
  if (!plan?.path || !latest) return;
  const path = join(workspace.root, plan.path);
  if (listProtectedFiles(task).includes(relative(store.manifest.workspace, path))) return;
  const stats = ignoreErrors(() => lstatSync(path));
  if (!stats?.isFile() || stats.size > LIMITS.goalBytes) return;
  const bytes = readFileSync(path);
  const acceptedText = await workspace.store.git.tryRun(["cat-file", "blob", `${latest.tree}:${plan.path}`]);
  if (acceptedText === undefined || !isUtf8(bytes)) return;

  const text = bytes.toString();
  const keys = items.flatMap((number) => plan.items[number - 1]?.key ?? []);
  const updatedText = ignoreErrors(() => setCheckedItems(plan.file, text, acceptedText, keys)) ?? text;
  if (updatedText === text) return;
  // A temporary file that a kill leaves behind must not become part of the work.
  const temporaryPath = join(workspace.root, ".git/night-watch-plan");
  writeFileSync(temporaryPath, updatedText);
  chmodSync(temporaryPath, stats.mode);
  renameSync(temporaryPath, path);
}
