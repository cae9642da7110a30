// A task's rounds, as the manifest stores them. Times are epoch milliseconds.
import * as v from "valibot";
import { ExitStatus } from "../../process/exit-status.ts";
import { Evidence } from "./evidence.ts";
import { addTruncationFlag } from "./migrations/script-result.ts";
import { ReasonCode } from "./reason-codes.ts";
import { Usage } from "./usage.ts";

export type Role = "worker" | "reviewer";

const Paths = v.array(v.string());

/** The workspace at one moment. */
export const Snapshot = v.object({
  tree: v.string(),
  /** A tree of the ignored files that the worker changed and listed in `intended`. */
  ignoredTree: v.optional(v.string()),
  /** New paths that are not ignored, but were left out for their size or as generated output. */
  oversized: v.optional(Paths),
});
export type Snapshot = v.InferOutput<typeof Snapshot>;

/** The result of a shell command such as the criteria. */
export const ScriptResult = v.pipe(
  v.object({
    /** The exit status. */
    ending: ExitStatus,
    /** An excerpt of the output. */
    output: v.string(),
    /** Whether `output` omits part of the log. */
    isTruncated: v.optional(v.boolean()),
    /** The path of the complete log. */
    log: v.optional(v.string()),
  }),
  v.transform(addTruncationFlag),
);
export type ScriptResult = v.InferOutput<typeof ScriptResult>;

const RoundUsage = v.object({
  worker: Usage,
  reviewer: Usage,
  /** Each model that answered, as "role: provider/id". */
  models: v.optional(Paths),
  /** The sources of token or cost usage that was not reported. */
  uncounted: v.optional(Paths),
});
export type RoundUsage = v.InferOutput<typeof RoundUsage>;

/** What the worker has said about its work in a round's gate requests. */
const Submission = v.object({
  /** The last `summary`: a subject line and a body. */
  summary: v.optional(v.string()),
  /** The first `report` that describes a change. */
  firstReport: v.optional(v.string()),
});

const commonRoundFields = {
  /** The round number, starting at 1. */
  n: v.number(),
  startedAt: v.number(),
  /** The workspace at the start of the round. */
  base: Snapshot,
  usage: RoundUsage,
  /** The last tool calls of a worker that was interrupted, for the next worker's prompt. */
  interruptedSteps: Paths,
  /** Absent if the round's work was never submitted. */
  submission: v.optional(Submission),
};
const unfinishedRoundFields = {
  ...commonRoundFields,
  /** The time that previous worker processes have used of this round's deadline. */
  workedMs: v.number(),
  /** The most recently started review. Its session continues if the next review has the same `subject` digest. */
  review: v.optional(v.object({ name: v.string(), subject: v.string() })),
};

const PendingRound = v.object({ ...unfinishedRoundFields, state: v.literal("PENDING") });
export type PendingRound = v.InferOutput<typeof PendingRound>;

/** Stored before the worker starts. `eventsFrom` is the byte offset of its first event in the round's event file. */
const RunningRound = v.object({ ...unfinishedRoundFields, state: v.literal("RUNNING"), eventsFrom: v.number() });
export type RunningRound = v.InferOutput<typeof RunningRound>;

const CAUSES = [
  "verified",
  // A pinned file changed.
  "pins",
  "criteria",
  // The gate found a violation.
  "objection",
  "metric",
  "unreviewed",
  "rejected",
  // The files or the goal changed after the review passed.
  "void",
  // Files changed during the review. Only rounds of earlier releases have this cause.
  "tampered",
  "commit",
  "blocked",
  // The model's reply was empty.
  "silent",
  "provider",
  "deadline",
  // The worker handed off because a budget was nearly exhausted.
  "cap",
  "died",
  // The worker was stopped for repeating its calls.
  "loop",
  // A stop request or an exceeded budget ended the round.
  "interrupted",
] as const;

/** Immutable once it is stored. */
const CompletedRound = v.object({
  ...commonRoundFields,
  state: v.picklist(["PASS", "FAIL", "CONTINUED", "BLOCKED", "CRASHED"]),
  cause: v.picklist(CAUSES),
  reason: v.string(),
  /** With the cause "cap", the limit that was nearly reached. */
  reasonCode: v.optional(ReasonCode),
  /** The notes of the last review if it rejected the work, or the violations that the gate found. */
  findings: v.optional(v.string()),
  endedAt: v.number(),
  /** The workspace at the end of the round. */
  end: Snapshot,
  changed: v.boolean(),
  /** The worker's final reply. */
  report: v.string(),
  /** The last `report` that the worker submitted to the gate. */
  claim: v.optional(v.string()),
  criteria: v.optional(ScriptResult),
  metric: v.optional(v.number()),
  metricNoise: v.optional(v.number()),
  /** The number of user notes that the round's last reviewer received. */
  notes: v.optional(v.number()),
  /** The task's base when the round ended. Absent if it has not moved since. */
  taskBase: v.optional(v.string()),
  evidence: v.optional(Evidence),
  /** Absent if the round's checks did not run. */
  warnings: v.optional(v.array(v.string())),
  /** The round only verified the work after a rebase. It had no worker and no reviewer. */
  isRebaseCheck: v.optional(v.boolean()),
  /** The work has a violation that the worker listed in `intended`. */
  hasDeclaredExceptions: v.optional(v.boolean()),
  /** The paths in `end.ignoredTree`, shortened to their directories if they are many. */
  declaredIgnoredPaths: v.optional(Paths),
  /** Set if the criteria failed in the verification copy but pass in the workspace: the ignored paths that differ. */
  workspaceDifferences: v.optional(Paths),
  /** The numbers of the plan items that the round completed or attempted. */
  items: v.optional(v.array(v.number())),
  /** The plan items that reached `maxItemRounds` with this round. If it is set, the round's work was dropped. */
  skippedItems: v.optional(v.array(v.number())),
  /** In a plan, the last accepted snapshot before this round. */
  acceptedBase: v.optional(Snapshot),
  commit: v.optional(v.string()),
  /** The output of git, if a hook rejected the round's commit. */
  commitRefusal: v.optional(v.string()),
});
export type CompletedRound = v.InferOutput<typeof CompletedRound>;

export const Round = v.variant("state", [PendingRound, RunningRound, CompletedRound]);
export type Round = v.InferOutput<typeof Round>;

/** Why a round does not pass. */
export type RoundFailure = Pick<CompletedRound, "cause" | "reason" | "findings">;

export function isCompleted(round: Round): round is CompletedRound {
  return round.state !== "PENDING" && round.state !== "RUNNING";
}

export function isSameSnapshot(a: Snapshot, b: Snapshot): boolean {
  return getSnapshotKey(a) === getSnapshotKey(b);
}

export function getSnapshotKey({ tree, ignoredTree = "", oversized = [] }: Snapshot): string {
  return [tree, ignoredTree, ...oversized].join(" ");
}
