import { applyTask } from "../../night-watch/commands/apply.ts";
import { collapseToDirectories } from "../../night-watch/git/paths.ts";
import { formatField } from "../../night-watch/report/status.ts";
import { getEndState } from "../../night-watch/state/manifest.ts";
import { formatPathList } from "../../text/format.ts";
import { findCurrentTask, print } from "./context.ts";

export async function runApply(slug: string | undefined, flags: { round?: string; force?: boolean }): Promise<void> {
  const task = findCurrentTask(slug);
  const { changedPaths, overwrittenPaths } = await applyTask(task, flags.round, flags.force ?? false);
  if (changedPaths.length === 0) return print(`The checkout already has the work of ${task.slug}.`);
  const end = getEndState(task.readManifest());
  const isVerified = end?.outcome === "DONE" && flags.round === undefined;
  const backups = `${formatPathList(overwrittenPaths)}. night-watch undo ${task.slug} restores your version.`;
  print(
    `Applied ${task.slug} to the checkout.${isVerified ? "" : " This is not the result of a DONE task, so review it."}`,
    ...formatField("Changed", formatPathList(collapseToDirectories(changedPaths))),
    ...formatField("Replaced", overwrittenPaths.length > 0 && backups),
    ...formatField("Install", end?.installCommands?.join("\n")),
  );
}
