// What the checks found in one snapshot, and whether that fails the round. Pure.

import { formatExitStatus } from "../../process/exit-status.ts";
import { formatDuration } from "../../text/duration.ts";
import { formatPathList } from "../../text/format.ts";
import type { Evidence } from "../state/evidence.ts";
import { describeMetricProgress, formatMetric, isImprovement, type MetricProgress } from "../state/metric.ts";
import type { RoundFailure, Snapshot } from "../state/rounds.ts";
import type { ScriptRun } from "./context.ts";
import { REQUIRED_PASSES } from "./criteria-runner.ts";
import type { InstallFailure } from "./dependencies.ts";
import { describeMetricFailure, type Measurement } from "./metric.ts";
import { hasPassed } from "./run-results.ts";
import { formatRunFailure, formatScriptOutput, type Violation } from "./violations.ts";

export interface CheckReport {
  /** What was checked. It differs from the submitted snapshot if a commit hook formatted a file. */
  snapshot: Snapshot;
  modifiedPins: string[];
  /** The output of a pre-commit hook that rejected the work. */
  hookFailure?: string;
  installFailure?: InstallFailure;
  criteria?: { run: ScriptRun; timeoutMs: number; isFlaky: boolean };
  /** If the criteria failed: the ignored paths that the worker changed, which the verification copy lacks. */
  changedIgnoredPaths?: string[];
  metric?: { progress: MetricProgress; measurement: Measurement };
  violations: Violation[];
  evidence?: Evidence;
  /** The files to which the work adds a line that silences a linter or a type checker. */
  suppressions: string[];
  warnings: string[];
  /** False if the work has a secret, oversized files or conflict markers, which must never reach the user's repository. */
  isCommittable: boolean;
}

/** All violations are reported at once, together with a failed check. */
export function findCheckFailure(report: CheckReport): RoundFailure | undefined {
  const violations = report.violations.filter(({ isDeclared }) => !isDeclared);
  const paths = [...new Set(violations.flatMap(({ paths }) => paths))];
  const advice = `Fix that. If the goal really requires it, explain why in report, and list it in intended: ${JSON.stringify(paths)}`;
  const findings = [
    ...violations.map(({ fact, remedy }) => `${fact} ${remedy}`),
    ...(paths.length > 0 ? [advice] : []),
  ];
  const failure = findFailedCheck(report);
  if (failure)
    return { ...failure, findings: [failure.findings, ...findings].filter(Boolean).join("\n\n") || undefined };
  if (violations.length === 0) return undefined;
  const reason = `The gate found a violation. ${violations.map(({ fact }) => fact).join(" ")}`;
  return { cause: "objection", reason, findings: findings.join("\n\n") };
}

function findFailedCheck(report: CheckReport): RoundFailure | undefined {
  const { modifiedPins, hookFailure, installFailure, criteria, changedIgnoredPaths = [], metric } = report;
  if (modifiedPins.length > 0) {
    return {
      cause: "pins",
      reason: `Pinned files were changed or deleted, and must be restored: ${formatPathList(modifiedPins)}.`,
      findings: "If the goal needs that change, ask the user to remove the pin with: night-watch resume --unpin <file>",
    };
  }
  if (hookFailure !== undefined) {
    return { cause: "commit", reason: "The pre-commit hook rejected the work.", findings: hookFailure };
  }
  if (installFailure) {
    const { command, result } = installFailure;
    const reason = `The work's dependencies could not be installed in a clean copy: ${command} ${formatExitStatus(result.ending)}.`;
    return { cause: "criteria", reason, findings: formatScriptOutput(result) };
  }
  if (criteria && !hasPassed(criteria.run)) {
    const { ending } = criteria.run.result;
    const duration = ending.kind === "timedOut" ? ` after ${formatDuration(criteria.timeoutMs)}` : "";
    const flakiness = criteria.isFlaky ? ` They are flaky, so they must pass ${REQUIRED_PASSES} times in a row.` : "";
    const ignored =
      changedIgnoredPaths.length > 0 &&
      `They ran in a clean copy with your diff, and without your changes to these ignored paths: ${formatPathList(changedIgnoredPaths)}.`;
    const findings = [formatRunFailure(criteria.run), ignored].filter(Boolean).join("\n\n");
    return { cause: "criteria", reason: `The criteria ${formatExitStatus(ending)}${duration}.${flakiness}`, findings };
  }
  return metric && findMetricFailure(metric.progress, metric.measurement);
}

function findMetricFailure(progress: MetricProgress, measurement: Measurement): RoundFailure | undefined {
  if (measurement.value === undefined) {
    const { failed } = measurement;
    return { cause: "metric", reason: describeMetricFailure(failed), findings: formatScriptOutput(failed) };
  }
  if (isImprovement(progress, measurement.value)) return undefined;
  const reason = `The metric is ${formatMetric(measurement.value)}, which does not beat the best by more than the noise (${describeMetricProgress(progress)}).`;
  return { cause: "metric", reason };
}
