// Builds the content of a task report. markdown.ts and html.ts render it.

import { formatDuration } from "../../text/duration.ts";
import { formatCount } from "../../text/format.ts";
import { joinParagraphs } from "../agent/prompts/sections.ts";
import { describeChange, getTaskRange, listChanges } from "../git/diff.ts";
import { ObjectStore } from "../git/object-store.ts";
import type { TaskEvent, Verdict } from "../state/directory.ts";
import { formatCost, formatUsage, sumUsage } from "../state/usage.ts";
import { describeCheckChanges } from "../verify/split-work.ts";
import {
  type Block,
  buildListBlock,
  buildOutputBlock,
  buildPatchBlock,
  buildPointsBlock,
  buildProseBlock,
  buildSection,
  buildTextBlock,
  type TimelineEvent,
} from "./blocks.ts";
import { describeMergeStatus } from "./merge-status.ts";
import { suggestNextCommands } from "./next-steps.ts";
import { buildPlanBlocks } from "./plan-table.ts";
import { redactSecrets } from "./redact.ts";
import {
  buildDescriptionBlocks,
  buildEvidenceBlocks,
  buildFindingSections,
  buildReviewBlocks,
} from "./result-sections.ts";
import { buildRunTable } from "./run-table.ts";
import { listSandboxNotes } from "./sandbox.ts";
import { describeDelivery } from "./status.ts";
import { formatVerdictStatus, type RoundView, type TaskView } from "./task-view.ts";

const MAX_OPEN_DIFF_LINES = 200;
const TIMELINE_TITLES: Partial<Record<TaskEvent["kind"], string>> = {
  outage: "Provider outage",
  switched: "Model switched",
  objection: "Violation",
  ended: "Ended",
  resumed: "Resumed",
  undone: "Undone",
  failed: "Error",
};

export interface Report {
  slug: string;
  state: string;
  hasWarnings: boolean;
  reason: string;
  facts: string[];
  blocks: Block[];
}

export interface PatchBudget {
  taskChars: number;
  /** The total for the diffs of all rounds, divided equally among them. */
  roundsChars: number;
}

export async function buildReport(view: TaskView, budget: PatchBudget): Promise<Report> {
  const { task, manifest, state, rounds, notes, warnings } = view;
  const { slug, baseline, config } = manifest;
  const range = getTaskRange(task, manifest);
  const changes = range ? await listChanges(range) : [];
  const taskEvents = task.incidents.read();
  const nextCommands = suggestNextCommands(view).filter((command) => command !== `night-watch report ${slug}`);
  const mergeText = describeMergeStatus(view);
  const roundBlocks: Block[] = [];
  for (const round of rounds)
    roundBlocks.push(...(await buildRoundBlocks(view, round, budget.roundsChars / rounds.length)));
  const report: Report = {
    slug,
    state,
    hasWarnings: warnings.length > 0,
    reason: joinParagraphs(
      view.end?.reason ?? "The task has not ended yet.",
      describeDelivery(view),
      mergeText && `Merge status: ${mergeText}`,
    ),
    facts: [
      `${formatCount(changes.length, "file")} changed`,
      formatCount(warnings.length, "warning"),
      formatCount(rounds.length, "round"),
      formatDuration(view.elapsedMs),
    ],
    blocks: [
      ...buildSection(state === "DONE" ? "What was built" : "What was built so far", buildDescriptionBlocks(view)),
      ...buildSection("Evidence", [
        ...buildPlanBlocks(view.plan, { includesCost: true }),
        ...buildEvidenceBlocks(view),
        ...buildRunTable(view.evidence),
        ...buildReviewBlocks(view),
      ]),
      ...buildFindingSections(view),
      ...buildSection("Changes", [
        ...buildListBlock(changes.map((change) => describeChange(change))),
        ...buildListBlock(describeCheckChanges(changes, manifest), "Changed tests and checks"),
        ...(await buildPatchBlock("Diff of the whole task", range, budget.taskChars, MAX_OPEN_DIFF_LINES)),
      ]),
      ...buildSection("Next", buildListBlock(nextCommands)),
      ...buildSection("Goal", [
        ...buildProseBlock(task.readGoal()),
        ...notes.flatMap((note) => buildProseBlock(note.text, { label: "Added by the user" })),
        ...buildProseBlock(manifest.rubric, { label: "Review rubric" }),
        ...buildTextBlock(config.criteria, "Criteria"),
        ...buildOutputBlock("Before round 1, the criteria", baseline?.criteria),
      ]),
      ...buildSection("Sandbox", buildPointsBlock(listSandboxNotes(manifest))),
      ...roundBlocks,
      ...buildSection("Processes that outlived their round", buildListBlock(listOrphanProcesses(taskEvents))),
      ...buildSection("Timeline", [{ kind: "timeline", events: buildTimeline(view, taskEvents) }]),
      ...buildSection(manifest.launch.listPrices ? "Usage at list prices" : "Usage", [
        buildUsageTable(view),
        ...buildListBlock(listUsedModels(view), "Models"),
      ]),
    ],
  };
  return redactSecrets(view, report);
}

