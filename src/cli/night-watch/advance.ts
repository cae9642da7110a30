import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { formatTaskHeadline } from "../../night-watch/report/status.ts";
import { readTaskView, type TaskView } from "../../night-watch/report/task-view.ts";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import { findTask, listAllTasks, listProjectTasks } from "../../night-watch/state/discovery.ts";
import { ensureLink } from "../../night-watch/state/mirror.ts";
import { ensureTaskSupervisor } from "../../night-watch/supervisor/ensure-supervisor.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { getErrorMessage, UsageError } from "../../util/errors.ts";
import { createExclusive } from "../../util/files.ts";
import { isSlashCommand, parseDirectoryAndSlug, print } from "./context.ts";

const MAX_REASON_CHARS = 300;

type AdvanceResult = TaskView & { isRecovered: boolean };

export async function runAdvance(first?: string, second?: string, { all }: { all?: boolean } = {}): Promise<void> {
  if (all && first !== undefined)
    throw new UsageError(`--all cannot be combined with a directory or slug, but received "${first}".`);
  const { directory, slug } = parseDirectoryAndSlug(first, second);
  if (all) await Promise.all(listAllTasks().filter(needsAdvance).map(advanceAndPrint));
  else if (slug === undefined && listProjectTasks(directory).length === 0) print(`There is no task in ${directory}.`);
  else
    print(formatAdvanceResult(await advanceTask(findTask(directory, slug), !isSlashCommand && !process.stdin.isTTY)));
}

/** The `end-printed` marker makes `advance --all` print each outcome only once. A resume removes the marker. */
function needsAdvance(task: TaskDirectory): boolean {
  return task.hasProgressFile() || !existsSync(task.getFilePath("end-printed"));
}

/** Prints an error as the task's result line instead of throwing it, so that the other tasks still advance. */
async function advanceAndPrint(task: TaskDirectory): Promise<void> {
  try {
    const result = await advanceTask(task, true);
    if (!result.end || createExclusive(task.getFilePath("end-printed"), "")) print(formatAdvanceResult(result));
  } catch (error) {
    print(`${task.slug}: ${formatSingleLine(getErrorMessage(error), MAX_REASON_CHARS)}`);
  }
}

async function advanceTask(task: TaskDirectory, isScheduled: boolean): Promise<AdvanceResult> {
  // The random delay prevents all tasks from starting pi at the same time after a reboot.
  const needsJitter = isScheduled && task.hasProgressFile() && !task.getSupervisor();
  if (needsJitter) await delay(Math.random() * task.readManifest().config.pollJitterMs);
  const view = readTaskView(task);
  if (!view.end) ensureLink(view.manifest.project, task);
  return { ...view, isRecovered: ensureTaskSupervisor(task, view.manifest) };
}

function formatAdvanceResult(result: AdvanceResult): string {
  const { end, warnings, isRecovered } = result;
  const details = end
    ? [...warnings.map((warning) => `Warning: ${warning}`), formatSingleLine(end.reason, MAX_REASON_CHARS)]
    : [isRecovered && "recovered"];
  return [formatTaskHeadline(result), ...details].filter(Boolean).join(" · ");
}
