// Merges one task's branch: builds the merge outside the checkout, verifies it, and then moves the user's branch.

import { join } from "node:path";
import { formatExitStatus } from "../../../process/exit-status.ts";
import { readExcerpt } from "../../../text/excerpt.ts";
import { formatPathList } from "../../../text/format.ts";
import { getErrorMessage } from "../../../util/errors.ts";
import { LIMITS } from "../../../util/limits.ts";
import { getSigningFlag } from "../../git/branch.ts";
import { Git } from "../../git/client.ts";
import { mergeBranches, redirectObjects } from "../../git/merge-commits.ts";
import { getBranchCommits } from "../../git/merge-status.ts";
import { copyCommits } from "../../git/objects.ts";
import { type BranchHead, fastForwardCheckout } from "../../isolation/fast-forward.ts";
import type { TaskView } from "../../report/task-view.ts";
import { recordMergeFailure } from "../../state/merge-failure.ts";
import type { ScriptResult, Snapshot } from "../../state/rounds.ts";
import type { TaskContext } from "../../supervisor/task-context.ts";
import { CriteriaRunner } from "../../verify/criteria-runner.ts";
import { installDependencies } from "../../verify/dependencies.ts";
import { hasPassed, listTests } from "../../verify/run-results.ts";
import { createTaskClassifier, WorkSplit } from "../../verify/split-work.ts";
import { formatTestNames } from "../../verify/violations.ts";
import type { MergeCopy } from "./merge-copy.ts";
import { type CommitDraft, runMergeHooks } from "./merge-hooks.ts";
import { buildMergeMessage, buildSquashMessage } from "./merge-message.ts";
import { createSkip, type MergeOutcome, type SkippedMerge } from "./outcome.ts";

const OUTPUT_EXCERPT = { lines: 12, chars: 2000 };

export interface MergeAttempt {
  view: TaskView;
  /** The commit of the task's branch to merge. */
  tip: string;
  target: BranchHead;
  squash: boolean;
  copy: MergeCopy;
  /** Called before the copy is prepared and the criteria run. */
  onVerify(): void;
}

/** Returns undefined if the user's branch has moved since `target` was read. */
export async function mergeBranch(attempt: MergeAttempt): Promise<MergeOutcome | undefined> {
  const { view, tip, target, squash, copy } = attempt;
  const { task, manifest } = view;
  const rebaseCommand = `night-watch resume ${task.slug} --rebase`;
  const retryCommand = `night-watch merge ${task.slug}`;
  const userGit = new Git(manifest.checkout.root);
  // This client has the user's attributes, identity and signing key, and leaves no object in their repository.
  const git = await redirectObjects(userGit, join(copy.store.path, "objects"));

  const [merge] = await mergeBranches(git, target.commit, [getBranchCommits(manifest, tip)]);
  if (!merge) return createSkip("conflict", `The branch has no common history with ${target.branch}.`, rebaseCommand);
  if (!merge.tree) {
    const reason = `The branch conflicts with ${target.branch} in ${formatPathList(merge.conflicts)}.`;
    return createSkip("conflict", reason, rebaseCommand);
  }
  if (merge.tree === (await git.run(["rev-parse", `${target.commit}^{tree}`]))) return { kind: "already-merged" };
  const mode = await readFastForwardMode(git, target.branch);
  if (mode === "only" && !squash && !(await git.isAncestor(target.commit, tip))) {
    const reason = `The branch is behind ${target.branch}, and your git config allows only fast-forward merges.`;
    return createSkip("not-fast-forward", reason, rebaseCommand);
  }

  attempt.onVerify();
  const context = await copy.openContext(task, manifest);
  let snapshot = await copy.prepareSnapshot(context, task, target.commit, merge.tree);
  const installFailure = await installMergedDependencies(context, attempt, merge.tree, snapshot);
  if (installFailure) return installFailure;
  let draft: CommitDraft | undefined;
  // Only the tip is verified, so a merge commit keeps a branch's earlier commits off the first-parent history.
  const isSingleCommit = (await git.tryRun(["rev-parse", `${tip}^@`])) === target.commit;
  const isFastForward = !squash && (mode === "only" || (mode === "allowed" && isSingleCommit));
  if (!isFastForward) {
    const hookResult = await runMergeHooks(context, await draftCommit(context, attempt, merge.tree), snapshot);
    context.stopSignal.throwIfAborted();
    if (hookResult.kind === "rejected") {
      return createSkip("hook", `The ${hookResult.hook} hook rejected the merge.`, retryCommand, hookResult.output);
    }
    draft = hookResult.draft;
    if (draft.tree !== merge.tree) snapshot = await copy.prepareSnapshot(context, task, target.commit, draft.tree);
  }
  const criteriaFailure = await runCriteria(context, attempt, snapshot);
  if (criteriaFailure) return criteriaFailure;

  const commit = draft ? await createCommit(git, draft) : tip;
  if (draft) await copyCommits(git, userGit, commit, target.commit);
  context.stopSignal.throwIfAborted();
  try {
    const hasMoved = await fastForwardCheckout(manifest.checkout, target, commit);
    return hasMoved ? { kind: "merged", commit, isVerified: manifest.config.criteria !== undefined } : undefined;
  } catch (error) {
    return createSkip("checkout", "git could not update your checkout.", retryCommand, getErrorMessage(error));
  }
}