async function buildRoundBlocks({ task, rounds }: TaskView, round: RoundView, patchChars: number): Promise<Block[]> {
  const { n, state, base, end } = round;
  const wasReviewed = round.cause === "rejected" || round.verdicts.length > 0;
  const buildVerdictBlocks = (verdict: Verdict, index: number): Block[] => [
    ...buildTextBlock(verdict.notes || "No notes.", `Review ${index + 1}: ${formatVerdictStatus(verdict)}`),
    ...buildPointsBlock(verdict.evidence),
  ];
  const range = base && end && rounds.length > 1 ? { store: new ObjectStore(task), from: base, to: end } : undefined;
  return [
    { kind: "heading", text: `Round ${n}`, state },
    ...buildTextBlock(
      round.claim && !round.report?.includes(round.claim) ? round.claim : undefined,
      "Submitted to the gate",
    ),
    ...buildTextBlock(round.report, "The worker's report"),
    ...buildTextBlock(wasReviewed ? undefined : round.findings, "Gate findings"),
    ...round.verdicts.flatMap(buildVerdictBlocks),
    ...buildOutputBlock("The criteria", round.criteria),
    ...buildTextBlock(round.commitRefusal, "Commit error"),
    ...buildListBlock(round.commit ? [round.commit] : [], "Commit"),
    ...buildListBlock(round.state === "CRASHED" ? (round.interruptedSteps ?? []) : [], "Last steps"),
    ...(await buildPatchBlock(`Diff of round ${n}`, range, patchChars)),
  ];
}

function listOrphanProcesses(taskEvents: TaskEvent[]): string[] {
  const lines = taskEvents
    .filter(({ kind }) => kind === "swept" || kind === "spared")
    .map(({ kind, round, text }) => `round ${round}, ${kind === "swept" ? "killed" : "left running"}: ${text}`);
  return [...new Set(lines)];
}

function buildTimeline({ manifest, rounds, notes }: TaskView, taskEvents: TaskEvent[]): TimelineEvent[] {
  const formatOutageDuration = (outageIndex: number): string => {
    const next = taskEvents.slice(outageIndex + 1).find(({ kind }) => ["recovered", "outage", "ended"].includes(kind));
    return next?.kind === "recovered" ? ` for ${formatDuration(next.at - (taskEvents[outageIndex]?.at ?? 0))}` : "";
  };
  const events: TimelineEvent[] = [
    { at: manifest.createdAt, title: "Started", detail: "" },
    ...rounds.map(({ n, state, reason = "", startedAt, endedAt }) => ({
      at: endedAt ?? startedAt,
      title: endedAt ? `Round ${n}, after ${formatDuration(endedAt - startedAt)}` : `Round ${n}`,
      state,
      detail: reason,
    })),
    ...notes.map(({ at, text }) => ({ at, title: "User note", detail: text })),
    ...taskEvents.flatMap(({ at, kind, text }, index) => {
      const title = TIMELINE_TITLES[kind];
      return title ? { at, title: title + (kind === "outage" ? formatOutageDuration(index) : ""), detail: text } : [];
    }),
  ];
  return events.sort((a, b) => a.at - b.at);
}

function buildUsageTable({ rounds, usage }: TaskView): Block {
  const formatRoleUsage = (role: "worker" | "reviewer"): string =>
    formatUsage(sumUsage(rounds.map((round) => round.usage[role])));
  const rows = rounds.map(({ n, usage, total }) => [
    `${n}`,
    formatUsage(usage.worker),
    formatUsage(usage.reviewer),
    formatCost(total.costUsd),
  ]);
  const totals = ["All", formatRoleUsage("worker"), formatRoleUsage("reviewer"), formatCost(usage.costUsd)];
  return { kind: "table", layout: "totals", header: ["Round", "Worker", "Reviewer", "Cost"], rows: [...rows, totals] };
}

/** Lists each model with the rounds that used it. If no round recorded its models, lists the configured ones. */
function listUsedModels({ rounds, manifest: { launch } }: TaskView): string[] {
  const uses = rounds.flatMap(({ n, usage }) => (usage.models ?? []).map((model) => ({ n, model })));
  if (uses.length === 0) return [`worker: ${launch.models.worker.id}`, `reviewer: ${launch.models.reviewer.id}`];
  const formatRounds = (used: typeof uses): string =>
    used.length === rounds.length ? "" : `, in round ${used.map(({ n }) => n).join(", ")}`;
  return [...Map.groupBy(uses, ({ model }) => model)].map(([model, used]) => model + formatRounds(used));
}
