// Gathers everything that can be known about a snapshot without a reviewer, cheapest first. None of it costs a token.

import { join } from "node:path";
import { Git, joinFields } from "../git/client.ts";
import { collapseToDirectories, decodeRawPath, encodeRawPath, matchesAnyPath } from "../git/paths.ts";
import { findNestedRepository } from "../git/snapshots.ts";
import { findIgnoredCollisions } from "../isolation/checkout-references.ts";
import { getMetricProgress, isImprovement } from "../state/metric.ts";
import { getReviewBase } from "../state/plan.ts";
import type { Snapshot } from "../state/rounds.ts";
import type { CheckReport } from "../verify/check-report.ts";
import { CriteriaRunner } from "../verify/criteria-runner.ts";
import { installDependencies } from "../verify/dependencies.ts";
import { findModifiedProtectedFiles } from "../verify/protected-files.ts";
import { hasPassed, summarizeRun } from "../verify/run-results.ts";
import { scanWork, type WorkScan } from "../verify/scan-work.ts";
import { countTestFiles, createTaskClassifier, listCommandScripts, WorkSplit } from "../verify/split-work.ts";
import type { TestResult } from "../verify/test-results/index.ts";
import { verifyWork } from "../verify/verify-work.ts";
import { createPathViolations, describeTestViolation, type Violation } from "../verify/violations.ts";
import { listSuppressions, listWorkWarnings } from "../verify/work-warnings.ts";
import { runPreCommitHook } from "./commit-hooks.ts";
import type { TaskContext } from "./task-context.ts";
import { followWorkerRebase } from "./worker-rebase.ts";

type RunResults = Pick<CheckReport, "installFailure" | "criteria" | "changedIgnoredPaths" | "metric" | "evidence"> & {
  violations?: Violation[];
  removedTests?: TestResult[];
  /** The snapshot after the runs. It differs only if they ran in the workspace and changed a file. */
  snapshot?: Snapshot;
};

export async function runChecks(context: TaskContext, submitted: Snapshot, signal: AbortSignal): Promise<CheckReport> {
  const { task, store, workspace } = context;
  await followWorkerRebase(context);
  const noteCount = task.notes.read().length;
  if (noteCount !== (store.manifest.notes ?? 0)) store.save({ notes: noteCount });
  const { manifest } = store;
  const base = getReviewBase(manifest) ?? submitted;

  const { snapshot, failure: hookFailure } = await runPreCommitHook(context, submitted, signal);
  const classify = createTaskClassifier(manifest);
  const split = await WorkSplit.create(workspace.store, base.tree, snapshot.tree, classify);
  const { changes } = split;
  const changedPaths = new Set(changes.map(({ path }) => path));
  const basePaths = await workspace.store.listTreePaths(base.tree);
  const isAsInBase = (path: string): boolean => basePaths.has(encodeRawPath(path)) && !changedPaths.has(path);
  const modifiedPins = await findModifiedProtectedFiles(task, manifest, isAsInBase);
  const scan = await scanWork(context, base.tree, snapshot.tree);
  const { blocking, other } = await findPathViolations(context, snapshot, [...changedPaths], scan);

  const canRun = modifiedPins.length === 0 && hookFailure === undefined;
  const { removedTests = [], ...results } = canRun ? await runCriteria(context, base, snapshot, split, signal) : {};
  const violations = [...blocking, ...other, ...(results.violations ?? [])];
  const baseTestFileCount = manifest.plan ? countTestFiles(basePaths, manifest) : manifest.baseline?.testFileCount;
  const hasTestFiles = (baseTestFileCount ?? 0) > 0 || changes.some(({ kind }) => kind === "test");
  const lfsPaths = await listLfsPaths(context, [...changedPaths]);
  const facts = { changes, scan, violations, evidence: results.evidence, removedTests, hasTestFiles, lfsPaths };
  const flakyWarning = "The criteria are flaky: they have both passed and failed on the same files.";
  return {
    snapshot,
    ...results,
    modifiedPins,
    hookFailure,
    violations,
    suppressions: listSuppressions(facts),
    warnings: [...listWorkWarnings(facts), ...(results.criteria?.isFlaky ? [flakyWarning] : [])],
    isCommittable: hookFailure === undefined && blocking.every(({ isDeclared }) => isDeclared),
  };
}

