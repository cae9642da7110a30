// Prepares a run: creates the copies, takes in what the user has changed since the last run, and records the baseline.
// The result is stored in one write, so after a crash the whole step is repeated.

import { existsSync } from "node:fs";
import { formatPathList } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { readBranchTip } from "../git/branch.ts";
import { Git } from "../git/client.ts";
import { createStore } from "../git/create-store.ts";
import { shareIgnoreRules } from "../git/ignore-rules.ts";
import { decodeRawPath } from "../git/paths.ts";
import { readCheckoutState } from "../isolation/apply.ts";
import { commitInitialFiles, resetHead } from "../isolation/copy-repository.ts";
import { overwritePath } from "../isolation/file-operations.ts";
import { explainRefusedWrite } from "../isolation/sandbox/read-only-error.ts";
import { overlayDirectory, removeWorkspace, storeWorkerCommits } from "../isolation/store-workspace.ts";
import type { Manifest, Worktree } from "../state/manifest.ts";
import { getMetric } from "../state/metric.ts";
import type { Snapshot } from "../state/rounds.ts";
import { CriteriaRunner } from "../verify/criteria-runner.ts";
import { describeMetricFailure } from "../verify/metric.ts";
import { findModifiedProtectedFiles, renewPins } from "../verify/protected-files.ts";
import { hasTestResults } from "../verify/run-results.ts";
import { countTestFiles } from "../verify/split-work.ts";
import { publishCommit } from "./commit.ts";
import { createCopies, runSetup } from "./create-copies.ts";
import { assertCriteriaCommandExists, dropFailedDetectedCriteria } from "./initial-criteria.ts";
import { type MovedTask, moveTask } from "./move-task.ts";
import { readBranchState, rebaseOntoTarget } from "./rebase.ts";
import { storeWork } from "./store-work.ts";
import type { TaskContext } from "./task-context.ts";

type Baseline = NonNullable<Manifest["baseline"]>;

export async function prepareRun(context: TaskContext): Promise<void> {
  const { task, store, workspace, secrets, stopSignal } = context;
  const { checkout, config, shift } = store.manifest;
  await createStore(workspace.store, checkout);
  await retirePreviousWorkspace(context);
  await rebaseOntoTarget(context);

  const worktree = await readBranchState(store.manifest);
  const checkoutState = await readCheckoutState(checkout);
  const tree = config.inPlace
    ? await initializeInPlace(context)
    : await createCopies(context, worktree?.published?.commit);
  if (!config.inPlace) await completeRepository(context, tree);
  const commit = (await workspace.git.readHead())?.commit;
  await secrets.collect(workspace.store, config.worktreeSetup ? [checkout.root, workspace.root] : [checkout.root]);

  const { base, conflicts, changes } = await carryOverWork(context, tree);
  const work = changes.unfinished ?? changes.latest ?? base;
  const changedPaths = await workspace.store.diffTrees(base.tree, work.tree);
  await restoreWorkerCommits(context, commit);
  await workspace.restoreSnapshot(tree, work);
  await renewPins(task, store.manifest, new Set(changedPaths.map(({ path }) => decodeRawPath(path))));
  if (!config.inPlace) overlayDirectory(task.ignoredFilesDirectory, workspace.root);

  const baseline = await recordBaseline(context, base);
  if (stopSignal.aborted) return;
  store.save({
    ...changes,
    unfinished: undefined,
    baseline: { ...baseline, checkoutState },
    ...dropFailedDetectedCriteria(store.manifest, { ...baseline, checkoutState }),
    worktree: worktree?.published && { ...worktree, published: { ...worktree.published, tree } },
    prepared: { run: shift.n, tree, commit, conflicts },
  });
}

/** Takes in the user's edits in a halted task's worktree, and deletes the previous run's workspace. */
async function retirePreviousWorkspace(context: TaskContext): Promise<void> {
  const { task, store, workspace } = context;
  await storeWork(context);
  const { prepared, baseline, worktree } = store.manifest;
  if (prepared?.storedTree && baseline && worktree && existsSync(workspace.root)) {
    const { tree } = await workspace.takeSnapshot();
    const change = { from: prepared.storedTree, to: tree };
    for (const path of await workspace.listChangedIgnoredFiles(tree)) {
      overwritePath(workspace.root, task.suppliedFilesDirectory, path);
      overwritePath(workspace.root, task.ignoredFilesDirectory, path);
    }
    const { base, changes } = await moveTask(context, change, baseline);
    const workerCommit = await storeWorkerCommits(workspace);
    await publishUserCommits(context, worktree, workerCommit);
    store.save({ ...changes, baseline: { ...baseline, snapshot: base }, workerCommit, prepared: undefined });
  } else if (prepared) {
    store.save({ prepared: undefined });
  }
  await removeWorkspace(store.manifest);
}