/** Reads `merge.ff`, which a fast-forward flag in the `mergeOptions` of `branch` overrides. */
async function readFastForwardMode(git: Git, branch: string): Promise<"allowed" | "never" | "only"> {
  const [options = "", setting] = await Promise.all([
    git.tryRun(["config", `branch.${branch}.mergeOptions`]),
    git.tryRun(["config", "--type=bool-or-str", "merge.ff"]),
  ]);
  const flag = options.split(/\s+/).findLast((option) => ["--ff", "--no-ff", "--ff-only"].includes(option));
  const value = flag ?? setting;
  if (value === "--no-ff" || value === "false") return "never";
  return value === "--ff-only" || value === "only" ? "only" : "allowed";
}

async function draftCommit(context: TaskContext, attempt: MergeAttempt, tree: string): Promise<CommitDraft> {
  const { view, tip, target, squash } = attempt;
  if (!squash) return { tree, parents: [target.commit, tip], message: buildMergeMessage(view.manifest) };
  const draft: Omit<CommitDraft, "message"> = { tree, parents: [target.commit] };
  return { ...draft, message: await buildSquashMessage(context, view.manifest, draft, tip) };
}

async function createCommit(git: Git, { tree, parents, message }: CommitDraft): Promise<string> {
  const parentFlags = parents.flatMap((parent) => (parent ? ["-p", parent] : []));
  return git.run(["commit-tree", await getSigningFlag(git), ...parentFlags, tree], { input: `${message}\n` });
}

async function installMergedDependencies(
  context: TaskContext,
  attempt: MergeAttempt,
  tree: string,
  snapshot: Snapshot,
): Promise<SkippedMerge | undefined> {
  const { copy, view } = attempt;
  if (!view.manifest.config.criteria) return undefined;
  const split = await WorkSplit.create(copy.store, copy.initialCommit, tree, createTaskClassifier(view.manifest));
  const failure = await installDependencies(context, snapshot, split, context.stopSignal);
  context.stopSignal.throwIfAborted();
  if (!failure) return undefined;
  const { command, result } = failure;
  const reason = `The merged dependencies could not be installed: ${command} ${formatExitStatus(result.ending)}.`;
  return recordFailure(attempt, reason, formatOutputExcerpt(result));
}

async function runCriteria(
  context: TaskContext,
  attempt: MergeAttempt,
  snapshot: Snapshot,
): Promise<SkippedMerge | undefined> {
  if (!attempt.view.manifest.config.criteria) return undefined;
  using runner = new CriteriaRunner(context, context.stopSignal);
  const { run } = await runner.runCandidate(snapshot);
  context.stopSignal.throwIfAborted();
  if (hasPassed(run)) return undefined;
  const reason = `The criteria ${formatExitStatus(run.result.ending)} on the merge with ${attempt.target.branch}.`;
  const failedTests = listTests(run, "failed");
  const testNames = failedTests.length > 0 ? `Failing tests: ${formatTestNames(failedTests)}.\n` : "";
  return recordFailure(attempt, reason, testNames + formatOutputExcerpt(run.result));
}

function formatOutputExcerpt({ output, log }: ScriptResult): string {
  if (!log) return output;
  const excerpt = readExcerpt({ path: log, maxBytes: LIMITS.scriptLogBytes }, OUTPUT_EXCERPT);
  return `${excerpt}\nFull log: ${log}`;
}

function recordFailure({ view: { task }, tip }: MergeAttempt, reason: string, output: string): SkippedMerge {
  recordMergeFailure(task, tip);
  return createSkip("criteria", reason, `night-watch resume ${task.slug} --rebase`, output);
}
