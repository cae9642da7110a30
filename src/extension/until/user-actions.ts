// Actions that the user performs on watches. Like a `!` command, a condition that the user enters needs no approval.
import { formatCount } from "../../text/format.ts";
import { formatSchedule, getWatchTitle } from "../../until/format.ts";
import { buildLifecycleMessage } from "../../until/lifecycle-messages.ts";
import { createEndedByUserWake, formatHeadline, formatNextDueTime } from "../../until/messages.ts";
import { isFinished, type WatchPlan } from "../../until/watch.ts";
import type { WatchManager } from "../../until/watch-manager.ts";
import type { ActiveSession } from "../delivery/index.ts";

export interface SessionWatches {
  session: ActiveSession;
  watches: WatchManager;
}

export async function startWatchForUser({ watches }: SessionWatches, plan: WatchPlan): Promise<string> {
  const { watch, warning } = await watches.startWatch(plan);
  if (watch.status === "cancelled") return formatHeadline(watch);
  if (watch.definition.kind === "recurring")
    return `Recurrence ${watch.id} runs ${formatSchedule(watch)} for seven days, first ${formatNextDueTime(watch)}.`;
  if (isFinished(watch)) return `Watch ${watch.id} is already true.\n${warning ?? ""}`.trim();
  const output = warning ?? watch.firstError;
  const result = output ? `\nThe first check printed: ${output}` : "";
  return `Watch ${watch.id} runs this shell command ${formatSchedule(watch)}, until it exits 0: ${getWatchTitle(watch)}${result}`;
}

export async function endWatchForUser(
  { session, watches }: SessionWatches,
  id: string,
  outcome: "completed" | "cancelled",
): Promise<string> {
  if (id === "") throw new Error("Usage: /until-cancel <id>, or /until-complete <id>. /until-list shows the IDs.");
  const wasOpen = !isFinished((await watches.findWatch(id)).watch);
  const watch = await watches.endWatch(id, outcome);
  if (wasOpen && watch.definition.wake === "agent") session.postWake(createEndedByUserWake(watch));
  return formatHeadline(watch);
}

export async function resumeWatchesForUser({ session, watches }: SessionWatches): Promise<string> {
  const resumed = await watches.resumePausedWatches();
  session.postContextMessage(buildLifecycleMessage("resumed", resumed));
  return resumed.length === 0 ? "No watch is paused." : `Resumed ${formatCount(resumed.length, "watch", "watches")}.`;
}
