// A verdict applies to one snapshot and one set of user notes.

import type { Verdict } from "./directory.ts";
import { isSameSnapshot, type Snapshot } from "./rounds.ts";

/** The snapshot and the version of the goal that a review applies to. */
export interface ReviewTarget {
  snapshot: Snapshot;
  /** The number of notes that the user has added to the goal. */
  ownerNotes: number;
  /** The numbers of the submitted plan items. */
  items?: number[];
}

export function isVerdictForTarget(verdict: Verdict, target: ReviewTarget): boolean {
  const isSameGoal = verdict.ownerNotes === target.ownerNotes && hasSameItems(verdict, target);
  return isSameGoal && isSameSnapshot(verdict.snapshot, target.snapshot);
}

export function hasSameItems(verdict: Verdict, { items = [] }: ReviewTarget): boolean {
  return (verdict.items ?? []).join() === items.join();
}

export function listRejections(verdicts: Verdict[], target: ReviewTarget): Verdict[] {
  return verdicts.filter((verdict) => !verdict.passed && !verdict.silent && isVerdictForTarget(verdict, target));
}
