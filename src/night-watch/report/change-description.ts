// Selects the text that describes a task's work in commits and reports. A worker's later reports usually describe only
// its last correction, so they never replace the first one. Pure.

import { sanitizeText } from "../../text/sanitize.ts";
import { APPROVAL_PREFIX } from "../agent/protocol.ts";
import type { Manifest } from "../state/manifest.ts";
import { getMetricProgress } from "../state/metric.ts";
import { getSubmittedItems, listAcceptedRounds } from "../state/plan.ts";
import { type CompletedRound, isCompleted } from "../state/rounds.ts";

export const MAX_SUBJECT_CHARS = 72;
const BOILERPLATE =
  /^(all |I(.ve| have|.m| am)? |the (work|task|goal) is )?(done|finished|ok|passed|met|completed?|summary|report|hand-?(?:over|off)|changes|what changed)( (the|this) (work|task))?\W*$/i;
const SUBJECT_DECORATION = /^[\s#>*-]*(hand-?(?:over|off)[^:]*:[\s*]*)?|\*\*/gi;
const APPROVAL_REQUEST = new RegExp(`(?:^[ \\t*-]*|[ *]*)${APPROVAL_PREFIX}.*`, "gm");

export interface ChangeDescription {
  subject: string;
  /** Markdown that a model wrote. It may be empty. */
  body: string;
}

export type DescribedRound = Pick<CompletedRound, "state" | "changed" | "submission" | "claim" | "report" | "commit">;

/** Splits a worker's text into a subject and a body. Returns undefined if `text` says nothing about the change. */
export function parseDescription(text: string): ChangeDescription | undefined {
  const lines = sanitizeText(text).replace(APPROVAL_REQUEST, "").split("\n");
  for (const [index, line] of lines.entries()) {
    const sentences = line.replace(SUBJECT_DECORATION, "").split(/(?<=[.!])\s+/);
    const start = sentences.findIndex((sentence) => /\p{L}/u.test(sentence) && !BOILERPLATE.test(sentence));
    if (start < 0) continue;
    const remaining = sentences.slice(start);
    const subjectLength = remaining.join(" ").length <= MAX_SUBJECT_CHARS ? remaining.length : 1;
    const subject = remaining.slice(0, subjectLength).join(" ");
    const body = [remaining.slice(subjectLength).join(" "), ...lines.slice(index + 1)].join("\n").trim();
    return { subject: subject.replace(/[.:\s]+$/, ""), body: BOILERPLATE.test(body) ? "" : body };
  }
  return undefined;
}

/** Returns the text for the combined change of `rounds`: the last summary, else the first report, else a final reply. */
export function selectDescription(rounds: DescribedRound[]): string {
  const summaries = rounds.map(({ submission }) => submission?.summary).reverse();
  // A report that precedes the first change cannot describe the work.
  const workRounds = rounds.slice(rounds.findIndex(({ changed }) => changed));
  const reports = workRounds.map(({ submission, claim }) => submission?.firstReport ?? claim);
  const replies = workRounds.map(({ report }) => report);
  return [...summaries, ...reports, ...replies].find((text) => text && parseDescription(text)) ?? "";
}

/** Whether each accepted round is a change of its own, and the work of the other rounds is dropped. */
export function hasIndependentRounds(manifest: Manifest): boolean {
  return manifest.plan !== undefined || getMetricProgress(manifest) !== undefined;
}

/** Returns the last summary that was submitted for exactly `items`, or else their titles with the round's report. */
function describeItems(manifest: Manifest, round: DescribedRound, items: number[]): string {
  if (items.length === 0) return selectDescription([round]);
  const itemRounds = manifest.rounds.filter(isCompleted).filter((other) => other.items?.join() === items.join());
  const summary = [...itemRounds, round].findLast(({ submission }) => submission?.summary)?.submission?.summary;
  const titles = items.map((number) => manifest.plan?.items[number - 1]?.title);
  return summary ?? `${titles.join("; ")}\n\n${round.submission?.firstReport ?? ""}`;
}

/**
 * Returns the text for the commit of `round`, which is not yet stored in `manifest`. The commit of a passing round
 * describes all work since the previous pass. Any other commit describes the work since the previous commit.
 */
export function selectCommitDescription(manifest: Manifest, round: DescribedRound): string {
  if (hasIndependentRounds(manifest)) return describeItems(manifest, round, getSubmittedItems(manifest));
  const earlierRounds = manifest.rounds.filter(isCompleted);
  // After a rebase with conflicts, this commit replaces the earlier ones.
  if (manifest.worktree?.rebaseConflicts) return selectDescription([...earlierRounds, round]);
  const boundary = earlierRounds.findLastIndex(
    ({ state, commit }) => state === "PASS" || (round.state !== "PASS" && commit !== undefined),
  );
  return selectDescription([...earlierRounds.slice(boundary + 1), round]);
}

/** Describes the task's work, oldest change first. A task that passed once has one description. */
export function listChangeDescriptions(manifest: Manifest): ChangeDescription[] {
  const texts = manifest.plan
    ? listAcceptedRounds(manifest).map((round) => describeItems(manifest, round, round.items ?? []))
    : groupRoundsByChange(manifest).map(selectDescription);
  return [...new Set(texts)].flatMap((text) => parseDescription(text) ?? []);
}

function groupRoundsByChange(manifest: Manifest): CompletedRound[][] {
  const rounds = manifest.rounds.filter(isCompleted);
  if (hasIndependentRounds(manifest)) return rounds.filter(({ state }) => state === "PASS").map((round) => [round]);
  const groups: CompletedRound[][] = [];
  for (const [index, round] of rounds.entries()) {
    if (index === 0 || rounds[index - 1]?.state === "PASS") groups.push([]);
    groups.at(-1)?.push(round);
  }
  // A summary covers the whole task, so it replaces the descriptions of earlier passes.
  const summarizedIndex = groups.findLastIndex((group) => group.some(({ submission }) => submission?.summary));
  return groups.slice(Math.max(0, summarizedIndex));
}
