import { realpathSync } from "node:fs";
import { addMergeStatuses } from "../../night-watch/report/merge-status.ts";
import { formatPlanProgress } from "../../night-watch/report/plan-view.ts";
import { formatLiveStatus } from "../../night-watch/report/status.ts";
import { formatStateWithWarnings, readTaskView, type TaskView } from "../../night-watch/report/task-view.ts";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import { listProjectTasks, sortByCreationTime } from "../../night-watch/state/discovery.ts";
import type { TaskState } from "../../night-watch/state/manifest.ts";
import { formatCost } from "../../night-watch/state/usage.ts";
import { getErrorMessage } from "../../util/errors.ts";
import type { ActiveSession } from "../delivery/index.ts";
import type { PanelText } from "../ui/panel.ts";
import { showPanel } from "../ui/panel-screen.ts";
import type { Row, StatusStyle } from "../ui/row.ts";
import { runSubcommand } from "./run-subcommand.ts";

const STATE_STYLES: Record<TaskState, StatusStyle> = {
  WAITING: "waiting",
  RUNNING: "running",
  BACKOFF: "waiting",
  DONE: "success",
  HALT_STAGNANT: "warning",
  HALT_BUDGET: "warning",
  HALT_BLOCKED: "warning",
  HALT_ERROR: "failure",
  STOPPED: "stopped",
};
const VIEW_CACHE_MS = 200;
const MERGE_STATUS_CACHE_MS = 5000;

interface Item {
  id: string;
  task: TaskDirectory;
  cache?: { at: number; view: TaskView | string; mergeStatusAt?: number };
}

export function getStateLabel(state: TaskState, warnings: string[]): { tone: StatusStyle; text: string } {
  const tone = state === "DONE" && warnings.length > 0 ? "warning" : STATE_STYLES[state];
  return { tone, text: formatStateWithWarnings(state, warnings) };
}

/** Lists the tasks of the session's project, newest first. */
export function listSessionTasks({ ctx }: ActiveSession): TaskDirectory[] {
  return sortByCreationTime(listProjectTasks(realpathSync(ctx.cwd))).reverse();
}

export async function openTaskPanel(session: ActiveSession, open: string | undefined): Promise<void> {
  const items: Item[] = listSessionTasks(session).map((task) => ({ id: task.slug, task }));
  return showPanel(session.ctx, {
    title: "Night watch",
    emptyMessage: 'No tasks in this project. Start one with: /watch start --criteria "npm test" <goal>',
    listItems: () => refreshMergeStatuses(items).then(() => items),
    buildRow(item): Row {
      const view = getCachedView(item);
      if (typeof view === "string") return { tone: "failure", title: item.id, note: "damaged" };
      const { tone, text } = getStateLabel(view.state, view.end ? view.warnings : []);
      const mergeNote = view.mergeStatus ? ` · ${view.mergeStatus}` : "";
      const progress = view.plan ? formatPlanProgress(view.plan) : `round ${view.rounds.length}`;
      const note = `${text}${mergeNote} · ${progress} · ${formatCost(view.usage.costUsd)}`;
      return { tone, title: item.id, note };
    },
    getText(item): PanelText {
      const view = getCachedView(item);
      return { text: typeof view === "string" ? view : formatLiveStatus(view) };
    },
    actions: [
      {
        key: "x",
        label: "stop",
        appliesTo: ({ task }) => task.hasProgressFile(),
        formatConfirmation: ({ id }) => `Stop ${id}?`,
        run: async ({ id }) => (await runSubcommand(session, `stop ${id}`)).split("\n")[0],
      },
    ],
    initialItemId: open,
  });
}

/** Updates the merge status of the ended tasks that the panel has displayed. */
async function refreshMergeStatuses(items: Item[]): Promise<void> {
  const now = Date.now();
  const staleViews: TaskView[] = [];
  for (const { cache } of items) {
    if (typeof cache?.view !== "object" || now - (cache.mergeStatusAt ?? 0) < MERGE_STATUS_CACHE_MS) continue;
    cache.mergeStatusAt = now;
    staleViews.push(cache.view);
  }
  await addMergeStatuses(staleViews);
}

/** Returns the task's view, or an error message if it cannot be read. An ended task is read only once. */
function getCachedView(item: Item): TaskView | string {
  const { cache, task } = item;
  const hasEnded = typeof cache?.view === "object" && cache.view.end && !task.hasProgressFile();
  if (cache && (hasEnded || Date.now() - cache.at < VIEW_CACHE_MS)) return cache.view;
  try {
    item.cache = { at: Date.now(), view: readTaskView(task) };
  } catch (error) {
    item.cache = { at: Date.now(), view: getErrorMessage(error) };
  }
  return item.cache.view;
}
