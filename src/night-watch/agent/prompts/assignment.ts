// The part of a prompt that an agent receives again, verbatim, after pi has compacted its conversation.

import { formatCodeBlock } from "../../../text/fence.ts";
import { writeAtomic } from "../../../util/files.ts";
import { formatDiffCommand } from "../../git/diff.ts";
import type { Workspace } from "../../isolation/workspace.ts";
import type { TaskDirectory, UserNote } from "../../state/directory.ts";
import type { Manifest } from "../../state/manifest.ts";
import { getReviewBase } from "../../state/plan.ts";
import type { Role, Snapshot } from "../../state/rounds.ts";
import { GATE_TOOL, getAssignmentFileName, VERDICT_TOOL } from "../protocol.ts";
import { formatPlanForReviewer, formatPlanForWorker } from "./plan.ts";
import { describeProjectCopy, formatGoal, formatSection, joinParagraphs } from "./sections.ts";
import { describeWorkspace, formatRebase } from "./worker.ts";

const INTRODUCTION = "The conversation was compacted, so this repeats your assignment. Continue from where you are.";

export function writeWorkerAssignment({ task, store }: Workspace, manifest: Manifest): void {
  const text = joinParagraphs(
    `# Night watch: ${manifest.slug}, round ${manifest.rounds.length}`,
    `${INTRODUCTION} You are the worker, running unattended. Submit your work to ${GATE_TOOL}.`,
    formatGoal(task, manifest, task.notes.read()),
    formatPlanForWorker(task, store, manifest),
    formatSection("Workspace", ...describeWorkspace(manifest)),
    formatRebase(manifest),
  );
  writeAssignment(task, manifest, "worker", text);
}

/** `root` is the reviewer's copy of the project, and `snapshot` the work under review. */
export function buildReviewerAssignment(
  { task, store }: Workspace,
  manifest: Manifest,
  { root, notes, snapshot }: { root: string; notes: UserNote[]; snapshot: Snapshot },
): string {
  const range = { store, from: getReviewBase(manifest) ?? snapshot, to: snapshot };
  return joinParagraphs(
    `# Night watch review: ${manifest.slug}, round ${manifest.rounds.length}`,
    `${INTRODUCTION} You are the reviewer. End with ${VERDICT_TOOL}.`,
    formatGoal(task, manifest, notes, root),
    formatPlanForReviewer(task, manifest, { ...range, from: manifest.baseline?.snapshot ?? snapshot }),
    formatSection("Workspace", describeProjectCopy(manifest, root)),
    formatSection("This command prints the work under review", formatCodeBlock(formatDiffCommand(range), "sh")),
  );
}

export function writeAssignment(task: TaskDirectory, manifest: Manifest, role: Role, text: string): void {
  writeAtomic(task.getRoundFilePath(manifest.rounds.length, getAssignmentFileName(role)), text);
}
