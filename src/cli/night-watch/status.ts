// The `status` and `list` subcommands, and the default command.

import { measureDiskUsage } from "../../night-watch/isolation/disk-usage.ts";
import { addMergeStatuses, readTaskViewWithMergeStatus } from "../../night-watch/report/merge-status.ts";
import { formatLiveStatus, formatStatus } from "../../night-watch/report/status.ts";
import { buildStatusJson } from "../../night-watch/report/status-json.ts";
import { formatStateWithWarnings, readTaskView, type TaskView } from "../../night-watch/report/task-view.ts";
import { countUsedRounds } from "../../night-watch/state/budget.ts";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import { findTask, listAllTasks, sortByCreationTime } from "../../night-watch/state/discovery.ts";
import { formatCost } from "../../night-watch/state/usage.ts";
import { formatDuration } from "../../text/duration.ts";
import { formatMegabytes } from "../../text/format.ts";
import { getErrorMessage, ignoreErrors, UsageError } from "../../util/errors.ts";
import { formatSuggestion } from "../../util/suggest.ts";
import { formatColumns } from "../format-columns.ts";
import { findCurrentTask, isProjectSlug, parseDirectoryAndSlug, print, printJson } from "./context.ts";
import { SUBCOMMANDS } from "./subcommands.ts";

const LIST_HEADER = ["TASK", "STATE", "MERGE", "ROUNDS", "COST", "SIZE", "STARTED", "PROJECT"];

export async function runStatus(
  first: string | undefined,
  second: string | undefined,
  { json }: { json?: boolean },
): Promise<void> {
  const { directory, slug } = parseDirectoryAndSlug(first, second);
  const view = await readTaskViewWithMergeStatus(findTask(directory, slug));
  if (json) printJson(buildStatusJson(view));
  else print(formatStatus(view));
}

export async function runDefaultCommand(word: string | undefined): Promise<void> {
  const slugs = word === undefined ? [] : listAllTasks().map(({ slug }) => slug);
  if (word !== undefined && !slugs.includes(word) && !isProjectSlug(word)) {
    throw new UsageError(
      `"${word}" is neither a subcommand nor a task. ${formatSuggestion(word, [...Object.keys(SUBCOMMANDS), ...slugs])}`,
    );
  }
  print(formatLiveStatus(await readTaskViewWithMergeStatus(findCurrentTask(word))));
}

export async function runList({ json }: { json?: boolean }): Promise<void> {
  const tasks = sortByCreationTime(listAllTasks());
  const views = new Map(tasks.map((task) => [task, ignoreErrors(() => readTaskView(task))]));
  await addMergeStatuses([...views.values()].filter((view) => view !== undefined));
  if (json) printJson(tasks.map((task) => buildListEntry(task, views.get(task))));
  else if (tasks.length > 0)
    print(formatColumns([LIST_HEADER, ...tasks.map((task) => buildListRow(task, views.get(task)))]));
  else print('There are no tasks. Start one with: night-watch start "<goal>"');
}

/** `view` is undefined for a damaged task, which is then read again for its error message. */
function buildListEntry(task: TaskDirectory, view: TaskView | undefined): object {
  try {
    return buildStatusJson(view ?? readTaskView(task));
  } catch (error) {
    return { slug: task.slug, state: "DAMAGED", reason: getErrorMessage(error) };
  }
}

function buildListRow(task: TaskDirectory, view: TaskView | undefined): string[] {
  try {
    const { manifest, state, end, warnings, usage, mergeStatus = "-" } = view ?? readTaskView(task);
    const size = formatMegabytes(end?.diskBytes ?? measureDiskUsage(task, manifest));
    const rounds = `${countUsedRounds(manifest)}/${manifest.config.maxRounds}`;
    const age = `${formatDuration(Date.now() - manifest.createdAt)} ago`;
    const stateText = formatStateWithWarnings(state, state === "DONE" ? warnings : []);
    return [task.slug, stateText, mergeStatus, rounds, formatCost(usage.costUsd), size, age, manifest.project];
  } catch (error) {
    return [task.slug, "DAMAGED", "", "", "", "", "", getErrorMessage(error)];
  }
}
