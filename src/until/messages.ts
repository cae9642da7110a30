// The texts that the model receives about watches. Usage advice is attached to the relevant tool result or wake instead
// of the tool description, so it uses no tokens until it is needed.

import { formatDuration } from "../text/duration.ts";
import { formatCodeBlock } from "../text/fence.ts";
import { formatCount } from "../text/format.ts";
import { formatShortLocalTime } from "../text/local-time.ts";
import { truncateMiddle } from "../text/truncate.ts";
import type { Wake } from "../wake/mailbox.ts";
import { computeDedupeKey, formatSystemNotice } from "../wake/system-message.ts";
import { buildReceipt, formatSchedule, getWatchTitle, STATUS_LABELS } from "./format.ts";
import { getCondition, getExpiryTime, type Watch } from "./watch.ts";

export const WAKE_TYPES = { until: "pi-until", recurring: "pi-until-recurring", note: "pi-until-note" } as const;

const KIND_LABELS = { until: "Watch", reminder: "Reminder", recurring: "Recurrence" };
const MAX_CONDITION_CHARS = 1000;

const WAIT_ADVICE = "End your turn or do other work, and do not poll.";
const RECURRENCE_ADVICE = "To change a recurrence, cancel it and start another.";
const FAIL_CLOSED_ADVICE = [
  "Exit 0 must prove that the event occurred, so the condition must fail on missing or stale evidence.",
  "An empty script exits 0, a pipeline has only its last command's status, and `! pgrep x` is true before x starts.",
  "Prefer a marker unique to this run (grep -qx READY out.txt), and never start a watch in the tool batch that writes or resets what it reads.",
].join(" ");
const SUCCESS_ADVICE = [
  "The condition was true when it was checked, but there may be no work left. Skip a result that you have already handled.",
  "Watch again only if monitoring must continue, after recording the handled item's id or a cursor that the new condition rejects. A later timestamp does not make an item new.",
].join(" ");

export function getEndWakeId(watchId: string): string {
  return `until-${watchId}-end`;
}

export function createEndWake(watch: Watch): Wake {
  const wake = createWake(watch, getEndWakeId(watch.id), [
    formatSystemNotice(formatHeadline(watch)),
    ...formatOutcomeDetails(watch),
  ]);
  // A watch that expired while paused must not start a turn when the user reopens the session.
  if (watch.lapsed) return { ...wake, urgency: "quiet" };
  // Exclude the watch ID from the dedupe key, so that a repeatedly restarted watch is throttled as a duplicate.
  return {
    ...wake,
    advice: getOutcomeAdvice(watch),
    preview: formatHeadline(watch),
    gist: computeDedupeKey([watch.status, getWatchTitle(watch), getCondition(watch)?.command].join("\n")),
  };
}

/** Creates a wake that informs the agent, without starting a turn, that the user ended a watch. */
export function createEndedByUserWake(watch: Watch): Wake {
  const wake = createWake(watch, getEndWakeId(watch.id), [
    formatSystemNotice(`At the user's request: ${formatHeadline(watch)}`),
  ]);
  return { ...wake, customType: WAKE_TYPES.note, urgency: "quiet" };
}

/** Creates the wake that delivers a recurrence's instruction. Only the counters differ between ticks. */
export function createTickWake(watch: Watch, id: string): Wake {
  const { definition, missedTicks } = watch;
  if (definition.kind !== "recurring")
    throw new Error(`createTickWake requires a recurrence, but watch ${watch.id} has kind "${definition.kind}".`);
  const { instruction, quickRef, contextRefs, origin } = definition;
  const schedule = `${formatSchedule(watch)} until ${new Date(getExpiryTime(watch)).toISOString()}`;
  const references = contextRefs.map(({ label, target }) => `${label}: ${target}`).join("\n");
  const source = watch.byUser ? "from the user" : `that you recorded${origin ? ` at session entry ${origin}` : ""}`;
  const wake = createWake(watch, id, [
    formatSystemNotice(
      `${formatWatchName(watch)}: follow-up ${watch.deliveries + 1} is due (${schedule}; ${formatCount(missedTicks, "tick")} missed in total).`,
    ),
    quickRef && `Reference: ${JSON.stringify(quickRef)}`,
    `Follow this instruction ${source}:\n${formatCodeBlock(instruction, "markdown")}`,
    references && `References, to read only if the instruction requires it:\n${formatCodeBlock(references)}`,
    `Ending this turn does not end the recurrence. Call until with id "${watch.id}" and action "complete" only once its goal is achieved, or "cancel" to stop without success.`,
  ]);
  // A unique dedupe key exempts ticks from throttling, so that the recurrence stays on schedule.
  return { ...wake, gist: id };
}

