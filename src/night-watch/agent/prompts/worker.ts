// Each prompt starts with a fixed heading, because pi parses a leading `/` as a command and a leading `@` as a file.

import { formatDuration } from "../../../text/duration.ts";
import { formatCodeBlock } from "../../../text/fence.ts";
import { formatCount } from "../../../text/format.ts";
import { MINUTE_MS } from "../../../util/timers.ts";
import { describeChange } from "../../git/diff.ts";
import type { Workspace } from "../../isolation/workspace.ts";
import { countRemainingRounds, describeRemainingBudgets } from "../../state/budget.ts";
import type { TaskDirectory } from "../../state/directory.ts";
import { type Manifest, sumTaskUsage } from "../../state/manifest.ts";
import { describeMetricProgress, formatMetric, getMetricProgress } from "../../state/metric.ts";
import { getMirrorPath } from "../../state/mirror.ts";
import { getReviewBase, listAttemptRounds } from "../../state/plan.ts";
import type { PendingRound } from "../../state/rounds.ts";
import { GATE_TOOL } from "../protocol.ts";
import { formatCriteriaHistory, formatRoundHistory } from "./history.ts";
import { formatPlanForWorker } from "./plan.ts";
import {
  describeProjectCopy,
  describeSandbox,
  formatCriteria,
  formatCriteriaResult,
  formatGoal,
  formatList,
  formatSection,
  formatVerdict,
  getBaseCriteriaResult,
  joinParagraphs,
  listRelevantVerdicts,
} from "./sections.ts";

const MAX_LISTED_FILES = 20;

export const COMMAND_KILLED_PROMPT =
  "# Night watch\n\nYour last command was still running near the deadline, so it was killed, along with your jobs.";

export async function buildWorkerPrompt(
  workspace: Workspace,
  manifest: Manifest,
  round: PendingRound,
): Promise<string> {
  const { task } = workspace;
  const { slug, id, baseline, intended } = manifest;
  const completedRounds = listAttemptRounds(manifest);
  const lastRound = completedRounds.at(-1);
  // Results from before the criteria last changed do not apply to the current criteria.
  const roundsWithCurrentCriteria = completedRounds.filter(({ n }) => n >= (baseline?.criteriaSince ?? 0));
  const lastCheckedRound = roundsWithCurrentCriteria.findLast(({ criteria }) => criteria);
  const verdicts = listRelevantVerdicts(task, manifest);
  const rejections = verdicts.filter(({ passed }) => !passed);
  const lastRejections = rejections.filter(({ round }) => round === rejections.at(-1)?.round);
  const changes = (await workspace.listChanges(getReviewBase(manifest) ?? round.base, round.base)).map((change) =>
    describeChange(change),
  );
  // Each round of a metric task has a summary of its own.
  const summary =
    !getMetricProgress(manifest) &&
    completedRounds.findLast(({ submission }) => submission?.summary)?.submission?.summary;
  const lastPass = verdicts.slice(-1).filter(({ passed, notes, round }) => passed && notes && round === lastRound?.n);
  return joinParagraphs(
    formatHeading(manifest, round),
    `You are the worker, running unattended. The task is done when ${GATE_TOOL} passes ${manifest.plan ? "every item of the plan" : "your work"}.`,
    formatGoal(task, manifest, task.notes.read()),
    formatPlanForWorker(task, workspace.store, manifest),
    formatRemainingBudget(manifest, round),
    formatSection("Workspace", ...describeWorkspace(manifest)),
    formatRebase(manifest),
    formatConflicts(manifest, round),
    formatMetricSection(manifest, "at the best result so far"),
    formatSection("Changed so far", formatList(changes, MAX_LISTED_FILES)),
    formatSection("Declared to the gate as intended", formatList(intended, MAX_LISTED_FILES)),
    formatSection("Earlier rounds", formatRoundHistory(completedRounds, getMirrorPath(task, "rounds"))),
    formatSection("The summary so far, which a new one replaces", summary && formatCodeBlock(summary)),
    formatSection("The latest review findings", ...lastRejections.map(formatVerdict)),
    formatSection("Reviewer's notes on the last passing round", ...lastPass.map(formatVerdict)),
    formatSection(
      "Gate findings after the last round",
      lastRound?.cause !== "rejected" &&
        roundsWithCurrentCriteria.length > 0 &&
        !rejections.some(({ notes }) => notes === lastRound?.findings) &&
        lastRound?.findings,
    ),
    formatSection(
      "The criteria so far",
      formatCriteriaHistory(getBaseCriteriaResult(manifest), roundsWithCurrentCriteria),
    ),
    // The findings of a round that failed the criteria already have their output.
    lastCheckedRound
      ? lastRound?.cause !== "criteria" &&
          formatCriteriaResult(`after round ${lastCheckedRound.n}`, lastCheckedRound.criteria)
      : formatCriteriaResult("before the work", getBaseCriteriaResult(manifest)),
    lastRound?.workspaceDifferences &&
      "The same criteria passed in your workspace, so they depend on something that is not in your diff.",
    formatSection(
      "The last round could not be committed",
      lastRound?.commitRefusal !== undefined &&
        `The work is kept. Remove the cause, or commit it yourself under the same hooks.\n${formatCodeBlock(lastRound.commitRefusal)}`,
    ),
    formatSection(
      "The last steps of an interrupted worker",
      round.interruptedSteps.length > 0 &&
        `They may or may not have taken effect. Inspect, do not replay.\n${formatCodeBlock(round.interruptedSteps.join("\n"))}`,
    ),
    formatSection(
      "Marker",
      `If the goal has you post anything, put night-watch:${slug}:${id} in it, so that a later round can find it.`,
    ),
  );
}

