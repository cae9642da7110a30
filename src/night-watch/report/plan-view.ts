// The state, commit, evidence and cost of each plan item, for the status, the panel and the reports.

import { formatCount } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import type { Evidence } from "../state/evidence.ts";
import type { Manifest } from "../state/manifest.ts";
import { formatItemNumbers, type ItemProgress, listAcceptedRounds, listPlanItems } from "../state/plan.ts";
import { type CompletedRound, isCompleted } from "../state/rounds.ts";
import { formatCost, sumUsage, type Usage } from "../state/usage.ts";
import { formatEvidence } from "../verify/format-evidence.ts";

const MAX_TITLE_CHARS = 100;
const MAX_REASON_CHARS = 300;

export interface PlanItemView extends Pick<ItemProgress, "number" | "title" | "state"> {
  /** The round that accepted or skipped the item. */
  round?: number;
  /** Absent if the item is not accepted, or was accepted without a change. */
  commit?: string;
  evidence?: Evidence;
  /** Why the item was skipped. */
  reason?: string;
  /** A round's usage is divided equally among its items. */
  usage: Usage;
}

export interface PlanView {
  file: string;
  acceptedCount: number;
  skippedCount: number;
  items: PlanItemView[];
}

export function buildPlanView(manifest: Manifest): PlanView | undefined {
  if (!manifest.plan) return undefined;
  const usageByItem = sumUsageByItem(manifest.rounds.filter(isCompleted));
  const items = listPlanItems(manifest).map(({ number, title, state, round }): PlanItemView => {
    const item = { number, title, state, usage: sumUsage(usageByItem.get(number) ?? []) };
    if (state === "open" || !round) return item;
    if (state === "skipped") return { ...item, round: round.n, reason: describeFailure(round) };
    return { ...item, round: round.n, commit: round.commit, evidence: round.evidence };
  });
  const countItems = (state: PlanItemView["state"]): number => items.filter((item) => item.state === state).length;
  return {
    file: manifest.plan.file,
    acceptedCount: countItems("accepted"),
    skippedCount: countItems("skipped"),
    items,
  };
}

/** For example: "3 of 5 items accepted, 1 skipped". */
export function formatPlanProgress({ acceptedCount, skippedCount, items }: PlanView): string {
  return `${acceptedCount} of ${formatCount(items.length, "item")} accepted${skippedCount > 0 ? `, ${skippedCount} skipped` : ""}`;
}

/** Formats an item as one line, and its evidence or the reason for skipping it as a second. */
export function formatPlanItem({
  number,
  title,
  state,
  round,
  commit,
  evidence,
  reason,
  usage,
}: PlanItemView): string[] {
  const facts = [
    round === undefined ? state : `${state} in round ${round}`,
    commit?.slice(0, 7),
    usage.tokens > 0 && formatCost(usage.costUsd),
  ];
  const detail = evidence ? formatEvidence(evidence) : reason;
  const line = `${number}. ${formatSingleLine(title, MAX_TITLE_CHARS)} (${facts.filter(Boolean).join(", ")})`;
  return detail ? [line, detail] : [line];
}

/** Lists the warnings of the accepted rounds. Each appears once, with the items to which it applies. */
export function listPlanWarnings(manifest: Manifest): string[] {
  const entries = listAcceptedRounds(manifest).flatMap(({ n, warnings = [], items = [] }) =>
    warnings.map((warning) => ({ n, warning, items })),
  );
  return [...Map.groupBy(entries, ({ warning }) => warning)].map(([warning, group]) => {
    const numbers = group.flatMap(({ items }) => items).sort((a, b) => a - b);
    // A round without items, such as a fix after a rebase, is verified apart from the rest of the plan.
    const scope = numbers.length > 0 ? formatItemNumbers(numbers) : `round ${group.map(({ n }) => n).join(", ")}`;
    return `In ${scope}: ${warning}`;
  });
}

/** The usage of a round without items, such as a handoff, goes to the items of the next round that has some. */
function sumUsageByItem(rounds: CompletedRound[]): Map<number, Usage[]> {
  const usageByItem = new Map<number, Usage[]>();
  const unassigned: Usage[] = [];
  for (const { items = [], usage } of rounds) {
    unassigned.push(usage.worker, usage.reviewer);
    if (items.length === 0) continue;
    const { tokens, costUsd } = sumUsage(unassigned.splice(0));
    const share = { tokens: Math.round(tokens / items.length), costUsd: costUsd / items.length };
    for (const number of items) usageByItem.set(number, [...(usageByItem.get(number) ?? []), share]);
  }
  return usageByItem;
}

function describeFailure({ cause, reason, findings, report }: CompletedRound): string {
  const detail = cause === "rejected" ? findings : report && `The worker's report: ${report}`;
  return formatSingleLine(`${reason} ${detail ?? ""}`, MAX_REASON_CHARS);
}
