// Applies an ended task's work to the checkout.

import { formatPathList } from "../../text/format.ts";
import { moveWork } from "../git/move-base.ts";
import { ObjectStore } from "../git/object-store.ts";
import { type ApplyResult, applyWork } from "../isolation/apply.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { assertWorkspaceIsFree, withEndedTaskLock } from "../state/locks.ts";
import { getCompletedRound, type Manifest } from "../state/manifest.ts";
import { ManifestStore } from "../state/manifest-store.ts";
import type { Snapshot } from "../state/rounds.ts";
import { assertNotInsideTask } from "./caller.ts";

/** `round` is a round number from the command line. Without it, the latest work is applied. */
export function applyTask(task: TaskDirectory, round: string | undefined, force: boolean): Promise<ApplyResult> {
  assertNotInsideTask();
  return withEndedTaskLock(task, async (manifest) => {
    if (!manifest.latest) throw new Error(`${task.slug} ended before round 1, so there is nothing to apply.`);
    assertWorkspaceIsFree(manifest.checkout.root, task);
    const store = new ObjectStore(task);
    const work = round === undefined ? manifest.latest : await getRoundWork(store, manifest, round);
    return applyWork(store, new ManifestStore(task), work, force);
  });
}

/** Returns the work as it was after `round`, on top of the task's current base. */
export async function getRoundWork(store: ObjectStore, manifest: Manifest, round: string): Promise<Snapshot> {
  const { end, taskBase } = getCompletedRound(manifest, round);
  if (!taskBase || !manifest.baseline) return end;
  const { snapshot, conflicts } = await moveWork(store, { from: taskBase, to: manifest.baseline.snapshot.tree }, end);
  if (conflicts.length === 0) return snapshot;
  throw new Error(
    `Round ${round} conflicts with the changes that you made afterwards to ${formatPathList(conflicts)}.`,
  );
}