/** Formats the tool result of the `start` and `repeat` actions. */
export function formatStartResult(watch: Watch): string {
  const { definition, expiresAt, startedAt } = watch;
  if (watch.status === "succeeded") {
    return `${formatWatchName(watch)} is already true, so no wake will follow. Make sure that the evidence is not stale.`;
  }
  if (watch.status !== "running") return formatOutcome(watch);
  const nextStep =
    definition.wake === "agent" ? "You will be woken." : "The user will be notified; you will not be woken.";
  if (definition.kind === "reminder")
    return `${formatWatchName(watch)} is due ${formatNextDueTime(watch)}. ${nextStep}`;
  const schedule = `${formatSchedule(watch)}${expiresAt ? ` for ${formatDuration(expiresAt - startedAt)}` : ""}`;
  if (definition.kind === "recurring") {
    const firstTickTime =
      watch.pendingTick || watch.nextDueAt <= Date.now() ? "after this turn" : formatNextDueTime(watch);
    const conditionClause = definition.condition ? ", when its condition exits 0" : "";
    return `${formatWatchName(watch)} will wake you ${schedule}${conditionClause}, first ${firstTickTime}.`;
  }
  const paths = definition.paths.length > 0 ? ", and when a path changes" : "";
  // Exit code 1 means false. Any other code may indicate a mistake in the command, whose output the model cannot see.
  const { exitCode = 1 } = watch.lastCheck ?? {};
  const exitCodeHint =
    exitCode === 1 ? "" : ` (exit code ${exitCode}: if that code does not mean false, test the command in bash)`;
  const state = watch.attempts === 0 ? "is still on its first check" : `is not true yet${exitCodeHint}`;
  return `${formatWatchName(watch)} ${state}. It is checked ${schedule}${paths}. ${nextStep}`;
}

/** Lists the fixed advice that applies to a watch that has just been started. */
export function listStartAdvice({ definition, status }: Watch): string[] {
  return [
    ...(status === "running" && definition.wake === "agent" ? [WAIT_ADVICE] : []),
    ...(definition.kind === "recurring" ? [RECURRENCE_ADVICE] : []),
    ...(definition.kind === "until" ? [FAIL_CLOSED_ADVICE] : []),
  ];
}

/** Returns the fixed advice that applies to the outcome of a finished watch, if there is any. */
export function getOutcomeAdvice({ definition, status }: Watch): string | undefined {
  return definition.kind === "until" && status === "succeeded" ? SUCCESS_ADVICE : undefined;
}

export function formatNextDueTime({ nextDueAt }: Watch): string {
  return `in ${formatDuration(nextDueAt - Date.now())} (${formatShortLocalTime(nextDueAt)} local time)`;
}

/** Formats the content of a finished watch's wake, for a tool result that replaces the wake. */
export function formatOutcome(watch: Watch): string {
  return [formatHeadline(watch), ...formatOutcomeDetails(watch)].filter(Boolean).join("\n");
}

export function formatHeadline(watch: Watch): string {
  const { definition, status, startedAt, finishedAt = Date.now() } = watch;
  const outcome = `${STATUS_LABELS[status]}${watch.lapsed ? " while it was paused," : ""} after ${formatDuration(finishedAt - startedAt)}`;
  if (definition.kind === "reminder")
    return `${formatWatchName(watch)} ${status === "succeeded" ? "is due" : outcome}.`;
  const count =
    definition.kind === "until" ? formatCount(watch.attempts, "check") : formatCount(watch.deliveries, "follow-up");
  return `${formatWatchName(watch)} ${outcome} and ${count}.`;
}

function formatOutcomeDetails({ definition, status, error, lastCheck, lapsed }: Watch): (string | undefined)[] {
  if (definition.kind === "reminder") return lapsed ? ["Its due time has passed, and it will not wake you."] : [];
  const command =
    definition.condition && formatCodeBlock(truncateMiddle(definition.condition.command, MAX_CONDITION_CHARS), "sh");
  const errorBlock = error && formatCodeBlock(error, "output");
  if (status === "completed" || status === "cancelled") return [];
  if (definition.kind === "recurring")
    return [errorBlock, "The recurrence has ended. Do not continue its instruction unless the user asks."];
  if (status === "succeeded") return [`This condition exited 0:\n${command}`];
  if (status === "failed")
    return [`This condition could not run:\n${command}`, errorBlock, "Fix it, and start a new watch."];
  if (lapsed)
    return [`This condition was not checked while the watch was paused, and no wake will follow:\n${command}`];
  const lastCheckResult =
    lastCheck?.exitCode === undefined ? "did not finish" : `exited with code ${lastCheck.exitCode}`;
  return [
    `This condition never exited 0, and its last check ${lastCheckResult}:\n${command}`,
    "Do not assume that the event occurred.",
  ];
}

export function formatWatchName(watch: Watch): string {
  return `${KIND_LABELS[watch.definition.kind]} ${watch.id} ${JSON.stringify(getWatchTitle(watch))}`;
}

function createWake(watch: Watch, id: string, parts: (string | undefined)[]): Wake {
  return {
    id,
    customType: watch.definition.kind === "recurring" ? WAKE_TYPES.recurring : WAKE_TYPES.until,
    content: parts.filter(Boolean).join("\n"),
    details: { followUpId: id, receipt: buildReceipt(watch), title: getWatchTitle(watch) },
    urgency: "afterRun",
  };
}