/** Builds the prompt that continues a worker's session after its process was killed. */
export function buildInterruptedPrompt(
  task: TaskDirectory,
  manifest: Manifest,
  round: PendingRound,
  notes: string[],
): string {
  const interruption =
    "You were interrupted, and your commands, jobs and watches were killed. Your last step may or may not have taken effect: inspect it, then continue.";
  return joinParagraphs(
    formatHeading(manifest, round),
    interruption,
    formatSection("The user's additions to the goal", ...notes),
    ...formatCurrentState(task, manifest, round),
  );
}

/** Builds the prompt that continues a worker's session after it halted with a question for the user. */
export function buildAnsweredPrompt(
  task: TaskDirectory,
  manifest: Manifest,
  round: PendingRound,
  notes: string[],
): string {
  const answer =
    formatSection("The user's answer", ...notes) ||
    "The user resumed the task without a note. What you requested may now be available.";
  return joinParagraphs(
    formatHeading(manifest, round),
    answer,
    "Your running commands, jobs and watches were killed.",
    ...formatCurrentState(task, manifest, round),
    formatMetricSection(manifest, "as you left it"),
  );
}

function formatHeading(manifest: Manifest, { n }: PendingRound): string {
  const limit = manifest.plan ? "" : ` of at most ${n - 1 + countRemainingRounds(manifest)}`;
  return `# Night watch: ${manifest.slug}, round ${n}${limit}`;
}

/** Formats the criteria and the remaining budget, which a resume may have changed. */
function formatCurrentState(task: TaskDirectory, manifest: Manifest, round: PendingRound): string[] {
  const resumeEvent = task.incidents.read().findLast(({ kind }) => kind === "resumed");
  return [
    ...(resumeEvent ? [resumeEvent.text, formatConflicts(manifest, round), formatCriteria(task, manifest)] : []),
    formatSection("Sandbox", resumeEvent && describeSandbox(manifest)),
    formatRemainingBudget(manifest, round),
  ];
}

function formatRemainingBudget(manifest: Manifest, { workedMs }: PendingRound): string {
  const time = `${formatDuration(manifest.config.roundDeadlineMin * MINUTE_MS - workedMs)} in this round`;
  const rounds = `${formatCount(countRemainingRounds(manifest) - 1, "round")} after it${manifest.plan ? " (accepted rounds do not count)" : ""}`;
  return formatSection(
    "Remaining budget",
    `${[time, rounds, ...describeRemainingBudgets(manifest, sumTaskUsage(manifest), Date.now())].join(", ")}.`,
  );
}

export function describeWorkspace(manifest: Manifest): (string | false | undefined)[] {
  const { worktree, workspaceRoot, config, copyWarnings = [] } = manifest;
  return [
    describeProjectCopy(manifest, workspaceRoot),
    worktree && `It is on the branch ${worktree.branch}. Your work is committed for you.`,
    !worktree && "Changes that were uncommitted at the start are the user's. Keep them.",
    config.inPlace && "This is the user's own checkout, and its ignored files have no backup.",
    describeSandbox(manifest),
    copyWarnings.length > 0 && `The user was told:\n${formatList(copyWarnings)}`,
  ];
}

export function formatRebase({ shift, worktree }: Manifest): string {
  return formatSection(
    "Rebase",
    shift.doneRoundCount !== undefined &&
      `The work was accepted, and has been moved onto the newer commit ${worktree?.baseCommit}. Make it work there: keep both its changes and those of the newer commits, and add nothing else. The summary must still describe the whole task.`,
  );
}

/** A resume merges the user's changes into the work. */
function formatConflicts({ prepared, shift, worktree }: Manifest, { n }: PendingRound): string {
  const rebaseConflicts = shift.rebaseOnto ? (worktree?.rebaseConflicts ?? []) : [];
  const conflicts = n === shift.firstRound ? [...new Set([...rebaseConflicts, ...(prepared?.conflicts ?? [])])] : [];
  return formatSection(
    "Conflicts with the user's changes",
    conflicts.length > 0 && "These files have conflict markers, with the user's version first. Resolve them.",
    formatList(conflicts, MAX_LISTED_FILES),
  );
}

function formatMetricSection(manifest: Manifest, workspaceState: string): string {
  const progress = getMetricProgress(manifest);
  if (!progress) return "";
  const { direction, best, noise, hasUnreviewedNote } = progress;
  const margin = direction === "lower" ? -noise : noise;
  const threshold = hasUnreviewedNote
    ? `no worse than ${formatMetric(best - margin)}, since the user has added to the goal`
    : `${direction} than ${formatMetric(best + margin)}`;
  return formatSection(
    "The metric so far",
    `${describeMetricProgress(progress)}. The workspace is ${workspaceState}. A round is kept only if it passes ${GATE_TOOL} with a value ${threshold}. The task ends after ${manifest.config.stagnantRounds + 1} consecutive dropped rounds, or one without changes.`,
  );
}
