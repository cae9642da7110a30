// Decides what a round's verdicts mean for a snapshot. Pure.

import { formatCount } from "../../text/format.ts";
import type { ReviewResult } from "../agent/protocol.ts";
import type { Verdict } from "../state/directory.ts";
import { isSameSnapshot, type RoundFailure } from "../state/rounds.ts";
import type { ReviewTarget } from "../state/verdicts.ts";
import { hasSameItems, listRejections } from "../state/verdicts.ts";

/** Returns undefined if the last of `verdicts` is a valid pass of `target`, and the failure otherwise. */
export function findReviewFailure(verdicts: Verdict[], target: ReviewTarget): RoundFailure | undefined {
  const verdict = verdicts.at(-1);
  if (!verdict) return { cause: "unreviewed", reason: "The work was not reviewed." };
  const reason = verdict.silent ? "No reviewer gave a verdict." : "The reviewer rejected the work.";
  if (!verdict.passed) return { cause: "rejected", reason, findings: verdict.notes };
  const createInvalidation = (explanation: string): RoundFailure => ({
    cause: "void",
    reason: `The pass is invalid: ${explanation}.`,
  });
  if (!isSameSnapshot(verdict.snapshot, target.snapshot)) return createInvalidation("files changed after the review");
  if (!hasSameItems(verdict, target)) return createInvalidation("other items were submitted after the review");
  return verdict.ownerNotes === target.ownerNotes
    ? undefined
    : createInvalidation("the user added a note after the review began");
}

export interface GateState extends ReviewTarget {
  /** The verdicts of the current round. */
  verdicts: Verdict[];
  report: string;
  /**
   * The number of reviews and repeated requests in this round. A request that fails the checks with new changes is not
   * counted.
   */
  requestCount: number;
  maxRequestCount: number;
}

export function createRejection(notes: string): ReviewResult {
  return { passed: false, notes, evidence: [] };
}

/**
 * Returns the gate's result if earlier verdicts determine it. Rejected files are reviewed again only with a new
 * report, because repeated independent reviews would in time pass by chance.
 */
export function findCachedVerdict(gateState: GateState): ReviewResult | undefined {
  const { verdicts, report, requestCount, maxRequestCount } = gateState;
  if (!findReviewFailure(verdicts, gateState))
    return { passed: true, notes: "Nothing has changed since the pass.", evidence: [] };
  if (requestCount >= maxRequestCount)
    return createRejection(
      `This round's limit of ${formatCount(maxRequestCount, "review")} has been reached. Write your report.`,
    );
  const rejections = listRejections(verdicts, gateState);
  const normalizeText = (text = ""): string => text.toLowerCase().replace(/[\s\p{P}]+/gu, "");
  const isNewReport =
    normalizeText(report) !== "" &&
    rejections.every((earlier) => normalizeText(earlier.claim) !== normalizeText(report));
  if (rejections.length === 0 || isNewReport) return undefined;
  return createRejection(
    `These same files have been rejected, so no reviewer was asked. Fix the findings, or say in report why they are wrong:\n${rejections.at(-1)?.notes}`,
  );
}
