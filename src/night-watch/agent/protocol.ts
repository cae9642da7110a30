// The protocol between the task supervisor and the extension in its worker and reviewer processes.

import * as v from "valibot";
import { Journal } from "../../util/journal.ts";

/**
 * The pi flags that assign a role; each takes the task directory as its value. Unlike environment variables, flags are
 * not inherited by a nested pi process.
 */
export const ROLE_FLAGS = { worker: "night-watch-worker", reviewer: "night-watch-reviewer" } as const;
export const PROBE_FLAG = "night-watch-probe";

export const GATE_TOOL = "review_gate";
export const ASK_TOOL = "ask_owner";
export const VERDICT_TOOL = "submit_verdict";

export const TASK_TOOLS: readonly string[] = [GATE_TOOL, ASK_TOOL, VERDICT_TOOL];

/** Marks a line in a worker's report that names an action that requires the user's approval. */
export const APPROVAL_PREFIX = "NEEDS APPROVAL:";

export function parseApprovalRequests(report: string): string[] {
  const lines = report.split("\n").filter((line) => line.includes(APPROVAL_PREFIX));
  return lines
    .map((line) =>
      line
        .slice(line.indexOf(APPROVAL_PREFIX) + APPROVAL_PREFIX.length)
        .replace(/^[\s*]+/, "")
        .trim(),
    )
    .filter((action) => !/^(none|nothing|n\/a|)\W*$/i.test(action));
}

/** The `customType` values of the wakes that the supervisor sends to the worker. */
export const NOTE_MESSAGE = "night-watch-note";
export const DEADLINE_WARNING_MESSAGE = "night-watch-wrap-up";

export const ReviewResult = v.object({
  passed: v.boolean(),
  notes: v.string(),
  evidence: v.array(v.string()),
  suggestions: v.optional(v.array(v.string())),
});
export type ReviewResult = v.InferOutput<typeof ReviewResult>;

const Amount = v.fallback(v.pipe(v.number(), v.finite(), v.minValue(0)), 0);
export const PiUsage = v.object({
  totalTokens: Amount,
  cacheRead: Amount,
  cost: v.fallback(v.object({ total: Amount }), { total: 0 }),
});
export type PiUsage = v.InferOutput<typeof PiUsage>;

const NestedReply = v.object({ version: v.literal(1), at: v.number(), usage: PiUsage });

/**
 * Opens the journal to which nested pi processes append their usage. The supervisor does not receive the events of a pi
 * process that a worker or reviewer starts.
 */
export function openNestedUsageJournal(path: string): Journal<v.InferOutput<typeof NestedReply>> {
  return new Journal(path, NestedReply);
}

export const Question = v.object({ question: v.string() });

/**
 * A gate request, which the worker sends as a tool update in its event stream. `request` is an ID; the supervisor
 * writes its answer to the file that `getAnswerFileName(request)` names.
 */
export const GateRequest = v.object({
  request: v.pipe(v.string(), v.hexadecimal()),
  summary: v.optional(v.string(), ""),
  report: v.optional(v.string(), ""),
  intended: v.optional(v.array(v.string()), []),
  items: v.optional(v.array(v.number()), []),
});
export type GateRequest = v.InferOutput<typeof GateRequest>;
export const GateAnswer = v.object({ version: v.literal(1), ...ReviewResult.entries, endTurn: v.boolean() });
export type GateAnswer = v.InferOutput<typeof GateAnswer>;

export function getAnswerFileName(requestId: string): string {
  return `answer-${requestId}.json`;
}

/** The type of the session entry that records a tool call blocked by another extension's hook. */
export const BLOCKED_TOOL_ENTRY = "night-watch-hook-refusal";
export const BlockedToolCall = v.object({ kind: v.literal("hookRefusal"), tool: v.string(), words: v.string() });
export type BlockedToolCall = v.InferOutput<typeof BlockedToolCall>;

export function formatBlockedToolCall({ tool, words }: BlockedToolCall): string {
  const requiredTools = TASK_TOOLS.includes(tool) ? TASK_TOOLS.join(", ") : "the tools that the task needs";
  return `An extension's hook blocks ${tool}: ${JSON.stringify(words)}. A task runs unattended, so configure the extension to allow ${requiredTools}.`;
}

/** The type of the session entry that reports an agent that was stopped for repeating its calls. */
export const LOOP_ENTRY = "night-watch-loop";

/** The file in a round's directory with the text that the agent receives again after a compaction. */
export function getAssignmentFileName(role: keyof typeof ROLE_FLAGS): string {
  return `${role}.assignment.md`;
}

/** The configuration that pi reports during the preflight check. */
export const ProbeResult = v.object({
  type: v.literal(PROBE_FLAG),
  piVersion: v.string(),
  model: v.string(),
  thinking: v.string(),
  /** The IDs of all models that pi lists for the provider of `model`. */
  listed: v.array(v.string()),
  loggedIn: v.boolean(),
  priced: v.boolean(),
  subscription: v.boolean(),
  shell: v.object({ path: v.string(), prefix: v.optional(v.string()) }),
  refusals: v.array(BlockedToolCall),
  /** The extension that overrides the bash tool. Set only if the user has not allowed jobs alongside it. */
  bashReplacedBy: v.optional(v.string()),
});
export type ProbeResult = v.InferOutput<typeof ProbeResult>;

/** Holds the command line of the host pi as JSON, so that `night-watch` run from its bash tool uses the same pi. */
export const HOST_PI_VARIABLE = "NIGHTJAR_PI";
/** Holds the host pi's working directory if that session does not trust the project. */
export const UNTRUSTED_VARIABLE = "NIGHTJAR_UNTRUSTED";
/** Set in the environment of every process that a task runs. */
export const TASK_VARIABLE = "NIGHTJAR_TASK";
/** Holds the path of the nested usage journal. See `openNestedUsageJournal`. */
export const USAGE_JOURNAL_VARIABLE = "NIGHTJAR_SPEND";
