// Machine-readable reasons for the end of a task. A `reason` sentence is only displayed; code branches on `reasonCode`.

import * as v from "valibot";

export const ReasonCode = v.picklist([
  // Outcome DONE
  "goal-met",
  // Outcome STOPPED
  "stop-requested",
  // Outcome HALT_STAGNANT
  "no-progress",
  "items-skipped",
  // Outcome HALT_BUDGET
  "round-limit",
  "cost-limit",
  "token-limit",
  "time-limit",
  // Outcome HALT_BLOCKED
  "question",
  "pinned-file-question",
  // Outcome HALT_ERROR
  "setup-failed",
  "command-not-found",
  "copy-differs",
  "error",
]);
export type ReasonCode = v.InferOutput<typeof ReasonCode>;

export interface EndReason {
  reasonCode: ReasonCode;
  /** A sentence for the user. */
  reason: string;
}

/** The setup command failed, or the criteria need a program that a setup command must install. */
export class SetupError extends Error {}

/** The criteria name a command that does not exist. */
export class MissingCommandError extends Error {}

export function getErrorReasonCode(error: unknown): ReasonCode {
  if (error instanceof MissingCommandError) return "command-not-found";
  return error instanceof SetupError ? "setup-failed" : "error";
}

/** A worker asks in free text, so a mention of pinned files is the only sign that `--unpin` may be the answer. */
export function getQuestionReasonCode(question: string): ReasonCode {
  return /pinned/i.test(question) ? "pinned-file-question" : "question";
}
