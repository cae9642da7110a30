// The journal of the `undo` commands that a task has had.

import * as v from "valibot";
import { Journal } from "../../util/journal.ts";
import type { TaskDirectory } from "./directory.ts";
import { getEndState, type Manifest } from "./manifest.ts";
import { isSameSnapshot, Snapshot } from "./rounds.ts";

const UndoRecord = v.object({
  version: v.literal(1),
  at: v.number(),
  /** The files as they were before the undo. */
  replaced: Snapshot,
  /** The paths in which `--force` overwrote the user's own edits. */
  edits: v.array(v.string()),
  /** The work to which the undo returned, and its round unless that work is the base. */
  result: v.optional(v.object({ snapshot: Snapshot, round: v.optional(v.number()) })),
});
type UndoRecord = v.InferOutput<typeof UndoRecord>;

export function openUndoLog(task: TaskDirectory): Journal<UndoRecord> {
  return new Journal(task.getFilePath("undoings.jsonl"), UndoRecord);
}

/**
 * Returns the last undo, unless the task has ended again or its work has been applied since. An undo that returned to
 * the last round's work has reverted nothing, so it is not returned either.
 */
export function findCurrentUndo(task: TaskDirectory, manifest: Manifest): UndoRecord | undefined {
  const end = getEndState(manifest);
  const since = end && Math.max(end.at, manifest.delivery?.appliedAt ?? 0);
  const record = since === undefined ? undefined : openUndoLog(task).read().at(-1);
  if (!record || since === undefined || record.at < since) return undefined;
  const { result } = record;
  const isLatestWork =
    result?.round === manifest.rounds.length && manifest.latest && isSameSnapshot(result.snapshot, manifest.latest);
  return isLatestWork ? undefined : record;
}
