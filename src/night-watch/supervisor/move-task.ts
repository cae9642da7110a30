// Applies a change of the project to every snapshot that a task's manifest holds.

import { moveBase, moveWork, type ProjectChange } from "../git/move-base.ts";
import type { Manifest } from "../state/manifest.ts";
import { isCompleted, type Round, type Snapshot } from "../state/rounds.ts";
import type { TaskContext } from "./task-context.ts";

export interface MovedTask {
  base: Snapshot;
  conflicts: string[];
  changes: Partial<Manifest>;
}

/** `workChange` differs from `change` if the project has taken over a part of the work. */
export async function moveTask(
  { store, workspace }: TaskContext,
  change: ProjectChange,
  baseline: NonNullable<Manifest["baseline"]>,
  workChange: ProjectChange = change,
): Promise<MovedTask> {
  const { latest = baseline.snapshot, unfinished, rounds, conflictedPaths = [] } = store.manifest;
  const move = (snapshot: Snapshot): ReturnType<typeof moveWork> => moveWork(workspace.store, workChange, snapshot);
  const moveRound = async (round: Round): Promise<Round> =>
    isCompleted(round)
      ? { ...round, taskBase: round.taskBase ?? baseline.snapshot.tree }
      : { ...round, base: (await move(round.base)).snapshot };
  const [movedLatest, movedUnfinished] = [await move(latest), unfinished && (await move(unfinished))];
  const { conflicts } = movedUnfinished ?? movedLatest;
  return {
    base: { tree: await moveBase(workspace.store, change, baseline.snapshot.tree) },
    conflicts,
    changes: {
      conflictedPaths: [...new Set([...conflictedPaths, ...conflicts])],
      latest: movedLatest.snapshot,
      unfinished: movedUnfinished?.snapshot,
      rounds: await Promise.all(rounds.map(moveRound)),
    },
  };
}
