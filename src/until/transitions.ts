// State transitions of a watch. Each function returns a new record and performs no I/O.
//
//   shell watch:  sleeping ⇄ checking → succeeded | timedOut | failed
//   reminder:     sleeping → succeeded
//   recurrence:   sleeping → (checking) → duePending → awaitingSettlement → sleeping … → expired | failed
import { LIMITS } from "../util/limits.ts";
import type { CheckResult } from "./check.ts";
import { countCronTimes, getNextCronTime } from "./cron.ts";
import { getExpiryTime, type Watch, type WatchOutcome, type WatchPhase } from "./watch.ts";

/** Applies the expiry and the due ticks that require no check. Returns the same object if nothing has changed. */
export function applyElapsedTime(watch: Watch, phase?: WatchPhase): Watch {
  const { status, definition } = watch;
  const now = Date.now();
  if (status === "paused" && now >= getExpiryTime(watch))
    return {
      ...finishWatch(watch, definition.kind === "until" ? "timedOut" : "expired", watch.expiresAt),
      lapsed: true,
    };
  if (status !== "running" || definition.kind === "until") return watch;
  if (now >= getExpiryTime(watch)) return finishWatch(watch, definition.kind === "reminder" ? "succeeded" : "expired");
  if (definition.kind === "reminder" || now < watch.nextDueAt || phase === "checking") return watch;
  // While a tick is pending or its turn is running, further ticks are counted as missed instead of queued.
  if (phase !== "sleeping") return skipDueTicks(watch, 0);
  return definition.condition ? watch : addPendingTick(skipDueTicks(watch, 1));
}

export function applyCheckResult(previous: Watch, result: CheckResult, checkStartedAt: number): Watch {
  const { definition } = previous;
  const { exitCode, killed, executionError, errorLine } = result;
  const now = Date.now();
  const watch: Watch = {
    // A shell watch waits a full interval after each check, whereas a recurrence follows a fixed schedule.
    ...(definition.kind === "until"
      ? { ...previous, nextDueAt: now + definition.intervalMs }
      : skipDueTicks(previous, 1)),
    attempts: previous.attempts + 1,
    brokenChecks: executionError === undefined ? 0 : previous.brokenChecks + 1,
    lastCheck: { at: now, exitCode, killed },
    firstError: previous.firstError ?? (previous.byUser && exitCode !== 0 ? errorLine : undefined),
  };
  // Tolerate a few execution errors if the condition has run before, because a rebuild can delete a program temporarily.
  if (watch.brokenChecks === watch.attempts || watch.brokenChecks >= LIMITS.consecutiveCheckErrors)
    return { ...finishWatch(watch, "failed"), error: executionError };
  if (definition.kind === "recurring") return exitCode === 0 ? addPendingTick(watch) : watch;
  if (exitCode === 0) return finishWatch(watch, "succeeded");
  // The final check is one that started at or after the deadline, or that was killed at or after it.
  return (killed ? now : checkStartedAt) >= getExpiryTime(watch) ? finishWatch(watch, "timedOut") : watch;
}

export function markTickDelivered(watch: Watch): Watch {
  return { ...watch, pendingTick: undefined, deliveries: watch.deliveries + 1 };
}

export function pauseWatch(watch: Watch): Watch {
  const missedTicks = watch.missedTicks + (watch.pendingTick ? 1 : 0);
  return { ...watch, status: "paused", pendingTick: undefined, missedTicks };
}

export function resumeWatch(watch: Watch): Watch {
  const now = Date.now();
  const nextDueAt = watch.definition.kind === "until" ? now : watch.nextDueAt;
  return { ...watch, status: "running", pid: process.pid, resumedAt: now, nextDueAt };
}

export function finishWatch(watch: Watch, status: WatchOutcome, finishedAt = Date.now()): Watch {
  return { ...watch, status, finishedAt, pendingTick: undefined };
}

function addPendingTick(watch: Watch): Watch {
  // Every earlier tick was either delivered or missed, so the sum is unique. A timestamp could repeat.
  return { ...watch, pendingTick: `until-${watch.id}-${watch.deliveries + watch.missedTicks}` };
}

/** Advances `nextDueAt` to the first future tick. All due ticks except `servedCount` are counted as missed. */
function skipDueTicks(watch: Watch, servedCount: 0 | 1): Watch {
  const { laterTickCount, nextDueAt } = countOverdueTicks(watch, Math.max(Date.now(), watch.nextDueAt));
  return { ...watch, nextDueAt, missedTicks: watch.missedTicks + 1 + laterTickCount - servedCount };
}

function countOverdueTicks(watch: Watch, now: number): { laterTickCount: number; nextDueAt: number } {
  const { definition, nextDueAt } = watch;
  if ("cron" in definition) {
    const { cron } = definition;
    return {
      laterTickCount: countCronTimes(cron, nextDueAt, now),
      nextDueAt: getNextCronTime(cron, now) ?? getExpiryTime(watch),
    };
  }
  if (definition.kind === "reminder")
    throw new Error(`Cannot count ticks of watch ${watch.id}, because it is a reminder.`);
  const laterTickCount = Math.floor((now - nextDueAt) / definition.intervalMs);
  return { laterTickCount, nextDueAt: nextDueAt + (laterTickCount + 1) * definition.intervalMs };
}
