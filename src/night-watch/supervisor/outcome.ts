// Computes the outcome of a round. A pure function of the check and review results; the worker's own report has no effect.
import type { BudgetLimit } from "../state/budget.ts";
import type { CompletedRound, RoundFailure } from "../state/rounds.ts";

export type WorkerExit =
  /** The worker ended its turn, with a reply or with an empty one. */
  | { kind: "finished" | "emptyReply" }
  /** The worker ended its turn after a warning about `lowBudget` or, if that is unset, about the round's deadline. */
  | { kind: "handedOff"; lowBudget?: BudgetLimit }
  | { kind: "asked"; question: string }
  /** The provider rejected the session with a non-retryable error. */
  | { kind: "providerError"; cause: string }
  | { kind: "timedOut" | "looped" }
  | { kind: "crashed"; exitDescription: string }
  | { kind: "interrupted"; reason: string };

/** `checks`, `review` and `commit` hold the failure of each stage, after the worker's last process has exited. */
export interface RoundResults {
  worker: WorkerExit;
  changed: boolean;
  hasCriteria: boolean;
  checks: RoundFailure | "not run" | undefined;
  review: RoundFailure | undefined;
  commit?: RoundFailure;
}

export type RoundOutcome = Pick<CompletedRound, "state" | "cause" | "reason" | "reasonCode" | "findings">;

export function computeRoundOutcome(results: RoundResults): RoundOutcome {
  const { worker, changed, hasCriteria, checks, review, commit } = results;
  const failure = checks === "not run" ? review : (checks ?? review ?? commit);
  const createOutcome = (state: RoundOutcome["state"], cause: RoundOutcome["cause"], reason: string): RoundOutcome => {
    return { state, cause, reason, findings: failure?.findings };
  };
  if (worker.kind === "asked") return createOutcome("BLOCKED", "blocked", worker.question);
  // Work that has passed its checks and its review passes regardless of how the worker exited.
  if (checks !== "not run" && !failure) {
    const reason = `The reviewer passed the work${hasCriteria ? ", and the criteria hold" : ""}.`;
    return createOutcome("PASS", "verified", reason);
  }
  switch (worker.kind) {
    case "handedOff": {
      const state = changed ? "CONTINUED" : "FAIL";
      if (!worker.lowBudget) return createOutcome(state, "deadline", "The worker handed off at the round's deadline.");
      const { limitText, reasonCode } = worker.lowBudget;
      const reason = `The limit of ${limitText} is nearly reached, so the worker handed off.`;
      return { ...createOutcome(state, "cap", reason), reasonCode };
    }
    case "providerError":
      return createOutcome("FAIL", "provider", `The provider rejected the worker's session: ${worker.cause}`);
    case "emptyReply":
      return createOutcome("FAIL", "silent", "The model's reply was empty.");
    case "timedOut":
      return createOutcome("CRASHED", "deadline", "The worker exceeded the round's deadline.");
    case "looped":
      return createOutcome("CRASHED", "loop", "The worker kept repeating the same tool calls with the same results.");
    case "crashed":
      return createOutcome("CRASHED", "died", `The worker ${worker.exitDescription} before it had finished.`);
    case "interrupted":
      return createOutcome("CRASHED", "interrupted", worker.reason);
    case "finished":
      if (failure) return { state: "FAIL", ...failure };
      return createOutcome("CRASHED", "interrupted", "The round's checks were not run.");
  }
}
