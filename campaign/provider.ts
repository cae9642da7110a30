// Provider errors that the campaign injects. All are transient, so none may halt a task.
import type { Reply } from "../harness/model.ts";

export const FAILURES = {
  "an overload": { status: 503, error: "Overloaded" },
  "a rate limit with Retry-After": { status: 429, error: "Too many requests", headers: { "retry-after": "1" } },
  "a rate limit with a delay in its message": { status: 429, error: "Rate limit reached. Please try again in 750ms." },
  "a rate limit that mentions billing": {
    status: 429,
    error: "You are over this minute's quota. Please check your plan and billing details.",
  },
  "a transient 401": { status: 401, error: "The API key could not be verified." },
  "a truncated stream": { events: [{ choices: [{ index: 0, delta: { role: "assistant", content: "Let m" } }] }] },
} satisfies Record<string, Reply>;

export const FAILURE_NAMES = Object.keys(FAILURES) as (keyof typeof FAILURES)[];
