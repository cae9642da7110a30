// Formats the history of earlier rounds for a prompt, in a size that is bounded for any number of rounds.

import { formatExitStatus } from "../../../process/exit-status.ts";
import { formatCodeBlock } from "../../../text/fence.ts";
import { formatSingleLine, sanitizeText } from "../../../text/sanitize.ts";
import { truncateMiddle } from "../../../text/truncate.ts";
import { LIMITS } from "../../../util/limits.ts";
import { formatMetric } from "../../state/metric.ts";
import type { CompletedRound, ScriptResult } from "../../state/rounds.ts";
import { joinParagraphs } from "./sections.ts";

const DETAILED_ROUND_COUNT = 4;
const MAX_HANDOFF_CHARS = 3000;
const MIN_FULL_REPORT_CHARS = 200;
const MAX_OUTCOME_CHARS = 400;
/** The budget for all older rounds is the length of the recent rounds plus this many characters. */
const EXTRA_BUDGET_CHARS = 500;
const MIN_LINE_CHARS = 24;
const MAX_CRITERIA_SPANS = 6;

/** Returns the worker's final report. A short report is preceded by the report that was submitted to the gate. */
export function getHandoffSummary({ report, claim = "" }: CompletedRound): string {
  return sanitizeText(
    report.length < MIN_FULL_REPORT_CHARS && !report.includes(claim) ? joinParagraphs(claim, report) : report,
  ).trim();
}

/** Formats recent rounds in detail, and older rounds as one line each. `roundsDirectory` holds the full reports. */
export function formatRoundHistory(rounds: CompletedRound[], roundsDirectory: string): string {
  const lastRoundWithSummary = rounds.findLast(getHandoffSummary);
  const recentRounds = rounds.slice(-DETAILED_ROUND_COUNT).map((round) => {
    const handoffSummary = truncateMiddle(
      getHandoffSummary(round),
      round === lastRoundWithSummary ? LIMITS.storedReplyChars : MAX_HANDOFF_CHARS,
    );
    return `${formatRoundOutcome(round)}${handoffSummary && ` Worker's report:\n${formatCodeBlock(handoffSummary)}`}`;
  });
  const budgetChars = Math.min(LIMITS.historyChars, recentRounds.join("").length + EXTRA_BUDGET_CHARS);
  return joinParagraphs(
    formatOlderRounds(rounds.slice(0, -DETAILED_ROUND_COUNT), budgetChars, roundsDirectory),
    ...recentRounds,
  );
}

function formatRoundOutcome({ n, state, reason, changed, metric }: CompletedRound): string {
  const metricText =
    metric === undefined ? "" : `, metric ${formatMetric(metric)}, ${state === "PASS" ? "kept" : "dropped"}`;
  return `Round ${n}: ${state}${changed ? "" : ", nothing changed"}${metricText}. ${formatSingleLine(reason, MAX_OUTCOME_CHARS)}`;
}

function formatOlderRounds(rounds: CompletedRound[], budgetChars: number, roundsDirectory: string): string {
  if (rounds.length === 0) return "";
  const includedRounds = rounds.slice(-Math.floor(budgetChars / MIN_LINE_CHARS));
  const lines = includedRounds.map((round) => {
    const metricText = round.metric === undefined ? "" : ` (${formatMetric(round.metric)})`;
    return formatSingleLine(
      `${round.n}${metricText}: ${getHandoffSummary(round) || round.reason}`,
      Math.floor(budgetChars / includedRounds.length),
    );
  });
  return `Older rounds, truncated. Full reports: ${roundsDirectory}/<n>/report.md.\n${formatCodeBlock(lines.join("\n"))}`;
}

/** Formats the criteria's exit statuses, grouping equal ones: "rounds 1 to 3: exited with code 1". */
export function formatCriteriaHistory(baseline: ScriptResult | undefined, rounds: CompletedRound[]): string {
  const spans: { from: number; to: number; ending: string }[] = [];
  for (const { n, criteria } of rounds) {
    const [span, ending] = [spans.at(-1), criteria && formatExitStatus(criteria.ending)];
    if (span && span.ending === ending) span.to = n;
    else if (ending) spans.push({ from: n, to: n, ending });
  }
  const spanTexts = spans
    .slice(-MAX_CRITERIA_SPANS)
    .map(({ from, to, ending }) => `${from === to ? `round ${from}` : `rounds ${from} to ${to}`}: ${ending}`);
  return spanTexts.length > 0
    ? `${[...(baseline ? [`Before round 1: ${formatExitStatus(baseline.ending)}`] : []), ...spanTexts].join("; ")}.`
    : "";
}
