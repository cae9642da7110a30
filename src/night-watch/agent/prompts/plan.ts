// The prompt sections of a task with a plan. Apart from the plan and its list of items, their size is bounded.

import { formatCodeBlock } from "../../../text/fence.ts";
import { formatCount } from "../../../text/format.ts";
import { formatSingleLine } from "../../../text/sanitize.ts";
import { formatDiffCommand, type SnapshotRange } from "../../git/diff.ts";
import type { ObjectStore } from "../../git/object-store.ts";
import type { TaskDirectory } from "../../state/directory.ts";
import type { Manifest } from "../../state/manifest.ts";
import {
  formatItemNumbers,
  getDefaultItems,
  getSubmittedItems,
  type ItemProgress,
  listAcceptedRounds,
  listAttemptRounds,
  listItemNumbers,
  listPlanItems,
} from "../../state/plan.ts";
import type { CompletedRound } from "../../state/rounds.ts";
import { ASK_TOOL, GATE_TOOL } from "../protocol.ts";
import { getHandoffSummary } from "./history.ts";
import { formatList, formatSection, joinParagraphs } from "./sections.ts";

const MAX_OPEN_TITLE_CHARS = 100;
const MAX_RECENT_ROUNDS = 3;
const MAX_SKIPPED_ITEMS = 3;
const MAX_REASON_CHARS = 600;

export function formatPlanForWorker(task: TaskDirectory, store: ObjectStore, manifest: Manifest): string {
  const { plan, config } = manifest;
  if (!plan) return "";
  const items = listPlanItems(manifest);
  const openItems = items.filter(({ state }) => state === "open");
  const defaultItems = formatItemNumbers(getDefaultItems(manifest));
  const recentRounds = listAcceptedRounds(manifest).slice(-MAX_RECENT_ROUNDS).map(describeAcceptedRound);
  const retriedItems = openItems.filter(({ round }) => round).slice(0, MAX_SKIPPED_ITEMS);
  return joinParagraphs(
    formatPlanText(task, manifest),
    formatSection(
      "Progress",
      describeProgress(manifest),
      listAttemptRounds(manifest).some(({ changed }) => changed) &&
        "The workspace has work that is not accepted yet. Finish it, or revert it before you submit other items.",
      formatList(recentRounds),
    ),
    formatSection(
      "Open items",
      formatList(openItems.map((item) => formatItem(item, manifest, MAX_OPEN_TITLE_CHARS))),
      openItems.length > 0 &&
        `Choose the next item, or a few that belong in one commit, and give their numbers to ${GATE_TOOL} as items. It marks them as done in the plan file. A pass commits them and ends this round; a new worker takes the rest. The criteria must pass with each submission.`,
      openItems.length > 0 &&
        `An item that fails ${formatCount(config.maxItemRounds, "round")} is skipped, and its work is taken out of the workspace. A round that fails without a submission counts against ${defaultItems}. If an item cannot be done, choose another; once only such items are open, end your turn with the reason. ${ASK_TOOL} halts the whole plan.`,
    ),
    formatSection(
      "Items that were skipped before the user resumed the task",
      ...retriedItems.map((item) => describeEarlierAttempt(store, item)),
    ),
  );
}

/** `range` is the work of the whole task, including this submission. */
export function formatPlanForReviewer(task: TaskDirectory, manifest: Manifest, range: SnapshotRange): string {
  if (!manifest.plan) return "";
  const submitted = getSubmittedItems(manifest);
  const items = listPlanItems(manifest).filter(({ number }) => submitted.includes(number));
  const isLast = listItemNumbers(manifest, "open", "skipped").every((number) => submitted.includes(number));
  return joinParagraphs(
    formatPlanText(task, manifest),
    formatSection("Progress", describeProgress(manifest)),
    formatSection(
      "Items to judge",
      formatList(items.map((item) => formatItem(item, manifest))),
      items.length > 0 &&
        "Pass only if each of these is complete, with everything that the plan lists under it, and if the diff has no unfinished work on another item. The gate, not the worker, has marked them as done in the plan file.",
      isLast
        ? `No other item remains, so a pass ends the task. Also judge the whole plan and the goal: the accepted items must work together, and nothing may be missing. This command prints the work of the whole task:\n${formatCodeBlock(formatDiffCommand(range), "sh")}`
        : "Later rounds do the other items. Apply the goal, the rubric and the user's additions only where they concern these.",
    ),
  );
}

function formatPlanText(task: TaskDirectory, { plan }: Manifest): string {
  return formatSection(
    `The plan: ${plan?.path ?? plan?.file}, as it was at the start`,
    formatCodeBlock(task.readPlan()),
  );
}

function describeProgress(manifest: Manifest): string {
  const [accepted, skipped] = [listItemNumbers(manifest, "accepted"), listItemNumbers(manifest, "skipped")];
  const sentences = [
    accepted.length > 0 ? `Accepted and committed: ${formatItemNumbers(accepted)}.` : "No item is accepted yet.",
    skipped.length > 0 && `Skipped, and not in the workspace: ${formatItemNumbers(skipped)}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** The commit has the summary's body. The report may say what the worker found out about other items. */
function describeAcceptedRound(round: CompletedRound): string {
  const subject = round.submission?.summary?.trim().split("\n")[0];
  const report = getHandoffSummary(round);
  const sentences = [subject && `"${subject}".`, report && `Worker's report: ${report}`];
  return `Round ${round.n}: ${sentences.filter(Boolean).join(" ") || "accepted"}`;
}

function formatItem(item: ItemProgress, { plan }: Manifest, maxTitleChars = Number.POSITIVE_INFINITY): string {
  const { number, title, failedRoundCount } = item;
  const failures = failedRoundCount > 0 ? `, failed ${formatCount(failedRoundCount, "round")}` : "";
  return `Item ${number} (line ${plan?.items[number - 1]?.line}${failures}): ${formatSingleLine(title, maxTitleChars)}`;
}

function describeEarlierAttempt(store: ObjectStore, { number, round }: ItemProgress): string {
  if (!round) return "";
  const { acceptedBase: from = round.base, end: to } = round;
  const details = [round.reason, round.findings, getHandoffSummary(round)].filter(Boolean).join(" ");
  const work = from.tree === to.tree ? "" : `\nIts work: ${formatDiffCommand({ store, from, to })}`;
  return `Item ${number}, round ${round.n}:\n${formatCodeBlock(formatSingleLine(details, MAX_REASON_CHARS))}${work}`;
}
