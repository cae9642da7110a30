// The table that opens a report on several tasks.

import { formatCount, formatPathList } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { getChangedPaths, getTaskRange, listChanges } from "../git/diff.ts";
import type { Evidence, Finding } from "../state/evidence.ts";
import { isApplied } from "../state/manifest.ts";
import { formatCost } from "../state/usage.ts";
import type { Block, TableCell } from "./blocks.ts";
import { hasIndependentRounds, listChangeDescriptions, MAX_SUBJECT_CHARS } from "./change-description.ts";
import { formatPlanProgress } from "./plan-view.ts";
import { redactSecrets } from "./redact.ts";
import { renderCodeSpan } from "./safe-markdown.ts";
import type { TaskView } from "./task-view.ts";

const HEADER = ["Task", "State", "Evidence", "Warnings", "Merge", "Cost", "Shared files"];
const MAX_SHARED_PATHS = 3;
const FINDING_LABELS: Record<Exclude<Finding, "tests-fail-before">, string> = {
  "load-error-before": "tests do not load before",
  "criteria-fail-before": "criteria fail before",
  "inline-tests": "new inline tests pass",
  exercised: "no test fails before",
  "not-tested": "not tested",
  "new-tests-skipped": "new tests are skipped",
  "no-source-change": "no source change",
  "outside-cause": "passes without the change",
  metric: "the metric",
  "not-verified": "not verified",
};

export async function buildOverviewTable(views: TaskView[]): Promise<Block> {
  const pathsBySlug = new Map<string, string[]>();
  for (const { task, manifest } of views) {
    const range = getTaskRange(task, manifest);
    pathsBySlug.set(manifest.slug, range ? getChangedPaths(await listChanges(range)) : []);
  }
  const sharedFiles = describeSharedFiles(pathsBySlug);
  const rows: TableCell[][] = [];
  for (const view of views) {
    const { manifest, state, evidence, plan, warnings, usage } = view;
    const { slug, title } = manifest;
    const description = hasIndependentRounds(manifest) ? undefined : listChangeDescriptions(manifest)[0];
    const subject = await redactSecrets(view, description?.subject ?? title);
    rows.push([
      { slug, subject: formatSingleLine(subject, MAX_SUBJECT_CHARS) },
      { badge: state },
      plan ? formatPlanProgress(plan) : formatEvidenceLabel(evidence),
      warnings.length > 0 ? { badge: String(warnings.length) } : "none",
      buildMergeCell(view),
      formatCost(usage.costUsd),
      await redactSecrets(view, sharedFiles.get(slug) || "none"),
    ]);
  }
  return { kind: "table", layout: "records", header: HEADER, rows };
}

/** For each task, names the paths that other tasks change too, and those tasks: "`a.js` (with `b`, `c`)". */
export function describeSharedFiles(pathsBySlug: Map<string, string[]>): Map<string, string> {
  const changes = [...pathsBySlug].flatMap(([slug, paths]) => paths.map((path) => ({ slug, path })));
  const changesByPath = Map.groupBy(changes, ({ path }) => path);
  const describeTask = (slug: string, paths: string[]): string => {
    const listOtherSlugs = (path: string): string[] =>
      (changesByPath.get(path) ?? []).map((change) => change.slug).filter((other) => other !== slug);
    const sharedPaths = paths.filter((path) => listOtherSlugs(path).length > 0);
    if (sharedPaths.length === 0) return "";
    const otherSlugs = [...new Set(sharedPaths.flatMap(listOtherSlugs))];
    const formatNames = (names: string[]): string => formatPathList(names.map(renderCodeSpan), MAX_SHARED_PATHS);
    return `${formatNames(sharedPaths)} (with ${formatNames(otherSlugs)})`;
  };
  return new Map([...pathsBySlug].map(([slug, paths]) => [slug, describeTask(slug, paths)]));
}

function formatEvidenceLabel(evidence: Evidence | undefined): string {
  if (!evidence) return "none";
  const { finding, testCount } = evidence;
  if (finding !== "tests-fail-before") return FINDING_LABELS[finding];
  return `${formatCount(testCount, "test fails", "tests fail")} before`;
}

function buildMergeCell({ manifest, mergeStatus }: TaskView): TableCell {
  if (mergeStatus) return { badge: mergeStatus };
  return isApplied(manifest) ? { badge: "applied" } : "none";
}
