import { existsSync, rmSync } from "node:fs";
import { join, normalize, relative } from "node:path";
import { formatPathList } from "../../text/format.ts";
import { ignoreErrors, UsageError } from "../../util/errors.ts";
import { runPreflight } from "../agent/preflight.ts";
import { isProjectTrusted } from "../agent/trust.ts";
import { ObjectStore } from "../git/object-store.ts";
import { decodeRawPath, matchesAnyPath } from "../git/paths.ts";
import { countUsedRounds } from "../state/budget.ts";
import { type ConfigKeys, loadConfig, mergeWritablePaths } from "../state/config.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { findTask, listProjectTasks } from "../state/discovery.ts";
import { applyResolvedModels, isThisMachine, type LaunchConfig } from "../state/launch-config.ts";
import { assertWorkspaceIsFree, withAdmissionLock, withLock } from "../state/locks.ts";
import { getElapsedMs, getEndState, getTaskState, type Manifest, RUNNING } from "../state/manifest.ts";
import { getMetricProgress } from "../state/metric.ts";
import { migrateTaskFiles } from "../state/migrations/task-files.ts";
import { ProgressWriter } from "../state/progress.ts";
import { isCompleted, type Snapshot } from "../state/rounds.ts";
import { findCurrentUndo } from "../state/undo-log.ts";
import { selectNextStep } from "../supervisor/next-step.ts";
import { findPinsToRelease, readPins, resolvePins, writePins } from "../verify/protected-files.ts";
import { assertNotInsideTask } from "./caller.ts";
import { validateNote } from "./note.ts";
import { findRebaseCommit } from "./rebase-target.ts";
import { waitForBaseline } from "./wait-for-baseline.ts";

/** The rounds that a rebase has at least, however many the task has used. */
const REBASE_ROUNDS = 3;

export interface ResumeRequest {
  flags: ConfigKeys;
  pins: string[];
  unpins: string[];
  note?: string;
  rebase?: boolean;
  owner: Manifest["owner"];
}

interface ReopenOptions extends Pick<ResumeRequest, "flags" | "note" | "owner"> {
  launch: LaunchConfig;
  /** The paths or patterns to pin. */
  pinned: string[];
  released: string[];
  /** The commit to which the base moves. */
  rebaseOnto?: string;
}

/** Resumes the task with updated limits and the current pi and environment. Returns the preflight warnings. */
export async function resumeTask(
  task: TaskDirectory,
  request: ResumeRequest,
  onProgress: (text: string) => void,
): Promise<string[]> {
  const { flags, note } = request;
  assertNotInsideTask();
  if (note !== undefined) validateNote(note);
  const previous = task.readManifest();
  if (getEndState(previous)?.outcome === "DONE" && note === undefined && !request.rebase) {
    throw new Error(`${task.slug} is DONE. To continue it, describe the additional work with --note.`);
  }
  const rebaseOnto = request.rebase ? await findRebaseCommit(task, note !== undefined) : undefined;
  const { project, config, baseline, workspaceRoot, state } = buildResumedManifest(previous, flags, rebaseOnto);
  if (!existsSync(project))
    throw new Error(`The project ${project} does not exist. If you moved it, move it back to resume.`);
  const released = findPinsToRelease(task, request.unpins);
  const pinned = await resolveNewPins(task, previous, request.pins);
  const trusted = previous.launch.trusted && isProjectTrusted(project);
  const { launch, warnings } = await runPreflight(project, config, trusted);
  // Without a baseline the setup may have failed, so reload `worktreeSetup` in case the user has corrected it.
  const worktreeSetup =
    (baseline ? undefined : (await loadConfig(project, trusted, flags)).worktreeSetup) ?? config.worktreeSetup;
  const reopenOptions = { ...request, flags: { ...flags, worktreeSetup }, launch, pinned, released, rebaseOnto };
  await withAdmissionLock(() => {
    if (state.kind !== "waiting") assertWorkspaceIsFree(workspaceRoot, task);
    return withLock(task.getFilePath("claim"), () => reopenTask(task, reopenOptions));
  });
  await waitForBaseline(task, onProgress);
  return warnings;
}

