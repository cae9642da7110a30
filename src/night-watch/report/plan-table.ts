// The table of a plan's items in the reports.

import { basename } from "node:path";
import { formatSingleLine } from "../../text/sanitize.ts";
import { formatCost } from "../state/usage.ts";
import { formatEvidence } from "../verify/format-evidence.ts";
import { type Block, buildProseBlock, type TableCell } from "./blocks.ts";
import { formatPlanProgress, type PlanView } from "./plan-view.ts";
import { renderCodeSpan } from "./safe-markdown.ts";

const MAX_TITLE_CHARS = 200;
const COMMIT_ID_CHARS = 7;

export function buildPlanBlocks(plan: PlanView | undefined, { includesCost }: { includesCost: boolean }): Block[] {
  if (!plan) return [];
  const header = ["Item", "State", "Commit", "Evidence", ...(includesCost ? ["Cost"] : [])];
  const rows = plan.items.map(({ number, title, state, commit, evidence, reason = "", usage }): TableCell[] => [
    `${number}. ${formatSingleLine(title, MAX_TITLE_CHARS)}`,
    { badge: state },
    renderCodeSpan(commit?.slice(0, COMMIT_ID_CHARS) ?? ""),
    evidence ? formatEvidence(evidence) : reason,
    ...(includesCost ? [formatCost(usage.costUsd)] : []),
  ]);
  return [
    ...buildProseBlock(`${renderCodeSpan(basename(plan.file))}: ${formatPlanProgress(plan)}.`),
    { kind: "table", layout: "records", header, rows },
  ];
}
