// Sections shared by the worker and reviewer prompts. A prompt carries only state; the goal and the user's skills
// determine how the agent works.

import { formatExitStatus } from "../../../process/exit-status.ts";
import { formatCodeBlock } from "../../../text/fence.ts";
import { formatSingleLine } from "../../../text/sanitize.ts";
import { truncateMiddle } from "../../../text/truncate.ts";
import { PathRewriter } from "../../isolation/rewrite-paths.ts";
import { readChecklist } from "../../state/checklist.ts";
import type { TaskDirectory, UserNote, Verdict } from "../../state/directory.ts";
import type { Manifest } from "../../state/manifest.ts";
import { getMetric } from "../../state/metric.ts";
import { getSubmittedItems, listAcceptedRounds, listAttemptRounds } from "../../state/plan.ts";
import { isCompleted, type ScriptResult } from "../../state/rounds.ts";
import { listProtectedFiles } from "../../verify/protected-files.ts";
import { formatScriptOutput } from "../../verify/violations.ts";
import { ASK_TOOL } from "../protocol.ts";

const MAX_LIST_ITEMS = 200;
const MAX_QUESTION_CHARS = 2000;
const MAX_ITEM_CHARS = 400;

type Part = string | false | undefined;

export function joinParagraphs(...parts: Part[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** Returns a Markdown section, or an empty string if all `parts` are empty. */
export function formatSection(title: string, ...parts: Part[]): string {
  const body = joinParagraphs(...parts);
  return body && `## ${title}\n\n${body}`;
}

export function formatList(items: string[], maxCount: number = MAX_LIST_ITEMS): string {
  const lines = items.slice(0, maxCount).map((item) => `- ${formatSingleLine(item, MAX_ITEM_CHARS)}`);
  if (items.length > maxCount) lines.push(`- and ${items.length - maxCount} more`);
  return lines.join("\n");
}

/** Formats the user's goal, notes and rubric verbatim, followed by the criteria and the checklist progress. */
export function formatGoal(
  task: TaskDirectory,
  manifest: Manifest,
  notes: UserNote[],
  root: string = manifest.workspaceRoot,
): string {
  const { rubric } = manifest;
  const checklist = readChecklist(task, manifest);
  return joinParagraphs(
    formatSection("Goal", task.readGoal()),
    formatSection(
      "The user's additions to the goal",
      ...notes.map((note) => formatPrecedingQuestion(note, notes, manifest) + note.text),
    ),
    formatSection("Review rubric", rubric),
    formatCriteria(task, manifest, root),
    formatSection(
      "The goal file's checkboxes",
      checklist &&
        `The goal above is ${checklist.file} as it was at the start. Workers have since checked ${checklist.checkedCount} of ${checklist.total} open items in that file; this is unverified.`,
      checklist &&
        checklist.checkedCount > 0 &&
        checklist.uncheckedItems.length > 0 &&
        `Unchecked:\n${formatList(checklist.uncheckedItems, 20)}`,
    ),
  );
}

/** Says where the project is for an agent that runs in the copy at `root`. */
export function describeProjectCopy({ checkout, config }: Manifest, root: string): string | undefined {
  if (config.inPlace) return undefined;
  return `The project is in ${root}, a copy of the user's checkout. Use it wherever ${checkout.root} is named.`;
}

export function describeSandbox({ launch, config }: Manifest): string | undefined {
  if (launch.sandbox?.kind !== "enabled") return undefined;
  const writablePaths = ["your workspace", "the temp directory", "tool caches", ...config.writablePaths].join(", ");
  return `A sandbox makes the user's other files and the system read-only. Writable: ${writablePaths}. If the goal needs another path, do not work around it: use ${ASK_TOOL} to ask for --writable PATH.`;
}

/** `root` is the copy of the project in which the reader runs. */
export function formatCriteria(task: TaskDirectory, manifest: Manifest, root: string = manifest.workspaceRoot): string {
  const { config } = manifest;
  const metric = getMetric(config);
  const formatCommand = (command: string): string =>
    formatCodeBlock(new PathRewriter(manifest.checkout.root, root).rewriteText(command), "sh");
  return joinParagraphs(
    formatSection("Criteria: this command must exit 0", config.criteria && formatCommand(config.criteria)),
    formatSection(
      "The project's test command, which failed before the work and which the gate does not run",
      manifest.detectedCriteria?.failure && formatCommand(manifest.detectedCriteria.command),
    ),
    formatSection("Metric: the last number that this command prints", metric && formatCommand(metric.command)),
    formatSection("Pinned files: changing one fails the round", formatList(listProtectedFiles(task))),
  );
}

/** If `note` answers a worker's question, returns that question as a prefix for the note. */
function formatPrecedingQuestion(note: UserNote, notes: UserNote[], { rounds }: Manifest): string {
  const round = rounds.findLast(({ startedAt }) => startedAt <= note.at);
  if (
    !round ||
    !isCompleted(round) ||
    round.cause !== "blocked" ||
    notes.find(({ at }) => at >= round.endedAt) !== note
  )
    return "";
  return `A worker asked:\n${formatCodeBlock(truncateMiddle(round.reason, MAX_QUESTION_CHARS))}\nThe user answered:\n`;
}

export function formatCriteriaResult(when: string, result: ScriptResult | undefined): string {
  return formatSection(
    `The criteria ${when}`,
    result && `They ${formatExitStatus(result.ending)}.`,
    formatScriptOutput(result),
  );
}

/** Returns the criteria's result at the start, unless accepted plan items have superseded it. */
export function getBaseCriteriaResult(manifest: Manifest): ScriptResult | undefined {
  return listAcceptedRounds(manifest).length > 0 ? undefined : manifest.baseline?.criteria;
}

/** In a plan, omits the verdicts on work that has been accepted or dropped, unless they concern the submitted items. */
export function listRelevantVerdicts(task: TaskDirectory, manifest: Manifest): Verdict[] {
  const firstRound = manifest.rounds.filter(isCompleted).length - listAttemptRounds(manifest).length + 1;
  const submitted = manifest.rounds.at(-1)?.state === "RUNNING" ? getSubmittedItems(manifest) : [];
  return task.verdicts
    .read()
    .filter(({ round, items = [] }) => round >= firstRound || items.some((number) => submitted.includes(number)));
}

export function formatVerdict({ round, notes, evidence }: Verdict): string {
  return `Round ${round}:\n${formatCodeBlock([notes, ...evidence.map((item) => `Evidence: ${item}`)].join("\n"))}`;
}
