// Builds the messages that inform the agent when a watch will no longer wake it, or will wake it again.
import { hash } from "node:crypto";
import type { ContextMessage, LifecycleEvent } from "../session/feature.ts";
import { STATUS_LABELS } from "./format.ts";
import { formatWatchName } from "./messages.ts";
import { readWatches } from "./store.ts";
import type { Watch } from "./watch.ts";
import type { WatchManager } from "./watch-manager.ts";

const MAX_LISTED_WATCHES = 30;

const HEADLINES = {
  opened: "These watches were paused when pi closed. They will not wake you unless the user runs /until-resume.",
  resumed: "The user resumed these watches, and they will wake you again.",
  left: "These watches were cancelled when the user forked or left the session, and will not wake you.",
  forked: "This session is a fork. These watches belong to the original session, and will not wake you here.",
  navigated: "The conversation moved to another branch. Watches are shared by all branches, and have these statuses.",
  compacted: "After compaction, these watches are still running or paused. A paused watch will not wake you.",
};

export async function buildMessageForEvent(
  watches: WatchManager,
  event: LifecycleEvent,
  reportError: (error: unknown) => void,
): Promise<ContextMessage | undefined> {
  // If the model has received no request on this branch, it expects no wake.
  if ("since" in event && event.since === 0) return undefined;
  const isAffected = ({ status, finishedAt = Number.POSITIVE_INFINITY }: Watch): boolean => {
    if ("since" in event) return finishedAt > event.since;
    return status === "paused" || (status === "running" && event.kind === "compacted");
  };
  if (event.kind === "forked") {
    const open = await readWatches(event.parentDirectory, "open", reportError);
    const finished = await readWatches(event.parentDirectory, "finished", reportError);
    return buildLifecycleMessage("forked", [...open, ...finished].filter(isAffected));
  }
  // Opening the session has already synchronized the watches.
  if (event.kind !== "opened") await watches.synchronize();
  const views = await (event.kind === "navigated" ? watches.listAll() : watches.listCurrent());
  return buildLifecycleMessage(event.kind, views.map(({ watch }) => watch).filter(isAffected));
}

export function buildLifecycleMessage(event: keyof typeof HEADLINES, watches: Watch[]): ContextMessage {
  const agentWatches = watches.filter(({ definition }) => definition.wake === "agent");
  const lines = agentWatches
    .slice(0, MAX_LISTED_WATCHES)
    .map((watch) => `${formatWatchName(watch)}: ${STATUS_LABELS[watch.status]}`);
  if (agentWatches.length > lines.length) lines.push(`And ${agentWatches.length - lines.length} more.`);
  // A stable ID ensures that the same set of paused watches is reported once, even if the session is reopened.
  const pauseKey = String(agentWatches.map(({ id, resumedAt }) => [id, resumedAt]));
  return { headline: HEADLINES[event], lines, id: event === "opened" ? hash("sha256", pauseKey) : undefined };
}
