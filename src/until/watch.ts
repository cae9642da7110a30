// The stored form of a watch: an immutable definition and its mutable progress.
import * as v from "valibot";

export const STATUSES = [
  "running",
  "paused",
  "succeeded",
  "timedOut",
  "completed",
  "expired",
  "cancelled",
  "failed",
] as const;
export type WatchStatus = (typeof STATUSES)[number];
export type WatchOutcome = Exclude<WatchStatus, "running" | "paused">;

/** The current activity of a running watch. */
export type WatchPhase = "checking" | "sleeping" | "duePending" | "awaitingSettlement";

export const DEFAULT_LABELS = { until: "condition", recurring: "recurring follow-up" };

const ContextRef = v.object({ label: v.string(), target: v.string() });
const WakeMode = v.picklist(["agent", "notify"]);

const Condition = v.object({ command: v.string(), cwd: v.string(), timeoutMs: v.number() });
export type Condition = v.InferOutput<typeof Condition>;

const recurrenceFields = {
  kind: v.literal("recurring"),
  label: v.string(),
  wake: v.literal("agent"),
  /** A tick is delivered only if this condition is true. A true condition does not end the recurrence. */
  condition: v.optional(Condition),
  instruction: v.string(),
  quickRef: v.optional(v.string()),
  contextRefs: v.array(ContextRef),
  /** The ID of the session entry at which the recurrence was created. */
  origin: v.optional(v.string()),
};

const Definition = v.variant("kind", [
  v.object({
    kind: v.literal("until"),
    label: v.string(),
    intervalMs: v.number(),
    wake: WakeMode,
    condition: Condition,
    paths: v.array(v.string()),
  }),
  v.object({ kind: v.literal("reminder"), label: v.string(), wake: WakeMode }),
  v.object({ ...recurrenceFields, intervalMs: v.number() }),
  v.object({ ...recurrenceFields, cron: v.string() }),
]);
export type WatchDefinition = v.InferOutput<typeof Definition>;

/** Times are epoch milliseconds. */
export const Watch = v.object({
  /** Version 2 is a superset of version 1: it adds reminders, `cron` and optional fields. */
  version: v.picklist([1, 2]),
  id: v.pipe(v.string(), v.regex(/^[0-9a-f]{8}$/)),
  definition: Definition,
  /** True if the user started the watch with a slash command. */
  byUser: v.optional(v.boolean()),
  status: v.picklist(STATUSES),
  /** The pi process that runs the watch. Only that process may continue the watch after a reload. */
  pid: v.number(),
  startedAt: v.number(),
  resumedAt: v.optional(v.number()),
  nextDueAt: v.number(),
  expiresAt: v.optional(v.number()),
  finishedAt: v.optional(v.number()),
  /** True if the watch expired while it was paused. */
  lapsed: v.optional(v.boolean()),
  attempts: v.number(),
  deliveries: v.number(),
  missedTicks: v.number(),
  reloads: v.number(),
  /** The wake ID of the tick that has not yet been delivered to the agent. */
  pendingTick: v.optional(v.string()),
  lastCheck: v.optional(v.object({ at: v.number(), exitCode: v.optional(v.number()), killed: v.boolean() })),
  /** The number of consecutive checks that could not be executed. */
  brokenChecks: v.number(),
  /** The error line of the first failing check that printed output. It is stored only if `byUser` is true. */
  firstError: v.optional(v.string()),
  /** The error message of a watch whose status is "failed". */
  error: v.optional(v.string()),
});
export type Watch = v.InferOutput<typeof Watch>;

/** A validated request for a new watch. */
export interface WatchPlan {
  definition: WatchDefinition;
  /** A reminder has no lifetime, because it ends when it is due. */
  lifetimeMs?: number;
  firstDue: { inMs: number } | { at: number };
  byUser?: boolean;
}

export function createWatch(id: string, { definition, lifetimeMs, firstDue, byUser }: WatchPlan): Watch {
  const now = Date.now();
  const nextDueAt = "at" in firstDue ? firstDue.at : now + firstDue.inMs;
  return {
    version: 2,
    id,
    definition,
    byUser,
    status: "running",
    pid: process.pid,
    startedAt: now,
    nextDueAt,
    expiresAt: definition.kind === "reminder" ? nextDueAt : lifetimeMs && now + lifetimeMs,
    attempts: 0,
    deliveries: 0,
    missedTicks: 0,
    reloads: 0,
    brokenChecks: 0,
  };
}

export function isFinished({ status }: Watch): boolean {
  return status !== "running" && status !== "paused";
}

export function getExpiryTime({ expiresAt }: Watch): number {
  return expiresAt ?? Number.POSITIVE_INFINITY;
}

export function getCondition({ definition }: Pick<Watch, "definition">): Condition | undefined {
  return "condition" in definition ? definition.condition : undefined;
}

export function getIntervalMs({ definition }: Watch): number | undefined {
  return "intervalMs" in definition ? definition.intervalMs : undefined;
}

/** Returns the earliest time at which a running watch can wake the agent, or infinity if it only notifies the user. */
export function getEarliestWakeTime(watch: Watch): number {
  if (watch.definition.wake !== "agent") return Number.POSITIVE_INFINITY;
  const watchesPaths = watch.definition.kind === "until" && watch.definition.paths.length > 0;
  return watchesPaths ? Date.now() : Math.min(watch.nextDueAt, getExpiryTime(watch));
}
