// A snapshot of a task's stored state, from which the status text and JSON, the live views and the report are built.

import { formatCount } from "../../text/format.ts";
import type { MergeStatus } from "../git/merge-status.ts";
import type { TaskDirectory, TaskProgress, UserNote, Verdict } from "../state/directory.ts";
import type { Evidence } from "../state/evidence.ts";
import {
  type EndedState,
  getElapsedMs,
  getEndState,
  getTaskState,
  type Manifest,
  sumTaskUsage,
  type TaskState,
} from "../state/manifest.ts";
import { type CompletedRound, isCompleted, type Round } from "../state/rounds.ts";
import { findCurrentUndo } from "../state/undo-log.ts";
import { sumUsage, type Usage } from "../state/usage.ts";
import { hasIndependentRounds } from "./change-description.ts";
import { buildPlanView, type PlanView } from "./plan-view.ts";
import { collectWarnings, findResultRound } from "./warnings.ts";

export interface RoundView extends Partial<Omit<CompletedRound, "state">> {
  n: number;
  state: Round["state"];
  startedAt: number;
  usage: Round["usage"];
  total: Usage;
  verdicts: Verdict[];
}

export interface TaskView {
  task: TaskDirectory;
  manifest: Manifest;
  state: TaskState;
  end: EndedState | undefined;
  /** Whether `undo` has reverted the work since the task ended. */
  isUndone: boolean;
  warnings: string[];
  /** What the runs of the criteria showed about the task's result. In a plan, each item has its own evidence. */
  evidence: Evidence | undefined;
  /** The reviewers' findings that did not block the work. */
  suggestions: string[];
  plan: PlanView | undefined;
  usage: Usage;
  elapsedMs: number;
  rounds: RoundView[];
  notes: UserNote[];
  /** Undefined once the task has ended. */
  progress: TaskProgress | undefined;
  /** Whether the task is unfinished and has no supervisor. It makes no progress until `advance` starts one. */
  lacksSupervisor: boolean;
  /** Set by `addMergeStatuses`, for an ended task with commits on its branch. */
  mergeStatus?: MergeStatus;
  /** `target` is the branch to which `mergeStatus` refers. `hasFailed` means that the criteria failed in `merge`. */
  mergeDetails?: { target: string; conflicts: string[]; hasFailed: boolean };
}

const SUPERVISOR_STARTUP_MS = 3000;

export function readTaskView(task: TaskDirectory, manifest: Manifest = task.readManifest()): TaskView {
  const { shift } = manifest;
  const end = getEndState(manifest);
  const progress = end ? undefined : task.readProgress();
  const verdicts = task.verdicts.read();
  const verdictsByRound = Map.groupBy(verdicts, ({ round }) => round);
  // The manifest records a round's usage only when the round ends, so a running round's comes from `progress`.
  const usage = progress?.usage ?? sumTaskUsage(manifest);
  const completedUsage = sumTaskUsage({ rounds: manifest.rounds.filter(isCompleted) });
  const currentRoundUsage = sumUsage([usage, { tokens: -completedUsage.tokens, costUsd: -completedUsage.costUsd }]);
  const rounds = manifest.rounds.map((round) => ({
    ...round,
    total: isCompleted(round) ? sumUsage([round.usage.worker, round.usage.reviewer]) : currentRoundUsage,
    verdicts: verdictsByRound.get(round.n) ?? [],
  }));
  const notes = task.notes.read();
  const isUndone = findCurrentUndo(task, manifest) !== undefined;
  return {
    task,
    manifest,
    state: getTaskState(manifest),
    end,
    isUndone,
    warnings: collectWarnings({ manifest, verdicts, notes, isUndone }),
    evidence: manifest.plan ? undefined : findResultRound(manifest)?.evidence,
    plan: buildPlanView(manifest),
    suggestions: collectSuggestions(manifest, rounds),
    usage,
    elapsedMs: getElapsedMs(manifest, Date.now()),
    rounds,
    notes,
    progress,
    lacksSupervisor: !end && !task.getSupervisor() && Date.now() - shift.startedAt > SUPERVISOR_STARTUP_MS,
  };
}

/** A review covers all earlier work, and so replaces earlier suggestions, unless the rounds are independent. */
function collectSuggestions(manifest: Manifest, rounds: RoundView[]): string[] {
  const verdicts = hasIndependentRounds(manifest)
    ? rounds.filter(({ state }) => state === "PASS").map(({ verdicts }) => verdicts.at(-1))
    : [rounds.flatMap(({ verdicts }) => verdicts).findLast(({ silent }) => !silent)];
  return [...new Set(verdicts.flatMap((verdict) => verdict?.suggestions ?? []))];
}

export function formatVerdictStatus({ passed, tampered = [] }: Verdict): string {
  if (!passed) return "rejected";
  return tampered.length > 0 ? "invalidated" : "passed";
}

/** Formats the state with the number of warnings, such as "DONE, 2 warnings". */
export function formatStateWithWarnings(state: TaskState, warnings: string[]): string {
  return warnings.length > 0 ? `${state}, ${formatCount(warnings.length, "warning")}` : state;
}
