// Rules for a task with a plan. The state of each item is derived from the rounds. Pure.

import type { Manifest } from "./manifest.ts";
import { type CompletedRound, isCompleted, type Snapshot } from "./rounds.ts";

/** These causes say nothing about the item, so they do not count toward `maxItemRounds`. */
const EXTERNAL_CAUSES: CompletedRound["cause"][] = ["provider", "silent", "interrupted", "cap"];

export interface ItemProgress {
  number: number;
  title: string;
  state: "open" | "accepted" | "skipped";
  /** The round that accepted the item, or the last one that skipped it, in this run or an earlier one. */
  round: CompletedRound | undefined;
  /** The rounds of the current run that the item has failed. */
  failedRoundCount: number;
}

/** Returns an empty list for a task without a plan. */
export function listPlanItems({ plan, rounds, shift }: Manifest): ItemProgress[] {
  const items = (plan?.items ?? []).map(
    ({ title }, index): ItemProgress => ({
      number: index + 1,
      title,
      state: "open",
      round: undefined,
      failedRoundCount: 0,
    }),
  );
  for (const round of rounds.filter(isCompleted)) {
    const isCurrentRun = round.n >= shift.firstRound;
    for (const item of (round.items ?? []).flatMap((number) => items[number - 1] ?? [])) {
      if (isCurrentRun && isItemFailure(round)) item.failedRoundCount++;
      if (isAcceptedRound(round, plan)) Object.assign(item, { state: "accepted", round });
      if (round.skippedItems?.includes(item.number))
        Object.assign(item, { state: isCurrentRun ? "skipped" : "open", round });
    }
  }
  return items;
}

export function listItemNumbers(manifest: Manifest, ...states: ItemProgress["state"][]): number[] {
  return listPlanItems(manifest).flatMap(({ number, state }) => (states.includes(state) ? number : []));
}

export function listAcceptedRounds({ plan, rounds }: Manifest): CompletedRound[] {
  return plan ? rounds.filter(isCompleted).filter((round) => isAcceptedRound(round, plan)) : [];
}

/** Lists the rounds whose work is still in the workspace and not accepted. Without a plan, that is every round. */
export function listAttemptRounds({ plan, rounds }: Manifest): CompletedRound[] {
  const completedRounds = rounds.filter(isCompleted);
  if (!plan) return completedRounds;
  const lastSettledIndex = completedRounds.findLastIndex(
    ({ n, state, skippedItems }) => state === "PASS" || skippedItems || plan.undoneRounds.includes(n),
  );
  return completedRounds.slice(lastSettledIndex + 1);
}

/** Returns the items that the worker of the last round has most recently named at the gate. */
export function getSubmittedItems({ plan, rounds }: Manifest): number[] {
  return plan?.submission?.round === rounds.length ? plan.submission.items : [];
}

/** Returns the items against which a round counts if it fails without a submission. */
export function getDefaultItems(manifest: Manifest): number[] {
  const unfinishedItems = listAttemptRounds(manifest).findLast(({ items }) => items?.length)?.items;
  return unfinishedItems ?? listItemNumbers(manifest, "open").slice(0, 1);
}

/** Returns the plan's fields for the last round, which has `outcome` and is not stored as completed yet. */
export function getRoundPlanFields(
  manifest: Manifest,
  outcome: Pick<CompletedRound, "state" | "cause">,
): Pick<CompletedRound, "items" | "skippedItems" | "acceptedBase"> {
  if (!manifest.plan) return {};
  const submittedItems = getSubmittedItems(manifest);
  const isFailure = isItemFailure(outcome);
  const items = submittedItems.length === 0 && isFailure ? getDefaultItems(manifest) : submittedItems;
  const skippedItems = listPlanItems(manifest)
    .filter(({ number }) => isFailure && items.includes(number))
    .filter(({ failedRoundCount }) => failedRoundCount + 1 >= manifest.config.maxItemRounds)
    .map(({ number }) => number);
  return { items, skippedItems: skippedItems.length > 0 ? skippedItems : undefined, acceptedBase: manifest.latest };
}

/** Returns the snapshot against which a submission is verified and reviewed: in a plan, the last accepted commit. */
export function getReviewBase({ plan, latest, baseline, worktree }: Manifest): Snapshot | undefined {
  if (!plan) return baseline?.snapshot;
  // After a rebase with conflicts, `latest` has conflict markers.
  return worktree?.rebaseConflicts && worktree.published ? { tree: worktree.published.tree } : latest;
}

export function isItemFailure({ state, cause }: Pick<CompletedRound, "state" | "cause">): boolean {
  return (state === "FAIL" || state === "CRASHED") && !EXTERNAL_CAUSES.includes(cause);
}

/** Returns why the gate cannot take `numbers` as the items of a submission, or undefined if it can. */
export function findItemsError(manifest: Manifest, numbers: number[]): string | undefined {
  const items = listPlanItems(manifest);
  const openNumbers = listItemNumbers(manifest, "open");
  const advice = openNumbers.length > 0 ? `Open: ${formatItemNumbers(openNumbers)}.` : "No item is open, so omit it.";
  if (numbers.length === 0 && openNumbers.length > 0)
    return `items must have the numbers of the plan items that this submission completes. ${advice}`;
  const invalid = numbers.find((number) => items[number - 1]?.state !== "open");
  if (invalid === undefined) return undefined;
  return `items must have only open items, but item ${invalid} is ${items[invalid - 1]?.state ?? "not in the plan"}. ${advice}`;
}

/** Formats ascending numbers with their ranges: "item 3", "items 1-4, 7". */
export function formatItemNumbers(numbers: number[]): string {
  const ranges: { from: number; to: number }[] = [];
  for (const number of numbers) {
    const range = ranges.at(-1);
    if (range?.to === number - 1) range.to = number;
    else ranges.push({ from: number, to: number });
  }
  const texts = ranges.map(({ from, to }) => (from === to ? `${from}` : `${from}-${to}`));
  return `${numbers.length === 1 ? "item" : "items"} ${texts.join(", ")}`;
}

function isAcceptedRound({ n, state }: CompletedRound, plan: Manifest["plan"]): boolean {
  return state === "PASS" && !plan?.undoneRounds.includes(n);
}