/** The worktree has a repository of its own, so what the user committed there is not on the branch yet. */
async function publishUserCommits(context: TaskContext, worktree: Worktree, head: string | undefined): Promise<void> {
  const { workerCommit, checkout } = context.store.manifest;
  const published = worktree.published?.commit ?? worktree.baseCommit;
  const tip = await readBranchTip(new Git(checkout.root), worktree.branch);
  // The worker's unpublished commits have not been checked for secrets. They go out with the next round's commit.
  const buildsOnBranch = tip === published && (workerCommit ?? published) === published;
  if (!head || head === published || !buildsOnBranch) return;
  if (await context.workspace.git.isAncestor(published, head)) await publishCommit(context, worktree, head);
}

async function initializeInPlace(context: TaskContext): Promise<string> {
  const { store, workspace } = context;
  if (!store.manifest.baseline) await runSetup(context, workspace.root);
  return workspace.initialize();
}

async function completeRepository({ store, workspace }: TaskContext, tree: string): Promise<void> {
  const { checkout } = store.manifest;
  shareIgnoreRules(workspace.store, workspace.root);
  if (!checkout.gitDir) await commitInitialFiles(workspace.git, tree);
}

/** `tree` is the new workspace, which has the user's current files and whatever work has been delivered to them. */
async function carryOverWork(context: TaskContext, tree: string): Promise<MovedTask> {
  const { baseline, worktree, delivery } = context.store.manifest;
  if (!baseline) return { base: { tree }, conflicts: [], changes: { latest: { tree } } };
  const deliveredTree = worktree ? worktree.published?.tree : delivery?.tree;
  const moved = await moveTask(context, { from: deliveredTree ?? baseline.snapshot.tree, to: tree }, baseline);
  if (delivery && !worktree) moved.changes.delivery = { ...delivery, tree };
  return moved;
}

/** The worker gets its commits back if they still build on the workspace's HEAD. Their content is in the work anyway. */
async function restoreWorkerCommits({ store, workspace }: TaskContext, head: string | undefined): Promise<void> {
  const { workerCommit, config } = store.manifest;
  if (config.inPlace || !head || !workerCommit || workerCommit === head) return;
  if (await workspace.git.isAncestor(head, workerCommit)) await resetHead(workspace.git, workerCommit);
}

async function recordBaseline(context: TaskContext, base: Snapshot): Promise<Baseline> {
  const { task, store, workspace, stopSignal } = context;
  const { config, baseline: previous } = store.manifest;
  const testFileCount = countTestFiles(await workspace.store.listTreePaths(base.tree), store.manifest);
  // Without a verification copy, the base exists only until the first worker has run.
  if (previous && !config.proof) return { ...previous, snapshot: base, testFileCount };

  using criteria = new CriteriaRunner(context, stopSignal);
  const run = config.criteria ? await criteria.runOnce("baseline", base) : undefined;
  if (run) assertCriteriaCommandExists(context, run.result);
  const measurement = getMetric(config) && !previous?.metric ? await criteria.measure(base) : undefined;
  if (measurement && measurement.value === undefined) {
    const output = formatSingleLine(measurement.failed.output, 300) || "none";
    const details = explainRefusedWrite(store.manifest, measurement.failed) ?? `Its output: ${output}`;
    throw new Error(`${describeMetricFailure(measurement.failed)} ${details}`);
  }
  const modifiedPins = previous ? [] : await findModifiedProtectedFiles(task, store.manifest, () => false);
  if (modifiedPins.length > 0) {
    throw new Error(
      `Pinned files changed before any worker ran: ${formatPathList(modifiedPins)}. If the criteria write them, start again without those pins.`,
    );
  }
  const metric = measurement ? { value: measurement.value, noise: measurement.noise } : previous?.metric;
  return {
    ...previous,
    snapshot: base,
    testFileCount,
    criteria: run?.result,
    hasTestResults: run && hasTestResults(run),
    metric,
  };
}
