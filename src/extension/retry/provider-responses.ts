// Converts pi's response events into the `FailedRequest` values that the retry policy uses.
import { randomUUID } from "node:crypto";
import { type AssistantMessage, isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { FailedRequest } from "../../retry/classify-error.ts";

const PROBE_MAX_TOKENS = 16;
const PROBE_TIMEOUT_MS = 60_000;
/** Extracts the HTTP status from the error text, for a failure that has no `after_provider_response` event. */
const LEADING_STATUS = /^\D{0,60}\b([45]\d\d)\b/;

type ResponseDetails = Pick<FailedRequest, "status" | "headers" | "event">;

/** Calls `onSuccess` after each successful response. Returns a getter for the failure of the last response, if any. */
export function trackProviderResponses(
  { on }: Pick<ExtensionAPI, "on">,
  onSuccess: () => void,
): () => FailedRequest | undefined {
  let response: ResponseDetails | undefined;
  let failure: FailedRequest | undefined;
  on("turn_start", () => {
    response = undefined;
  });
  on("after_provider_response", ({ status, headers }) => {
    response = { status, headers };
  });
  on("model_select", () => {
    failure = undefined;
  });
  // This event fires for every token, so it is subscribed to only after a failure.
  let unsubscribeFromStream: (() => void) | undefined;
  const onStreamEvent = ({ data }: { data: unknown }): void => {
    if (Object(data).type === "error") response = { headers: {}, ...response, event: JSON.stringify(data) };
  };
  on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    failure = message.stopReason === "error" ? buildFailedRequest(message, response, failure !== undefined) : undefined;
    unsubscribeFromStream?.();
    unsubscribeFromStream = failure && on("provider_stream_event", onStreamEvent);
    if (!failure && message.stopReason !== "aborted") onSuccess();
  });
  return () => failure;
}

/** Sends a minimal request to the current model, outside the conversation. Returns undefined if it succeeds. */
export async function sendProbeRequest(
  pi: ExtensionAPI,
  { model, modelRegistry }: ExtensionContext,
  stopSignal: AbortSignal,
): Promise<FailedRequest | undefined> {
  if (!model) throw new Error("No model is selected.");
  let response: ResponseDetails | undefined;
  const onResponse = (received: ResponseDetails): void => {
    response = received;
  };
  const messages = [{ role: "user" as const, content: "Say ok.", timestamp: Date.now() }];
  const signal = AbortSignal.any([stopSignal, AbortSignal.timeout(PROBE_TIMEOUT_MS)]);
  // Some providers reject a request without a session ID. Reusing the conversation's ID would replace its provider state.
  const session = { sessionId: randomUUID(), cacheRetention: "none" } as const;
  const options = { ...session, maxTokens: PROBE_MAX_TOKENS, maxRetries: 0, signal, onResponse };
  const reply = await modelRegistry.streamSimple(model, { systemPrompt: "Be brief.", messages }, options).result();
  if (reply.usage.totalTokens > 0 && !stopSignal.aborted) {
    pi.appendUsage({ kind: "provider-check", provider: model.provider, model: model.id, usage: reply.usage });
  }
  return ["error", "aborted"].includes(reply.stopReason) ? buildFailedRequest(reply, response, true) : undefined;
}

export function buildFailedRequest(
  reply: AssistantMessage,
  response: ResponseDetails | undefined,
  repeated: boolean,
): FailedRequest {
  const text = reply.errorMessage ?? "The provider gave no reason.";
  return {
    text,
    status: Number(LEADING_STATUS.exec(text)?.[1]) || undefined,
    headers: {},
    ...response,
    billed: reply.usage.totalTokens > 0,
    transient: isRetryableAssistantError(reply),
    overflow: isContextOverflow(reply),
    repeated,
  };
}
