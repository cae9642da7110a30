import { readChecklist } from "../state/checklist.ts";
import { isApplied } from "../state/manifest.ts";
import { getMetricProgress } from "../state/metric.ts";
import { formatEvidence } from "../verify/format-evidence.ts";
import { listChangeDescriptions } from "./change-description.ts";
import { buildSandboxJson } from "./sandbox.ts";
import type { TaskView } from "./task-view.ts";

const toIsoString = (at: number | undefined): string | undefined =>
  at === undefined ? undefined : new Date(at).toISOString();

export function buildStatusJson({
  task,
  manifest,
  state,
  end,
  warnings,
  evidence,
  suggestions,
  plan,
  usage,
  rounds,
  notes,
  progress,
  mergeStatus,
}: TaskView): object {
  const { slug, project, workspace, worktree, createdAt, launch, after } = manifest;
  const outage = manifest.state.kind === "backoff" ? manifest.state : undefined;
  const { start, best, noise, target } = getMetricProgress(manifest) ?? {};
  const checklist = readChecklist(task, manifest);
  return {
    slug,
    state,
    cautions: warnings,
    reason: end?.reason ?? outage?.cause,
    question: end?.outcome === "HALT_BLOCKED" ? end.reason : undefined,
    evidence: evidence && { summary: formatEvidence(evidence), ...evidence },
    changes: listChangeDescriptions(manifest),
    suggestions,
    plan,
    applied: isApplied(manifest),
    sandbox: buildSandboxJson(manifest),
    goal: task.readGoal(),
    notes: notes.map(({ text }) => text),
    checklist: checklist && {
      ticked: checklist.checkedCount,
      total: checklist.total,
      tickedAtStart: checklist.checkedAtStart,
    },
    metric: start === undefined ? undefined : { start, best, noise, target },
    after: after?.slug,
    project,
    workspace,
    branch: worktree?.branch,
    mergeStatus,
    folder: task.path,
    models: { worker: launch.models.worker.id, reviewer: launch.models.reviewer.id },
    createdAt: toIsoString(createdAt),
    endedAt: toIsoString(end?.at),
    phase: progress?.phase,
    phaseEndsAt: toIsoString(progress?.until),
    resetAt: toIsoString(outage?.resetAt),
    usage,
    rounds: rounds.map(
      ({ n, state, reason, changed, report, metric, commit, total, usage, verdicts, startedAt, endedAt }) => ({
        ...{ n, state, reason, changed, report, metric, commit },
        startedAt: toIsoString(startedAt),
        endedAt: toIsoString(endedAt),
        usage: { ...total, ...(endedAt !== undefined && { worker: usage.worker, reviewer: usage.reviewer }) },
        models: usage.models,
        verdicts: verdicts.map(({ passed, notes, evidence, tampered = [] }) => ({ passed, notes, evidence, tampered })),
      }),
    ),
  };
}
