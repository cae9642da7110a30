// Runs the pi process of a worker or a reviewer. Its session file outlives the process, so it can be continued.

import { existsSync } from "node:fs";
import { formatExitStatus } from "../../process/exit-status.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { getDistPath } from "../../util/paths.ts";
import { MINUTE_MS, sleepUntil } from "../../util/timers.ts";
import { type ChildEvent, getChildEvent, type PiEvent } from "../agent/events.ts";
import { VERDICT_TOOL } from "../agent/protocol.ts";
import { formatStep, type Transcript } from "../agent/transcript.ts";
import { RUNNING } from "../state/manifest.ts";
import type { Deadline } from "./deadline.ts";
import type { RoundContext } from "./round-context.ts";
import type { PiOptions, PiResult } from "./runner.ts";

const CAUSE_CHARS = 600;
/**
 * Retry options for a pi that fails to start. An upgrade removes files temporarily, so the timeout is longer while this
 * package's bundle is missing.
 */
const START_RETRY = { intervalMs: 2000, timeoutMs: 15_000, missingBundleTimeoutMs: 10 * MINUTE_MS };

export interface AgentSessionOptions extends Omit<PiOptions, "onEvent"> {
  deadline: Deadline;
  onEvent?(event: PiEvent): void;
}

/** Aborts the round with an error if pi cannot start, or if a provider error requires action by the user. */
export async function runAgentSession(roundContext: RoundContext, options: AgentSessionOptions): Promise<PiResult> {
  const { role, deadline } = options;
  const signal = AbortSignal.any([options.signal, deadline.signal]);
  const onEvent = (event: PiEvent, transcript: Transcript): void => {
    handlePiEvent(roundContext, options, event, transcript);
    options.onEvent?.(event);
  };
  roundContext.context.progress.enterPhase(role, deadline.endsAt);
  for (let waitedMs = 0; ; waitedMs += START_RETRY.intervalMs) {
    const result = await roundContext.context.runner.runPi({ ...options, signal, onEvent });
    const { transcript, exitStatus, stderr } = result;
    if (transcript.providerFailure?.kind === "halted") roundContext.abortWithError(transcript.providerFailure.cause);
    if (transcript.started || (exitStatus.kind !== "exited" && exitStatus.kind !== "unstarted")) return result;
    const hasBundle = existsSync(getDistPath("pi/bundle.js"));
    const timeoutMs = hasBundle ? START_RETRY.timeoutMs : START_RETRY.missingBundleTimeoutMs;
    if (waitedMs >= timeoutMs) {
      roundContext.abortWithError(
        formatSingleLine(`pi ${formatExitStatus(exitStatus)} before any work. ${stderr}`, CAUSE_CHARS),
      );
      return result;
    }
    deadline.pause("restart");
    await sleepUntil(Date.now() + START_RETRY.intervalMs, signal);
  }
}

function handlePiEvent(
  roundContext: RoundContext,
  options: AgentSessionOptions,
  event: PiEvent,
  { currentStep, lastReplyText }: Transcript,
): void {
  const { role, deadline } = options;
  const { progress, store } = roundContext.context;
  roundContext.usageTracker.add(role, event);
  const childEvent = getChildEvent(event);
  if (childEvent) handleChildEvent(roundContext, options, childEvent);
  if (event.type === "turn_start") {
    deadline.resume("provider", "throttle", "restart");
    if (store.manifest.state.kind !== "backoff") progress.enterPhase(role, deadline.endsAt);
  }
  const isSuccessfulReply =
    event.type === "message_end" && event.message.role === "assistant" && event.message.stopReason !== "error";
  if (isSuccessfulReply && store.manifest.state.kind === "backoff") {
    store.recordIncident("recovered", "The provider has recovered.");
    store.save({ state: RUNNING });
    progress.enterPhase(role, deadline.endsAt);
  }
  const step = formatStep(event);
  if (step) progress.addStep(`${role}: ${step}`);
  const workedMs = store.manifest.config.roundDeadlineMin * MINUTE_MS - deadline.remainingMs;
  progress.update({
    current: currentStep,
    usage: roundContext.usage,
    ...(lastReplyText && { lastWords: lastReplyText }),
    ...(role === "worker" && { workedMs }),
  });
  if (startsBillableWork(event)) roundContext.enforceBudgets();
}

function handleChildEvent(
  roundContext: RoundContext,
  { role, deadline }: AgentSessionOptions,
  childEvent: ChildEvent,
): void {
  const { store, progress } = roundContext.context;
  if (childEvent.kind === "held") {
    if (roundContext.chargeThrottleDelay(childEvent.until - Date.now())) deadline.pause("throttle");
    progress.enterPhase("braked", childEvent.until);
  }
  if (childEvent.kind === "switched")
    store.recordIncident("switched", `The ${role} switched to ${childEvent.model}. ${childEvent.cause}`);
  if (childEvent.kind !== "waiting") return;
  const { cause, retryAt, resetAt } = childEvent;
  deadline.pause("provider");
  if (store.manifest.state.kind !== "backoff") store.recordIncident("outage", cause);
  progress.enterPhase("backoff", retryAt);
  store.save({ state: { kind: "backoff", cause, retryAt, resetAt } });
}

/**
 * Budgets are enforced only before new work, so a reply that is already billed can still deliver its verdict or report.
 */
function startsBillableWork(event: PiEvent): boolean {
  if (event.type === "tool_execution_start") return event.toolName !== VERDICT_TOOL;
  return event.type === "turn_start" || event.type === "compaction_start";
}
