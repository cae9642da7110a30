// The last failure of a task's criteria on a merge. git cannot detect such a conflict, so `merge` records it.

import * as v from "valibot";
import { ignoreErrors } from "../../util/errors.ts";
import { readRecord, writeRecord } from "../../util/records.ts";
import type { TaskDirectory } from "./directory.ts";

const FILE_NAME = "merge-failure.json";
const MergeFailure = v.object({ version: v.literal(1), tip: v.string() });

/** `tip` is the commit of the task's branch that was merged. */
export function recordMergeFailure(task: TaskDirectory, tip: string): void {
  writeRecord(task.getFilePath(FILE_NAME), { version: 1, tip });
}

export function hasMergeFailed(task: TaskDirectory, tip: string): boolean {
  return ignoreErrors(() => readRecord(task.getFilePath(FILE_NAME), MergeFailure))?.tip === tip;
}
