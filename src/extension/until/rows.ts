// Builds the rows that represent watches, tool calls, tool results and wakes in the user interface.

import {
  formatCounts,
  formatProgress,
  getWatchTitle,
  type Receipt,
  STATUS_LABELS,
  type WatchView,
} from "../../until/format.ts";
import type { UntilArguments } from "../../until/request.ts";
import type { WatchStatus } from "../../until/watch.ts";
import type { Row, StatusStyle } from "../ui/row.ts";
import type { CallSummary, Summary } from "../ui/transcript.ts";

const STATUS_STYLES: Record<WatchStatus, StatusStyle> = {
  running: "waiting",
  paused: "paused",
  succeeded: "success",
  completed: "success",
  timedOut: "warning",
  expired: "warning",
  failed: "failure",
  cancelled: "stopped",
};

export function buildWatchRow(view: WatchView, isLive = true): Row {
  const { watch, phase } = view;
  const style = phase !== undefined && phase !== "sleeping" ? "running" : STATUS_STYLES[watch.status];
  return { tone: style, id: watch.id, title: getWatchTitle(watch), note: formatProgress(view, isLive) };
}

export function summarizeCall({ action, id, condition, instruction, label }: Partial<UntilArguments>): CallSummary {
  const texts = [instruction, condition].filter(Boolean);
  return { subject: [action, id || texts[0] || label].join(" "), body: texts.join("\n") };
}

export function summarizeResult(details: Receipt | { watches: Receipt[] }): Summary {
  const receipts = "watches" in details ? details.watches : [details];
  return { rows: receipts.length > 0 ? receipts.map(buildReceiptRow) : [{ tone: "info", title: "No watches" }] };
}

export function summarizeWake({ receipt, title }: { receipt?: Receipt; title?: string }): Summary | undefined {
  if (!receipt?.id) return undefined;
  const row = { ...buildReceiptRow(receipt), title: title ?? receipt.label };
  if (receipt.status !== "running") return { rows: [row], preview: receipt.error };
  const note = `follow-up ${receipt.deliveries + 1} · ${receipt.missedTicks} missed`;
  return { rows: [{ ...row, note }], preview: receipt.quickRef };
}

function buildReceiptRow(receipt: Receipt): Row {
  const { id, label, status } = receipt;
  return { tone: STATUS_STYLES[status], id, title: label, note: `${STATUS_LABELS[status]} · ${formatCounts(receipt)}` };
}
