// The retry options that a task supervisor passes to a worker or reviewer, and the events that it gets back.
import * as v from "valibot";

/** How long a conversation is retried, and which other models it may use. */
export interface RetryOptions {
  /** Each is `provider/id:thinking`. */
  fallbackModels: string[];
  /** The maximum awake time without a successful response. */
  maxOutageMs: number;
  /** The task deadline, in epoch milliseconds. */
  endsAt?: number;
}

/** The custom type of the session entries that contain a `RetryEvent`. */
export const RETRY_ENTRY_TYPE = "nightjar-trouble";

/** Times are epoch milliseconds. After `blamed` and `halted` the run settles. */
export const RetryEvent = v.variant("kind", [
  v.object({ kind: v.literal("waiting"), cause: v.string(), retryAt: v.number(), resetAt: v.optional(v.number()) }),
  v.object({ kind: v.literal("switched"), cause: v.string(), model: v.string() }),
  v.object({ kind: v.literal("recovered") }),
  // The error is non-retryable for this conversation, but a new conversation may succeed.
  v.object({ kind: v.literal("blamed"), cause: v.string() }),
  // The error requires user action, or lasts beyond `maxOutageMs` or `endsAt`.
  v.object({ kind: v.literal("halted"), cause: v.string() }),
]);
export type RetryEvent = v.InferOutput<typeof RetryEvent>;
