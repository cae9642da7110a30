// Stores everything in the workspace that a later run or the user may need.

import { copyFileSync, existsSync } from "node:fs";
import { ignoreErrors } from "../../util/errors.ts";
import { storeIgnoredFiles, storeWorkerCommits } from "../isolation/store-workspace.ts";
import { hasIndependentRounds } from "../report/change-description.ts";
import { restoreKeptWork } from "./dropped-rounds.ts";
import type { TaskContext } from "./task-context.ts";
import { followWorkerRebase } from "./worker-rebase.ts";

/** Does nothing if the work is stored already, or if no workspace has been prepared. */
export async function storeWork(context: TaskContext): Promise<void> {
  const { task, store, workspace } = context;
  const isSuspended = store.manifest.rounds.at(-1)?.state === "PENDING";
  if (isSuspended && !store.manifest.prepared?.storedTree) await followWorkerRebase(context);
  const { prepared, baseline, config, goalFile, plan, latest } = store.manifest;
  if (!prepared || !baseline || prepared.storedTree || !existsSync(workspace.root)) return;
  await restoreKeptWork(context);
  const snapshot = await workspace.takeSnapshot();
  const hasUnfinishedWork = isSuspended || (plan && snapshot.tree !== latest?.tree);
  // The task's result includes the edits of an unfinished round, unless that round may yet be dropped.
  const work = hasIndependentRounds(store.manifest) ? { unfinished: snapshot } : { latest: snapshot };
  const changes = { ...(hasUnfinishedWork && work), prepared: { ...prepared, storedTree: snapshot.tree } };
  if (config.inPlace) {
    const writes = [{ id: "in-place", before: baseline.snapshot.tree, after: snapshot.tree }];
    store.save({ ...changes, latest: snapshot, delivery: { tree: snapshot.tree, writes, appliedAt: Date.now() } });
    return;
  }

  if (goalFile) ignoreErrors(() => copyFileSync(goalFile, task.finalGoalFile));
  const workerCommit = await storeWorkerCommits(workspace);
  if (workerCommit) await workspace.store.git.run(["update-ref", `refs/worker/run-${prepared.run}`, workerCommit]);
  store.save({ ...changes, workerCommit, droppedPaths: await storeIgnoredFiles(workspace, snapshot.tree) });
}