async function runCriteria(
  context: TaskContext,
  base: Snapshot,
  submitted: Snapshot,
  split: WorkSplit,
  signal: AbortSignal,
): Promise<RunResults> {
  const { store } = context;
  const { config, baseline, prepared } = store.manifest;
  // The verification copy starts with the dependencies of the task's base, and not with those of accepted plan items.
  const taskBase = prepared?.movedBase?.initialTree ?? baseline?.snapshot.tree ?? base.tree;
  const classify = createTaskClassifier(store.manifest);
  const taskSplit =
    taskBase === base.tree
      ? split
      : await WorkSplit.create(context.workspace.store, taskBase, submitted.tree, classify);
  const installFailure = config.proof ? await installDependencies(context, submitted, taskSplit, signal) : undefined;
  if (installFailure) return { installFailure };

  using runner = new CriteriaRunner(context, signal);
  const { run, snapshot } = config.criteria ? await runner.runCandidate(submitted) : { snapshot: submitted };
  const criteria = run && { run, timeoutMs: config.criteriaTimeoutMs, isFlaky: runner.isFlaky };
  if (run && !hasPassed(run)) {
    const changedIgnoredPaths = config.proof ? await listChangedIgnoredPaths(context, snapshot) : [];
    return { snapshot, criteria, changedIgnoredPaths };
  }

  const progress = getMetricProgress(store.manifest);
  const metric = progress && { progress, measurement: await runner.measure(snapshot) };
  const value = metric?.measurement.value;
  if (!run || (progress && (value === undefined || !isImprovement(progress, value))))
    return { snapshot, criteria, metric };
  if (!config.proof) {
    const runs = { candidate: summarizeRun(run) };
    return { snapshot, criteria, metric, evidence: { finding: "not-verified", testCount: 0, testNames: [], runs } };
  }
  const { violations, ...decision } = await verifyWork(context, runner, { base, snapshot, split, candidate: run });
  return { snapshot, criteria, metric, ...decision, violations: violations.map(describeTestViolation) };
}

/** Lists the ignored paths in which the workspace differs from a clean copy, apart from caches. */
async function listChangedIgnoredPaths({ store, workspace }: TaskContext, { tree }: Snapshot): Promise<string[]> {
  const paths = (await workspace.listChangedIgnoredFiles(tree)).map(decodeRawPath);
  const isRelevant = (path: string): boolean =>
    !/(^|\/)(__pycache__|\.\w+_cache|\.vite(-temp)?)\//.test(path) && !matchesAnyPath(store.manifest.intended, path);
  return collapseToDirectories(paths.filter(isRelevant));
}

/** Work with a `blocking` violation is not committed. */
async function findPathViolations(
  context: TaskContext,
  snapshot: Snapshot,
  changedPaths: string[],
  scan: WorkScan,
): Promise<{ blocking: Violation[]; other: Violation[] }> {
  const { manifest } = context.store;
  const isDeclared = (path: string): boolean => matchesAnyPath(manifest.intended, path);
  const metricScripts = listCommandScripts(getMetricProgress(manifest)?.command, manifest);
  const changedScripts = changedPaths.filter((path) => metricScripts.includes(path));
  const repositories = manifest.worktree ? await findUncommittableRepositories(context, changedPaths) : [];
  return {
    blocking: [
      ...createPathViolations("oversized", snapshot.oversized ?? [], () => false),
      ...createPathViolations("secret", scan.secrets, isDeclared),
      ...createPathViolations("conflictMarker", scan.conflictMarkers, isDeclared),
      ...createPathViolations("ignoredCollision", await findIgnoredCollisions(manifest, changedPaths), isDeclared),
    ],
    other: [
      ...createPathViolations("workspacePath", scan.workspacePaths, isDeclared),
      ...createPathViolations("metricScript", changedScripts, isDeclared),
      ...createPathViolations("nestedRepository", repositories, isDeclared),
    ],
  };
}

/** A commit can record only which commit a submodule is at, and only one that the user can fetch is of any use. */
async function findUncommittableRepositories({ workspace }: TaskContext, changedPaths: string[]): Promise<string[]> {
  const repositories = new Set(
    changedPaths.flatMap((path) => findNestedRepository(workspace.root, encodeRawPath(path)) ?? []),
  );
  const uncommittable: string[] = [];
  for (const path of [...repositories].map(decodeRawPath)) {
    const git = new Git(join(workspace.root, path));
    const isClean = (await git.tryRun(["status", "--porcelain"])) === "";
    const isPushed = (await git.tryRun(["rev-list", "--max-count=1", "HEAD", "--not", "--remotes", "--tags"])) === "";
    if (!isClean || !isPushed) uncommittable.push(path);
  }
  return uncommittable;
}

async function listLfsPaths({ workspace }: TaskContext, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  using index = workspace.store.openIndex(workspace.root);
  const input = joinFields(paths.map(encodeRawPath));
  // Each result has three fields: the path, the attribute and its value.
  const fields = await index.git.listPaths(["check-attr", "-z", "--stdin", "filter"], { input });
  return fields.filter((_, position) => position % 3 === 0 && fields[position + 2] === "lfs");
}
