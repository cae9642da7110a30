import { undoTask } from "../../night-watch/commands/undo.ts";
import { collapseToDirectories } from "../../night-watch/git/paths.ts";
import { formatField } from "../../night-watch/report/status.ts";
import { formatPathList } from "../../text/format.ts";
import { findCurrentTask, print } from "./context.ts";

export async function runUndo(slug: string | undefined, flags: { round?: string; force?: boolean }): Promise<void> {
  const task = findCurrentTask(slug);
  const { revertedPaths, restoredPaths, previousCommit, overwritten } = await undoTask(
    task,
    flags.round,
    flags.force ?? false,
  );
  const state = flags.round === undefined ? "at the start" : `after round ${flags.round}`;
  const hasChanged = revertedPaths.length + restoredPaths.length > 0 || previousCommit !== undefined;
  print(
    `The work of ${task.slug} is as it was ${state}.${hasChanged ? "" : " No file of yours had to change."}`,
    ...formatField("Reverted", formatPathList(collapseToDirectories(revertedPaths))),
    ...formatField("Restored", formatPathList(collapseToDirectories(restoredPaths))),
    ...formatField("Branch", previousCommit && `moved back from ${previousCommit}`),
    ...formatField(
      "Replaced",
      overwritten && `${formatPathList(overwritten.paths)}. To see your version: ${overwritten.command}`,
    ),
  );
}
