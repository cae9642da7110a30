import { constants } from "node:os";
import type { MergeOutcome } from "../../night-watch/commands/merge/outcome.ts";
import { mergeTasks } from "../../night-watch/commands/merge/queue.ts";
import { formatField, formatWarnings } from "../../night-watch/report/status.ts";
import type { TaskView } from "../../night-watch/report/task-view.ts";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import { formatCount } from "../../text/format.ts";
import { findCurrentTask, listTasksForAllFlag, print } from "./context.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const SIGNAL_EXIT_CODE_OFFSET = 128;
const SHORT_ID_LENGTH = 10;

export async function runMerge(slugs: string[], flags: { all?: boolean; squash?: boolean }): Promise<void> {
  const { all = false, squash = false } = flags;
  const tasks = all ? listTasksForAllFlag(slugs[0]) : findNamedTasks(slugs);
  const stop = new AbortController();
  for (const name of STOP_SIGNALS) {
    process.once(name, () => {
      process.exitCode = SIGNAL_EXIT_CODE_OFFSET + constants.signals[name];
      stop.abort();
    });
  }
  const outcomes: MergeOutcome[] = [];
  const onVerify = ({ task }: TaskView, branch: string): void => print(`Verifying ${task.slug} merged with ${branch}.`);
  const onOutcome = (view: TaskView, outcome: MergeOutcome, branch: string): void => {
    outcomes.push(outcome);
    print(...formatOutcome(view, outcome, branch));
  };
  try {
    await mergeTasks(tasks, { all, squash, signal: stop.signal, onVerify, onOutcome });
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    return print("Interrupted. Run the command again to merge the remaining branches.");
  }

  const countOutcomes = (kind: MergeOutcome["kind"]): number => outcomes.filter((other) => other.kind === kind).length;
  if (outcomes.length === 0) print("This project has no DONE branch to merge.");
  if (outcomes.length > 1) {
    print("", `Merged ${countOutcomes("merged")} of ${formatCount(outcomes.length, "task")}. Nothing was pushed.`);
  }
  if (countOutcomes("skipped") > 0) process.exitCode = 1;
}

function findNamedTasks(slugs: string[]): TaskDirectory[] {
  return slugs.length > 0 ? slugs.map((slug) => findCurrentTask(slug)) : [findCurrentTask()];
}

function formatOutcome({ task, end, warnings }: TaskView, outcome: MergeOutcome, branch: string): string[] {
  switch (outcome.kind) {
    case "already-merged":
      return [`${branch} already has the work of ${task.slug}.`];
    case "merged": {
      const verification = outcome.isVerified ? "The criteria pass." : "It has no criteria, so nothing was verified.";
      return [
        `Merged ${task.slug}: ${branch} is at ${outcome.commit.slice(0, SHORT_ID_LENGTH)}. ${verification}`,
        ...formatWarnings(warnings),
        ...formatField("Install", end?.installCommands?.join("\n")),
      ];
    }
    case "skipped":
      return [
        `Skipped ${task.slug}: ${outcome.reason}`,
        ...formatWarnings(warnings),
        ...formatField("Output", outcome.output),
        ...formatField("Next", outcome.nextCommand),
      ];
  }
}