/** Stores the resumed state. The caller must hold the task's lock and have validated the request. */
export async function reopenTask(
  task: TaskDirectory,
  { flags, note, owner, launch, pinned, released, rebaseOnto }: ReopenOptions,
): Promise<void> {
  const previous = task.readManifest();
  migrateTaskFiles(task, previous);
  const manifest = buildResumedManifest(previous, flags, rebaseOnto);
  const { config, rounds } = manifest;
  const undo = findCurrentUndo(task, previous);
  if (undo && getMetricProgress(previous)?.bestRound) {
    throw new Error(
      `The best round of ${task.slug} has been undone, so there is no metric value to improve on. Start a new task.`,
    );
  }
  if (previous.delivery?.pending) {
    const command = `night-watch ${previous.delivery.pending} ${task.slug}`;
    throw new Error(
      `The checkout may have only part of the work, because ${command} was interrupted. Run it again first.`,
    );
  }
  if (note !== undefined) task.notes.add({ text: note });
  const hasNewNote = task.notes.read().length > (previous.notes ?? 0);
  const pins = readPins(task);
  const isKept = (path: string): boolean => !released.includes(path);
  writePins(task, {
    ...pins,
    pinned: Object.fromEntries(Object.entries(pins.pinned).filter(([path]) => isKept(path))),
    pending: [...pins.pending.filter(isKept), ...pinned],
  });
  for (const marker of ["stop", "end-printed"]) rmSync(task.getFilePath(marker), { force: true });
  const { criteria: previousCriteria } = previous.config;
  const sentences = [
    "The user resumed the task.",
    rebaseOnto !== undefined && `Its base moves to the commit ${rebaseOnto}.`,
    released.length > 0 && `No longer pinned: ${formatPathList(released)}.`,
    config.criteria !== previousCriteria &&
      `The criteria were ${previousCriteria ?? "none"}, and are now ${config.criteria}`,
  ];
  task.incidents.add({ kind: "resumed", round: rounds.length, text: sentences.filter(Boolean).join(" ") });
  new ProgressWriter(task, manifest).update({});
  task.writeManifest({
    ...manifest,
    ...(undo?.result && continueFrom(manifest, undo.result.snapshot, undo.result.round)),
    // A note or an undo changes what was accepted, so the work needs a worker and a review again.
    ...((hasNewNote || undo) && { shift: { ...manifest.shift, doneRoundCount: undefined } }),
    launch,
    notes: task.notes.read().length,
    owner: owner ?? manifest.owner,
  });
}

/** Without `slug`, prefers the task that is waiting for an answer to the project's newest task. */
export function findTaskToResume(cwd: string, slug: string | undefined): TaskDirectory {
  if (slug !== undefined) return findTask(cwd, slug);
  const blocked = listProjectTasks(cwd).filter(
    (task) => ignoreErrors(() => getTaskState(task.readManifest())) === "HALT_BLOCKED",
  );
  const slugs = blocked.map((task) => task.slug).sort();
  if (slugs.length > 1) throw new UsageError(`Several tasks wait for an answer. Name one: ${slugs.join(", ")}`);
  return findTask(cwd, slugs[0]);
}

/** After an undo, the task continues from the work to which the undo returned. */
function continueFrom({ delivery, plan, rounds }: Manifest, latest: Snapshot, keptRound = 0): Partial<Manifest> {
  const undoneRounds = rounds.filter(isCompleted).flatMap(({ n }) => (n > keptRound ? n : []));
  return {
    plan: plan && { ...plan, undoneRounds: [...plan.undoneRounds, ...undoneRounds] },
    latest,
    unfinished: undefined,
    workerCommit: undefined,
    delivery: delivery && { ...delivery, tree: latest.tree },
  };
}

/** A pattern can match in the checkout, or among the files that only the task's work has so far. */
async function resolveNewPins(task: TaskDirectory, manifest: Manifest, patterns: string[]): Promise<string[]> {
  const { latest, workspace, workspaceRoot } = manifest;
  const treePaths = latest && patterns.length > 0 ? await new ObjectStore(task).listTreePaths(latest.tree) : [];
  const workPaths = [...treePaths].map((path) => relative(workspace, join(workspaceRoot, decodeRawPath(path))));
  return patterns.flatMap((pattern) => {
    const matches = workPaths.filter((path) => matchesAnyPath([normalize(pattern)], path));
    return matches.length > 0 ? matches : resolvePins(manifest, [pattern]);
  });
}

/** Returns the manifest after a resume with `flags`. Throws if the task cannot be resumed or would halt immediately. */
function buildResumedManifest(previous: Manifest, flags: ConfigKeys, rebaseOnto: string | undefined): Manifest {
  const { slug, launch, shift, rounds, baseline, after } = previous;
  const end = getEndState(previous);
  if (!end && isThisMachine(launch))
    throw new Error(`${slug} has not ended. To change its limits, stop it first: night-watch stop ${slug}`);
  const now = Date.now();
  const firstRound = rounds.filter(isCompleted).length + 1;
  const writablePaths = mergeWritablePaths(previous.config, flags);
  const minimumRounds = rebaseOnto ? countUsedRounds(previous) + REBASE_ROUNDS : 0;
  const maxRounds = Math.max(previous.config.maxRounds, minimumRounds);
  const config = { ...applyResolvedModels(launch, previous.config), maxRounds, ...flags, writablePaths };
  let { doneRoundCount } = shift;
  if (end?.outcome === "DONE") doneRoundCount = rebaseOnto ? rounds.length : undefined;
  // The earlier results say nothing about changed criteria.
  const baselineChanges =
    config.criteria === previous.config.criteria ? {} : { criteria: undefined, criteriaSince: firstRound };
  const answers = end?.outcome === "HALT_BLOCKED" || undefined;
  const manifest: Manifest = {
    ...previous,
    config,
    detectedCriteria: flags.criteria === undefined ? previous.detectedCriteria : undefined,
    baseline: baseline && { ...baseline, ...baselineChanges },
    shift: {
      n: shift.n + 1,
      startedAt: now,
      firstRound,
      earlierMs: getElapsedMs(previous, now),
      answers,
      rebaseOnto,
      doneRoundCount,
    },
    state: after && !baseline ? { kind: "waiting" } : RUNNING,
  };
  const step = selectNextStep(manifest, now, false);
  if (step.kind === "end" && step.outcome === "HALT_BUDGET") {
    throw new Error(`${step.reason} Set a higher total with --max-rounds, --max-cost, --max-tokens or --max-hours.`);
  }
  return manifest;
}
