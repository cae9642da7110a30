// Describes a failed provider request, and classifies it. Error text is unreliable, so few rules depend on it.

export interface FailedRequest {
  text: string;
  /** The HTTP status. Absent if no response was received. */
  status?: number;
  headers: Record<string, string>;
  /** The stream's error event as JSON, which can contain more detail than `text`. */
  event?: string;
  /** Whether the provider reported token usage for the request. */
  billed: boolean;
  /** Whether pi classifies the error as retryable. */
  transient: boolean;
  /** Whether pi classifies the error as a context overflow. */
  overflow: boolean;
  /** Whether the previous request also failed, including pi's own retries. */
  repeated: boolean;
  /** The result of the probe request that was sent to the same model just before, if any. */
  probeResult?: "passed" | "failed";
}

const AUTHENTICATION_ERROR = /api.?key|invalid_grant|(sign|log)(g?ing)? ?in\b|token.{0,40}expired|not authorized/i;
const BILLING_ERROR = /credit balance|insufficient.(quota|balance|credit|funds)/i;
const UNKNOWN_MODEL_ERROR = /model.{0,80}(not.found|does not exist)/i;
const TEMPORARY_ERROR = /(rate|usage).?limit|later|temporar/i;

/** Whether the error concerns authentication, billing or an unknown model. A false negative only causes retries. */
export function requiresUserAction({ text, status = 0, transient }: FailedRequest): boolean {
  if (status >= 500 || TEMPORARY_ERROR.test(text)) return false;
  return (
    status === 401 ||
    status === 402 ||
    BILLING_ERROR.test(text) ||
    UNKNOWN_MODEL_ERROR.test(text) ||
    (!transient && AUTHENTICATION_ERROR.test(text))
  );
}

/** Whether the provider rejected this conversation: a context overflow, or a billed non-transient error. */
export function isRequestRejected({ status, billed, transient, overflow }: FailedRequest): boolean {
  return (overflow && status !== 429) || (billed && !transient);
}

/** Whether two error messages are equal apart from ids, counts and times. */
export function isSameError(first: string, second: string): boolean {
  const removeNumericWords = (text: string): string => text.replace(/\w+/g, (word) => (/\d/.test(word) ? "" : word));
  return removeNumericWords(first) === removeNumericWords(second);
}
