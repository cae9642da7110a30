// Executes the actions of the `until` tool and builds their results.
import { formatCodeBlock } from "../../text/fence.ts";
import {
  buildReceipt,
  formatProgress,
  formatWatchDetails,
  getWatchTitle,
  type Receipt,
  type WatchView,
} from "../../until/format.ts";
import {
  formatOutcome,
  formatStartResult,
  getEndWakeId,
  getOutcomeAdvice,
  listStartAdvice,
} from "../../until/messages.ts";
import { parseRequest, type UntilArguments } from "../../until/request.ts";
import { recordAction } from "../../until/telemetry.ts";
import { isFinished, type Watch, type WatchPlan } from "../../until/watch.ts";
import { LIMITS } from "../../util/limits.ts";
import { attachWakeIds } from "../../wake/batch.ts";
import type { ActiveSession } from "../delivery/index.ts";
import { approveCommand } from "../shell-access.ts";
import type { ToolCall } from "../tool-call.ts";
import type { SessionWatches } from "./user-actions.ts";

interface UntilResult {
  text: string;
  data: Receipt | { watches: Receipt[] };
}

export async function executeUntilCall(
  context: SessionWatches,
  input: UntilArguments,
  call: ToolCall,
): Promise<UntilResult> {
  const { session, watches } = context;
  const request = parseRequest(input, { cwd: call.ctx.cwd, origin: call.ctx.sessionManager.getLeafId() ?? undefined });
  recordAction(request.action, "tool");
  switch (request.action) {
    case "start":
    case "repeat": {
      watches.assertCanRunWatches();
      const { watch, warning } = await watches.startWatch(await approvePlan(session, request.plan, call), call.signal);
      consumeWake(session, watch, call, [watch.id, watch.status]);
      const warningText =
        warning && `The shell reported this, so the condition may be wrong:\n${formatCodeBlock(warning)}`;
      const advice = listStartAdvice(watch).map((text) => session.getAdviceTracker(call).takeAdvice(text));
      const endsWithRun = session.headless && request.action === "repeat";
      const lifetimeNote = endsWithRun ? " It does not keep this run open, and stops when the run ends." : "";
      const text = [formatStartResult(watch) + lifetimeNote, ...advice, warningText].filter(Boolean).join("\n");
      return { text, data: buildReceipt(watch) };
    }
    case "list":
      return listWatches(context, call);
    case "status": {
      const view = await watches.findWatch(request.id);
      const state = consumeWake(session, view.watch, call)
        ? formatOutcomeWithAdvice(session, view.watch, call)
        : formatListEntry(view);
      return { text: `${state}\n${formatCodeBlock(formatWatchDetails(view.watch))}`, data: buildReceipt(view.watch) };
    }
    case "complete":
    case "cancel": {
      const watch = await watches.endWatch(request.id, request.action === "cancel" ? "cancelled" : "completed");
      consumeWake(session, watch, call);
      return { text: formatOutcome(watch), data: buildReceipt(watch) };
    }
  }
}

/**
 * Builds the `details` that pi stores with the tool result, including the IDs of the wakes that the result replaces.
 */
export function buildResultDetails(data: UntilResult["data"]): UntilResult["data"] {
  const finished = ("watches" in data ? data.watches : [data]).filter(({ finishedAt }) => finishedAt);
  const wakeIds = finished.map(({ id }) => getEndWakeId(id));
  return attachWakeIds(data, wakeIds);
}

async function approvePlan({ pi }: ActiveSession, plan: WatchPlan, call: ToolCall): Promise<WatchPlan> {
  const { definition } = plan;
  if (definition.kind === "reminder" || !definition.condition) return plan;
  const { command } = await approveCommand(pi, definition.condition.command, call);
  return { ...plan, definition: { ...definition, condition: { ...definition.condition, command } } };
}

async function listWatches({ session, watches }: SessionWatches, call: ToolCall): Promise<UntilResult> {
  const all = await watches.listAll();
  const shown = all.slice(0, all.filter(({ watch }) => !isFinished(watch)).length + LIMITS.listedFinishedWatches);
  const lines = shown.map((view) =>
    consumeWake(session, view.watch, call, [view.watch.id, view.watch.status])
      ? formatOutcomeWithAdvice(session, view.watch, call)
      : formatListEntry(view),
  );
  if (all.length > shown.length) lines.push(`${all.length - shown.length} that finished earlier are not shown.`);
  if (shown.some(({ watch }) => watch.status === "paused"))
    lines.push("Only the user can resume paused watches, with /until-resume.");
  return { text: lines.join("\n") || "No watches.", data: { watches: shown.map(({ watch }) => buildReceipt(watch)) } };
}

function formatOutcomeWithAdvice(session: ActiveSession, watch: Watch, call: ToolCall): string {
  const advice = session.getAdviceTracker(call).takeAdvice(getOutcomeAdvice(watch) ?? "");
  return [formatOutcome(watch), advice].filter(Boolean).join("\n");
}

function formatListEntry(view: WatchView): string {
  const { id, definition } = view.watch;
  return `${id} ${definition.kind} ${JSON.stringify(getWatchTitle(view.watch))}: ${formatProgress(view)}`;
}

/**
 * Consumes the pending wake of a finished watch, because the tool result replaces it. Returns true if a wake was
 * pending.
 */
function consumeWake(session: ActiveSession, watch: Watch, call: ToolCall, requiredWords?: string[]): boolean {
  const isPending = isFinished(watch) && session.holdsSessionLock && session.isWakePending(getEndWakeId(watch.id));
  if (isPending) session.deliverInline(getEndWakeId(watch.id), call, requiredWords);
  return isPending;
}
