// The sections that a report and a pull request description share: what was built, the evidence and the warnings.

import { formatExitStatus } from "../../process/exit-status.ts";
import { hasWork } from "../state/manifest.ts";
import { describeMetricProgress, getMetricProgress } from "../state/metric.ts";
import { formatEvidence } from "../verify/format-evidence.ts";
import { type Block, buildListBlock, buildPointsBlock, buildProseBlock, buildSection } from "./blocks.ts";
import { hasIndependentRounds, listChangeDescriptions } from "./change-description.ts";
import { buildMetricBars } from "./metric-chart.ts";
import { renderCodeSpan } from "./safe-markdown.ts";
import { formatVerdictStatus, type TaskView } from "./task-view.ts";
import { findResultRound } from "./warnings.ts";

/** The total for the bodies of all descriptions, divided equally among them. */
const MAX_DESCRIPTION_CHARS = 15_000;
const MIN_BODY_CHARS = 200;
const MAX_REVIEW_CHARS = 3000;
const MAX_TEST_NAMES = 15;

export function buildDescriptionBlocks({ manifest, rounds, state }: TaskView): Block[] {
  // The result of a task that passed without a change, such as the answer to a question, is the worker's report.
  if (!hasWork(manifest)) return buildProseBlock(state === "DONE" ? rounds.at(-1)?.report : undefined);
  const descriptions = listChangeDescriptions(manifest);
  const maxChars = Math.floor(MAX_DESCRIPTION_CHARS / descriptions.length);
  if (maxChars < MIN_BODY_CHARS) return buildPointsBlock(descriptions.map(({ subject }) => subject));
  return descriptions.flatMap(({ subject, body }): Block[] => [
    { kind: "subject", text: subject },
    ...buildProseBlock(body, { maxChars }),
  ]);
}

/** What the supervisor measured. */
export function buildEvidenceBlocks({ manifest, evidence }: TaskView): Block[] {
  const { config, baseline } = manifest;
  const criteria = findResultRound(manifest)?.criteria;
  const progress = getMetricProgress(manifest);
  const baselineText = baseline?.criteria ? ` Before the work, it ${formatExitStatus(baseline.criteria.ending)}.` : "";
  const points = [
    evidence && formatEvidence(evidence),
    config.criteria &&
      criteria &&
      `${renderCodeSpan(config.criteria)} ${formatExitStatus(criteria.ending)}.${baselineText}`,
    !config.criteria && "The task had no criteria command, so no test run verifies the work.",
    progress && `${renderCodeSpan(progress.command)}: ${describeMetricProgress(progress)}.`,
  ];
  const testsLabel = evidence?.finding === "tests-fail-before" ? "Tests that fail without the change" : "New tests";
  return [
    ...buildPointsBlock(points.filter((point) => typeof point === "string")),
    ...(progress ? [{ kind: "chart", bars: buildMetricBars(manifest, progress) } as const] : []),
    ...buildListBlock(evidence?.testNames ?? [], testsLabel, MAX_TEST_NAMES, evidence?.testCount),
  ];
}

/** The verdict on the task's result. The review of an earlier round judged other files, so it is left out. */
export function buildReviewBlocks({ manifest, rounds }: TaskView): Block[] {
  const resultRound = findResultRound(manifest) ?? rounds.at(-1);
  const verdict = rounds.find(({ n }) => n === resultRound?.n)?.verdicts.findLast(({ silent }) => !silent);
  if (!verdict) return [];
  const scope = hasIndependentRounds(manifest) ? " of the last change" : "";
  const label = `Review${scope} by a separate agent: ${formatVerdictStatus(verdict)}`;
  return [
    ...buildProseBlock(verdict.notes || "No notes.", { label, maxChars: MAX_REVIEW_CHARS }),
    ...buildPointsBlock(verdict.evidence),
  ];
}

export function buildFindingSections({ warnings, suggestions }: TaskView): Block[] {
  return [
    ...buildSection("Warnings", warnings.length > 0 ? [{ kind: "warnings", items: warnings }] : []),
    ...buildSection("Suggestions", buildPointsBlock(suggestions)),
  ];
}
