// pi refreshes the provider's prompt cache for a limited time after each request, and every refresh is billed. This
// stops the refreshes when the cache would expire before the next wake regardless.
import { CACHE_WARMING_MAX_AGE_MS, CACHE_WARMING_MAX_IDLE_AGE_MS, getPromptCacheTtlMs } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SessionFeature } from "../session/feature.ts";
import type { ActiveSession } from "./delivery/active-session.ts";

export function stopUnusedCacheWarming(session: ActiveSession, features: SessionFeature[]): void {
  session.on("cache_warming_decision", (_, ctx) => {
    if (session.dispatcher.tracker.hasWakeInState("pending")) return undefined;
    const nextWakeTime = Math.min(...features.map(getEarliestWakeTime));
    const isUnused = Number.isFinite(nextWakeTime) && nextWakeTime > getCacheExpiryTime(ctx);
    return isUnused ? { action: "stop" } : undefined;
  });
}

/** Work without a schedule, such as a job, can wake the model at any time. */
function getEarliestWakeTime(feature: SessionFeature): number {
  if (!feature.willWake?.()) return Number.POSITIVE_INFINITY;
  return feature.getEarliestWakeTime?.() ?? Date.now();
}

/** Returns the latest time until which warming can keep the cache, or infinity while the model's turn is in progress. */
function getCacheExpiryTime({ model, sessionManager, isIdle }: ExtensionContext): number {
  const entries = sessionManager.getBranch();
  const replyIndex = entries.findLastIndex((entry) => entry.type === "message" && entry.message.role === "assistant");
  const replyEntry = entries[replyIndex];
  const reply = replyEntry?.type === "message" ? replyEntry.message : undefined;
  if (!model || reply?.role !== "assistant") return Number.POSITIVE_INFINITY;
  // A run with `--stay-for-wakes` is not idle while it waits, so pi applies its longer limit for active runs.
  const hasNewInput = entries.slice(replyIndex + 1).some(({ type }) => type === "message" || type === "custom_message");
  const isWaitingInRun = reply.stopReason === "stop" && !hasNewInput;
  if (!isIdle() && !isWaitingInRun) return Number.POSITIVE_INFINITY;
  const warmingMs = isIdle() ? CACHE_WARMING_MAX_IDLE_AGE_MS : CACHE_WARMING_MAX_AGE_MS;
  return reply.timestamp + warmingMs + (getPromptCacheTtlMs(model, undefined) ?? 0);
}
