// The `wait` and `follow` subcommands, and the --wait flag.

import { stopTask } from "../../night-watch/commands/stop.ts";
import { readTaskViewWithMergeStatus } from "../../night-watch/report/merge-status.ts";
import { createProgressLog } from "../../night-watch/report/progress.ts";
import {
  formatLiveStatus,
  formatNextCommands,
  formatOutcome,
  formatTaskHeadline,
} from "../../night-watch/report/status.ts";
import { readTaskView, type TaskView } from "../../night-watch/report/task-view.ts";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import type { EndState, Manifest } from "../../night-watch/state/manifest.ts";
import { waitForTaskEnd } from "../../night-watch/supervisor/ensure-supervisor.ts";
import { acknowledgeEndWake } from "../../night-watch/supervisor/notify-session.ts";
import { sanitizeText } from "../../text/sanitize.ts";
import { findCurrentTask, isSlashCommand, print } from "./context.ts";

const EXIT_CODES: Record<EndState, number> = {
  DONE: 0,
  HALT_STAGNANT: 3,
  HALT_BUDGET: 4,
  HALT_ERROR: 5,
  STOPPED: 6,
  HALT_BLOCKED: 7,
};
const SIGINT_EXIT_CODE = 130;
const [WRAP_OFF, WRAP_ON] = ["\x1b[?7l", "\x1b[?7h"];

export async function runWait(slug: string | undefined): Promise<void> {
  const task = findCurrentTask(slug);
  process.exitCode = await printOutcome(task, await waitForTask(task));
}

export async function runFollow(slug: string | undefined): Promise<void> {
  const task = findCurrentTask(slug);
  const getNewLines = createProgressLog();
  const draw = createRedrawer();
  const { isTTY } = process.stdout;
  const show = (view: TaskView): void => {
    if (isTTY) draw(view.progress ? formatLiveStatus(view) : "");
    if (!isTTY || !view.progress) print(...getNewLines(view));
  };
  await printOutcome(task, await waitForTask(task, show));
}

/** Implements --wait. SIGTERM, with which a scheduler cancels a job, stops the task, even while it is starting. */
export async function followTask(starting: Promise<TaskDirectory>): Promise<void> {
  const terminated = new AbortController();
  process.on("SIGTERM", () => terminated.abort());
  const task = await starting;
  const getNewLines = createProgressLog(task.readManifest().shift.firstRound);
  const ended = await waitForTask(task, (view) => print(...getNewLines(view)), terminated.signal);
  process.exitCode = await printOutcome(task, ended ?? (await stopTask(task)));
}

/** Prints the task's outcome and returns the corresponding exit code. */
export async function printOutcome(task: TaskDirectory, manifest: Manifest | undefined): Promise<number> {
  const view = manifest && (await readTaskViewWithMergeStatus(task, manifest));
  if (!view?.end) return 1;
  print(formatTaskHeadline(view), ...formatOutcome(view), ...formatNextCommands(view));
  if (!isSlashCommand) acknowledgeEndWake(view.manifest);
  return EXIT_CODES[view.end.outcome];
}

/** Resolves when the task ends or `signal` aborts. SIGINT exits this process and leaves the task running. */
function waitForTask(
  task: TaskDirectory,
  show?: (view: TaskView) => void,
  signal?: AbortSignal,
): Promise<Manifest | undefined> {
  process.on("SIGINT", () => {
    print("", `Detached. ${task.slug} is still running. To stop it: night-watch stop ${task.slug}`);
    process.exit(SIGINT_EXIT_CODE);
  });
  return waitForTaskEnd(task, (manifest) => show?.(readTaskView(task, manifest)), signal);
}

/** Returns a function that replaces its previous output. Wrapping is disabled, so each line occupies one row. */
function createRedrawer(): (text: string) => void {
  let rowCount = 0;
  return (text) => {
    const lines = text ? sanitizeText(text).split("\n", process.stdout.rows - 1) : [];
    const erasePrevious = rowCount > 0 ? `\x1b[${rowCount}F\x1b[J` : "";
    process.stdout.write(`${erasePrevious}${WRAP_OFF}${lines.map((line) => `${line}\n`).join("")}${WRAP_ON}`);
    rowCount = lines.length;
  };
}
