import { stopTask } from "../../night-watch/commands/stop.ts";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import { listProjectTasks } from "../../night-watch/state/discovery.ts";
import { getEndState } from "../../night-watch/state/manifest.ts";
import { findCurrentTask, listTasksForAllFlag, print } from "./context.ts";
import { printOutcome } from "./wait.ts";

export async function runStop(slug: string | undefined, { all }: { all?: boolean }): Promise<void> {
  if (all) return stopAll(listTasksForAllFlag(slug));
  const task = findCurrentTask(slug);
  const end = getEndState(task.readManifest());
  if (end) print(`${task.slug} had already ended: ${end.outcome}.`);
  else await printOutcome(task, await stopTask(task));
  if (slug !== undefined) return;
  const otherTasks = listProjectTasks(process.cwd()).filter(
    (other) => other.path !== task.path && other.hasProgressFile(),
  );
  print(...otherTasks.map((other) => `${other.slug} is still running. To stop it too: night-watch stop ${other.slug}`));
}

/** Stops the newest task first, so that stopping a task cannot start another that was queued after it. */
async function stopAll(tasks: TaskDirectory[]): Promise<void> {
  const running = tasks.filter((task) => task.hasProgressFile()).reverse();
  if (running.length === 0) print("No task of this project is running.");
  await Promise.all(running.map(async (task) => printOutcome(task, await stopTask(task))));
}
