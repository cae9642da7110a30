// The table of the criteria runs on which a task's evidence rests.

import { formatCount } from "../../text/format.ts";
import type { Evidence, RunSummary } from "../state/evidence.ts";
import type { Block } from "./blocks.ts";

const RUN_LABELS: [run: keyof Evidence["runs"], label: string][] = [
  ["baseline", "Original source, original tests"],
  ["failBefore", "Original source, new tests"],
  ["regression", "New source, original tests"],
  ["candidate", "New source, new tests"],
  ["withoutChangedFiles", "Changed source files removed"],
];

export function buildRunTable(evidence: Evidence | undefined): Block[] {
  const rows = RUN_LABELS.flatMap(([name, label]) => {
    const run = evidence?.runs[name];
    return run ? [[label, run.outcome === "timedOut" ? "timed out" : run.outcome, formatTestCounts(run)]] : [];
  });
  return rows.length > 1 ? [{ kind: "table", layout: "records", header: ["Run", "Outcome", "Tests"], rows }] : [];
}

function formatTestCounts({ tests, loadErrors }: RunSummary): string {
  const counts = Object.entries(tests ?? {}).flatMap(([outcome, count]) => (count > 0 ? `${count} ${outcome}` : []));
  if (loadErrors > 0) counts.push(formatCount(loadErrors, "load error"));
  return counts.join(", ") || "not reported";
}
