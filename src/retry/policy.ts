// The retry policy for provider errors: which model a conversation uses next and when, or why retrying stops.
import type { FailedRequest } from "./classify-error.ts";
import { type BackoffState, computeRetryState, type ModelRetryState, type RetryContext } from "./retry-state.ts";

/** The models that a conversation may use, primary model first. A model without `retryState` has not failed. */
export type ModelCandidates = readonly { model: string; retryState?: ModelRetryState }[];

export type RetryDecision =
  { kind: "try"; model: string; backoff?: BackoffState } | { kind: "blamed" | "halted"; cause: string };

export function applyFailure(
  candidates: ModelCandidates,
  model: string,
  failure: FailedRequest,
  context: RetryContext,
): ModelCandidates {
  return candidates.map((candidate) => {
    if (candidate.model !== model) return candidate;
    const previous = candidate.retryState?.kind === "waiting" ? candidate.retryState : undefined;
    const repeated = failure.repeated || previous !== undefined;
    return { model, retryState: computeRetryState({ ...failure, repeated }, previous?.streak, context) };
  });
}

/** Resets the retry states after a response. Other models keep their unexpired rate limits and terminal states. */
export function applySuccess(candidates: ModelCandidates, successfulModel: string, now: number): ModelCandidates {
  return candidates.map(({ model, retryState }) => {
    if (model === successfulModel) return { model };
    if (retryState?.kind !== "waiting") return { model, retryState };
    return (retryState.resetAt ?? 0) > now ? { model, retryState: { ...retryState, streak: undefined } } : { model };
  });
}

export function selectNextAttempt(candidates: ModelCandidates): RetryDecision {
  const first = candidates[0]?.retryState;
  // Fallback models are used if the primary model is rate-limited or down, but not if it rejects the conversation.
  const isRejected = first?.kind === "blamed" || (first?.kind === "waiting" && first.streak?.rejectedCount);
  const eligible = isRejected ? candidates.slice(0, 1) : candidates;
  const attempts = eligible.flatMap(({ model, retryState: backoff }) =>
    !backoff || backoff.kind === "waiting" ? { kind: "try" as const, model, backoff } : [],
  );
  const [earliest] = attempts.sort((a, b) => (a.backoff?.retryAt ?? 0) - (b.backoff?.retryAt ?? 0));
  if (earliest) return earliest;
  const nonRetryable = eligible.find(({ retryState }) => retryState?.kind === "blamed")?.retryState;
  if (nonRetryable) return { kind: "blamed", cause: nonRetryable.cause };
  const causes = eligible.map(({ model, retryState }) => (eligible.length > 1 ? `${model}: ` : "") + retryState?.cause);
  return { kind: "halted", cause: causes.join(" ") };
}
