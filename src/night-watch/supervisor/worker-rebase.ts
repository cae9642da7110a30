// If a worker rebases onto newer commits or merges them, the base follows, so that they do not count as its work.
// A worker can set any ref in its workspace. So the user's repository and its remote decide which commits qualify.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { buildNonInteractiveEnv } from "../../process/non-interactive-env.ts";
import { MINUTE_MS } from "../../util/timers.ts";
import { Git } from "../git/client.ts";
import { getCommonDirectory, linkObjects } from "../git/objects.ts";
import { storeWorkerCommits } from "../isolation/store-workspace.ts";
import { type BaseMove, computeBaseMove } from "./rebase.ts";
import type { TaskContext } from "./task-context.ts";

const FETCH_TIMEOUT_MS = MINUTE_MS;
const UPSTREAM_REF = "refs/upstream";

export async function followWorkerRebase(context: TaskContext): Promise<void> {
  const { store, workspace } = context;
  const { prepared, baseline, worktree, config } = store.manifest;
  const baseCommit = worktree?.baseCommit ?? prepared?.movedBase?.commit ?? prepared?.commit;
  // In place, the target branch is the one to which the worker commits.
  if (!prepared || !baseline || !baseCommit || config.inPlace || !existsSync(join(workspace.root, ".git"))) return;
  const head = (await workspace.git.readHead())?.commit;
  if (!head || head === (worktree?.published?.commit ?? baseCommit)) return;

  const move = await findBaseMove(context, head, baseCommit);
  if (!move) return;
  const { changes } = await computeBaseMove(context, move);
  const { initialCommit = baseCommit, initialTree = baseline.snapshot.tree } = prepared.movedBase ?? {};
  store.save({ ...changes, prepared: { ...prepared, movedBase: { commit: move.onto, initialCommit, initialTree } } });
}

async function findBaseMove(context: TaskContext, head: string, baseCommit: string): Promise<BaseMove | undefined> {
  const { worktree, prepared } = context.store.manifest;
  const { git } = context.workspace.store;
  const publishedCommit = worktree?.published?.commit ?? baseCommit;
  const onto = await findLastTargetCommit(context, head, publishedCommit);
  if (!onto) return undefined;
  if (!(await git.isAncestor(onto, publishedCommit))) {
    const from = await git.tryRun(["merge-base", baseCommit, onto]);
    return from ? { from, onto, forkPoint: from } : undefined;
  }
  // The base moves back only if the worker has undone its own rebase.
  const initialCommit = prepared?.movedBase?.initialCommit;
  const isUndone =
    initialCommit && !(await git.isAncestor(baseCommit, head)) && (await git.isAncestor(initialCommit, onto));
  return isUndone ? { from: baseCommit, onto, forkPoint: baseCommit } : undefined;
}

/** Returns the newest commit in the history of `head` that is on the target branch or its upstream. */
async function findLastTargetCommit(
  context: TaskContext,
  head: string,
  publishedCommit: string,
): Promise<string | undefined> {
  const { workspace } = context;
  const { checkout, worktree, baseline } = context.store.manifest;
  const branch = worktree?.targetBranch ?? baseline?.checkoutState?.branch;
  if (!branch || !checkout.gitDir) return undefined;
  const userGit = new Git(checkout.root);
  const format = "--format=%(objectname) %(upstream) %(upstream:remotename) %(upstream:remoteref)";
  const [tip, trackingRef, remote, remoteRef] = (
    (await userGit.tryRun(["for-each-ref", format, `refs/heads/${branch}`])) ?? ""
  ).split(" ");
  if (!tip) return undefined;
  const trackedTip = trackingRef ? await userGit.tryRun(["rev-parse", "--verify", trackingRef]) : undefined;
  const tips = trackedTip ? [tip, trackedTip] : [tip];
  await storeWorkerCommits(workspace);
  linkObjects(getCommonDirectory(checkout.gitDir), workspace.store.path);

  const { git } = workspace.store;
  if (
    trackingRef &&
    remote &&
    remoteRef &&
    (await hasFetchedCommits(context, trackingRef, [...tips, publishedCommit]))
  ) {
    if (await fetchUpstream(context, remote, remoteRef, head)) tips.push(UPSTREAM_REF);
  }
  return git.tryRun(["merge-base", head, ...tips]);
}

/** Whether the workspace's HEAD has commits that the worker fetched, and that are not in any of `knownCommits`. */
async function hasFetchedCommits(
  { workspace: { git } }: TaskContext,
  trackingRef: string,
  knownCommits: string[],
): Promise<boolean> {
  for (const ref of [trackingRef, "FETCH_HEAD"]) {
    const commit = await git.tryRun(["merge-base", "HEAD", ref]);
    if (commit && (await git.tryRun(["rev-list", "--max-count=1", commit, "--not", ...knownCommits]))) return true;
  }
  return false;
}

/** Fetches into the store, and returns whether that succeeded. If it fails, the commits count as the worker's. */
function fetchUpstream(context: TaskContext, remote: string, remoteRef: string, head: string): Promise<boolean> {
  const { store, workspace, stopSignal } = context;
  // A remote's URL may be relative to the checkout.
  const git = workspace.store.git.withEnv(buildNonInteractiveEnv({}), store.manifest.checkout.root);
  const options = ["--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=", `--negotiation-tip=${head}`];
  const args = ["fetch", ...options, "--", remote, `+${remoteRef}:${UPSTREAM_REF}`];
  return git.run(args, { timeoutMs: FETCH_TIMEOUT_MS, signal: stopSignal }).then(
    () => !stopSignal.aborted,
    () => false,
  );
}
