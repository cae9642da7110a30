// The result of `merge` for one task.

export type SkipReasonCode =
  // The task has no accepted commit on a branch.
  | "not-mergeable"
  // `--all` leaves out work that the user should read first.
  | "needs-review"
  // The branch builds on commits that the current branch lacks.
  | "missing-base"
  | "conflict"
  // `merge.ff` is "only", and the branch is behind.
  | "not-fast-forward"
  | "hook"
  | "criteria"
  // The checkout could not be updated, for example because of uncommitted changes.
  | "checkout"
  | "error";

export interface SkippedMerge {
  kind: "skipped";
  reasonCode: SkipReasonCode;
  /** A sentence for the user. */
  reason: string;
  /** The output of the command that failed. */
  output?: string;
  nextCommand: string;
}

export type MergeOutcome =
  { kind: "merged"; commit: string; isVerified: boolean } | { kind: "already-merged" } | SkippedMerge;

export function createSkip(
  reasonCode: SkipReasonCode,
  reason: string,
  nextCommand: string,
  output?: string,
): SkippedMerge {
  return { kind: "skipped", reasonCode, reason, nextCommand, output };
}
