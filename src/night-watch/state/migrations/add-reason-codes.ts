// Earlier releases stored a reason only as a sentence. The patterns here match their wording, not the current wording.

import * as v from "valibot";
import { getQuestionReasonCode, type ReasonCode } from "../reason-codes.ts";

const NoReasonCode = v.optional(v.undefined());
const PartialManifest = v.looseObject({ state: v.unknown(), rounds: v.array(v.unknown()) });
const EndedWithoutCode = v.looseObject({
  kind: v.literal("ended"),
  outcome: v.string(),
  reason: v.string(),
  reasonCode: NoReasonCode,
});
const FaultedWithoutCode = v.looseObject({ kind: v.literal("faulted"), cause: v.string(), reasonCode: NoReasonCode });
const HandoffWithoutCode = v.looseObject({ cause: v.literal("cap"), reason: v.string(), reasonCode: NoReasonCode });

/** Adds `reasonCode` to the state and the rounds of a manifest where it is missing. */
export function addReasonCodes(manifest: unknown): unknown {
  if (!v.is(PartialManifest, manifest)) return manifest;
  return { ...manifest, state: migrateState(manifest.state), rounds: manifest.rounds.map(migrateRound) };
}

function migrateState(state: unknown): unknown {
  if (v.is(EndedWithoutCode, state)) return { ...state, reasonCode: deriveEndCode(state.outcome, state.reason) };
  if (v.is(FaultedWithoutCode, state)) return { ...state, reasonCode: deriveErrorCode(state.cause) };
  return state;
}

function migrateRound(round: unknown): unknown {
  return v.is(HandoffWithoutCode, round) ? { ...round, reasonCode: deriveBudgetCode(round.reason) } : round;
}

function deriveEndCode(outcome: string, reason: string): ReasonCode {
  switch (outcome) {
    case "DONE":
      return "goal-met";
    case "STOPPED":
      return "stop-requested";
    case "HALT_STAGNANT":
      return "no-progress";
    case "HALT_BUDGET":
      return deriveBudgetCode(reason);
    case "HALT_BLOCKED":
      return getQuestionReasonCode(reason);
    default:
      return deriveErrorCode(reason);
  }
}

function deriveBudgetCode(reason: string): ReasonCode {
  if (/cap of \$/.test(reason)) return "cost-limit";
  if (/cap of [\d,]+ tokens/.test(reason)) return "token-limit";
  if (/cap of \S+ hours?/.test(reason)) return "time-limit";
  return "round-limit";
}

function deriveErrorCode(reason: string): ReasonCode {
  return /--setup|worktreeSetup/.test(reason) ? "setup-failed" : "error";
}
