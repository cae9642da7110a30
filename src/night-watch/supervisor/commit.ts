// Commits a round in the workspace, and publishes the commit to the task's branch in the user's repository.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { formatExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import { quoteShellArgument } from "../../process/shell.ts";
import { createLineSplitter } from "../../text/lines.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { writeAtomic } from "../../util/files.ts";
import { LIMITS } from "../../util/limits.ts";
import { moveBranch } from "../git/branch.ts";
import { Git } from "../git/client.ts";
import { copyCommits, getCommonDirectory, linkLfsObjects } from "../git/objects.ts";
import { stageWork } from "../git/stage-work.ts";
import { setHead } from "../isolation/copy-repository.ts";
import { storeWorkerCommits } from "../isolation/store-workspace.ts";
import { getExpectedTip, type Worktree } from "../state/manifest.ts";
import type { CompletedRound, RoundFailure, Snapshot } from "../state/rounds.ts";
import { isCompleted } from "../state/rounds.ts";
import { formatGitWithHooks, hasHook } from "./commit-hooks.ts";
import { buildCommitMessage, isConventional } from "./commit-message.ts";
import type { TaskContext } from "./task-context.ts";

const COMMIT_FAILURE: RoundFailure = { cause: "commit", reason: "The round could not be committed." };

export type CommitResult = Pick<CompletedRound, "commit" | "commitRefusal"> & { failure?: RoundFailure };

/** The pre-commit hook has already accepted `snapshot`. Throws if the branch cannot be updated. */
export async function commitRound(context: TaskContext, snapshot: Snapshot, summary: string): Promise<CommitResult> {
  const { store } = context;
  const { worktree, rounds } = store.manifest;
  if (!worktree) return {};
  const previousCommit = rounds.filter(isCompleted).findLast(({ commit }) => commit)?.commit ?? worktree.baseCommit;
  let commit: string;
  try {
    commit = await createCommit(context, worktree, snapshot, summary);
  } catch (error) {
    return { commitRefusal: getErrorMessage(error), failure: COMMIT_FAILURE };
  }
  await publishCommit(context, worktree, commit);
  const published = { commit, tree: snapshot.tree };
  store.save({ worktree: { ...worktree, published, replacedCommit: undefined, rebaseConflicts: undefined } });
  return commit === previousCommit ? {} : { commit };
}

/** Returns the workspace's new HEAD. Throws with git's output if the commit is refused. */
async function createCommit(
  context: TaskContext,
  worktree: Worktree,
  { tree }: Snapshot,
  summary: string,
): Promise<string> {
  const { task, store, workspace, runner, stopSignal } = context;
  const { prepared, rounds, config, plan } = store.manifest;
  const { git, root } = workspace;
  const published = worktree.published?.commit ?? worktree.baseCommit;
  const workerHead = await storeWorkerCommits(workspace);
  if (!workerHead) throw new Error(`The repository in ${root} is missing or damaged.`);
  let head = (await isPublishable(context, worktree, workerHead, tree)) ? workerHead : published;
  // Every process of the round has been killed, so a lock can only be left over from a killed git.
  rmSync(join(root, ".git/index.lock"), { force: true });
  const initial = { tree: prepared?.tree ?? tree, commit: prepared?.commit ?? worktree.baseCommit };
  const stageOnHead = async (): Promise<string[]> => {
    await setHead(git, head, worktree.branch);
    return stageWork(git, { store: workspace.store, initial, head, tree });
  };
  let paths = await stageOnHead();
  // A plan's pass is one commit. An existing one stays only if it has all of the work, as it does after a crash.
  if (
    plan &&
    head !== published &&
    (paths.length > 0 || (await git.tryRun(["rev-parse", `${head}^@`])) !== published)
  ) {
    head = published;
    paths = await stageOnHead();
  }
  if (paths.length === 0) return head;

  const baseSubject = await git.run(["log", "-1", "--format=%s", worktree.baseCommit]);
  const needsType = isConventional(baseSubject) || (await hasHook(context, "commit-msg"));
  const trailer = `Night-watch: ${task.slug}, round ${rounds.length}`;
  const messageFile = join(root, ".git/COMMIT_EDITMSG");
  writeAtomic(messageFile, `${buildCommitMessage({ summary, paths, trailer, isConventional: needsType })}\n`);
  const [gitWithHooks, file] = [await formatGitWithHooks(context), quoteShellArgument(messageFile)];
  const script = `${gitWithHooks} hook run --ignore-missing commit-msg -- ${file} && ${gitWithHooks} commit --quiet --no-verify --file ${file}`;
  const options = {
    kind: "commit",
    root,
    directory: ".",
    timeoutMs: config.criteriaTimeoutMs,
    signal: stopSignal,
  } as const;
  const { result } = await runner.runScript(script, options);
  if (!isSuccessfulExit(result.ending))
    throw new Error(result.output || `git commit ${formatExitStatus(result.ending)}.`);
  return (await storeWorkerCommits(workspace)) ?? head;
}

/**
 * Whether the worker's own commits can go to the user's repository. They are replaced by one commit if they drop the
 * base commit, or if their history has a secret, or a file such as build output that the final tree no longer has.
 */
async function isPublishable(context: TaskContext, worktree: Worktree, head: string, tree: string): Promise<boolean> {
  const { workspace, secrets } = context;
  const { git } = workspace.store;
  const published = worktree.published?.commit ?? worktree.baseCommit;
  if (head === published) return true;
  if (!(await git.isAncestor(worktree.baseCommit, head))) return false;
  const range = `${published}..${head}`;
  const [addedPaths, diskUsage, treePaths] = await Promise.all([
    git.listFields(["log", "-z", "--format=", "--name-only", "--diff-filter=A", "-M", range]),
    git.run(["rev-list", "--objects", "--disk-usage", "--missing=allow-any", range]),
    workspace.store.listTreePaths(tree),
  ]);
  if (addedPaths.some((path) => !treePaths.has(path)) || Number(diskUsage) > LIMITS.newFileBytes) return false;

  let hasSecret = false;
  const onStdout = createLineSplitter(
    (line) => {
      hasSecret ||= secrets.findSecrets(line).length > 0;
    },
    { maxBytes: LIMITS.newFileBytes },
  );
  await git.run(["log", "--format=%B", "--patch", "--unified=0", "--no-ext-diff", "--no-textconv", range], {
    onStdout,
  });
  return !hasSecret;
}

export async function publishCommit(
  { store, workspace }: TaskContext,
  worktree: Worktree,
  commit: string,
): Promise<void> {
  const { root, gitDir = "" } = store.manifest.checkout;
  const git = new Git(root);
  const { branch, baseCommit, replacedCommit } = worktree;
  // A base that has moved may be a commit of the upstream, which the user has not fetched.
  const knownCommit = replacedCommit ?? baseCommit;
  if (commit !== knownCommit) {
    await copyCommits(workspace.store.git, git, commit, knownCommit);
    linkLfsObjects(workspace.store.path, getCommonDirectory(gitDir));
  }
  await moveBranch(git, branch, commit, getExpectedTip(worktree));
}
