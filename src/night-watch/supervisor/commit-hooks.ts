// Runs the repository's pre-commit hook on the whole work before it is verified, so that what a formatter writes is
// what gets verified, and so that a worker's `--no-verify` skips nothing.

import { cpSync, existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { formatExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import { quoteShellArgument } from "../../process/shell.ts";
import { buildConfigEnv, Git } from "../git/client.ts";
import { stageWork } from "../git/stage-work.ts";
import { storeWorkerCommits } from "../isolation/store-workspace.ts";
import type { Worktree } from "../state/manifest.ts";
import type { ScriptResult, Snapshot } from "../state/rounds.ts";
import { RunCache } from "../verify/run-cache.ts";
import { formatScriptOutput } from "../verify/violations.ts";
import type { TaskContext } from "./task-context.ts";

const HOOK_WORKTREE = "night-watch-hook";
/** A hook that formats files often fails in order to say so, and passes the second time. */
const MAX_ATTEMPTS = 2;

/** Returns the workspace as the hook left it, and the hook's output if it rejected the work. */
export async function runPreCommitHook(
  context: TaskContext,
  submitted: Snapshot,
  signal: AbortSignal,
): Promise<{ snapshot: Snapshot; failure?: string }> {
  const { task, store, workspace } = context;
  const { worktree, baseline } = store.manifest;
  const cache = new RunCache(task);
  const isChecked = submitted.tree === baseline?.snapshot.tree || submitted.tree === cache.readState().hookedTree;
  if (!worktree || isChecked || !(await hasPreCommitHook(context))) return { snapshot: submitted };

  let snapshot = submitted;
  for (let attempt = 1; ; attempt++) {
    const { tree } = snapshot;
    const result = await workspace.ignoreNewFiles(() => runHookOnTree(context, worktree, tree, signal));
    snapshot = await workspace.takeSnapshot();
    if (isSuccessfulExit(result.ending)) {
      cache.updateState({ hookedTree: snapshot.tree });
      return { snapshot };
    }
    if (snapshot.tree === tree || attempt === MAX_ATTEMPTS) {
      return { snapshot, failure: formatScriptOutput(result) || `The hook ${formatExitStatus(result.ending)}.` };
    }
  }
}

/** Returns the start of a git command that uses the project's hooks. */
export async function formatGitWithHooks(context: TaskContext): Promise<string> {
  return `git -c ${quoteShellArgument(`core.hooksPath=${await findHooksDirectory(context)}`)}`;
}

/** Hooks in an ignored directory, such as husky's, may exist only in the checkout. */
async function findHooksDirectory({ store, workspace }: TaskContext): Promise<string> {
  const resolveHooks = async (git: Git): Promise<string> =>
    resolve(git.root, await git.run(["rev-parse", "--git-path", "hooks"]));
  // The client's own settings override `core.hooksPath`, so they are cleared.
  const directory = await resolveHooks(workspace.git.withEnv(buildConfigEnv([])));
  return existsSync(directory) ? directory : resolveHooks(new Git(store.manifest.checkout.root));
}

export async function hasHook(context: TaskContext, name: string): Promise<boolean> {
  if (existsSync(join(await findHooksDirectory(context), name))) return true;
  // Newer versions of git also take hooks from the config.
  return context.workspace.git.succeeds(["config", "--get-regexp", String.raw`^hook\..*\.event$`, `^${name}$`]);
}

function hasPreCommitHook(context: TaskContext): Promise<boolean> {
  return existsSync(join(context.workspace.root, ".git")) ? hasHook(context, "pre-commit") : Promise.resolve(false);
}

/** The hook gets a HEAD and an index of its own, in which all of the work is staged on top of the base commit. */
async function runHookOnTree(
  context: TaskContext,
  { baseCommit }: Worktree,
  tree: string,
  signal: AbortSignal,
): Promise<ScriptResult> {
  const { store, workspace, runner } = context;
  const { prepared, config } = store.manifest;
  const { git, root } = workspace;
  const gitDir = join(root, ".git/worktrees", HOOK_WORKTREE);
  const placeholder = join(root, ".git", HOOK_WORKTREE);
  const removeWorktree = (): void => {
    for (const path of [gitDir, placeholder]) rmSync(path, { recursive: true, force: true });
  };
  using cleanUp = new DisposableStack();
  cleanUp.defer(removeWorktree);
  removeWorktree();
  await git.run(["worktree", "add", "--quiet", "--detach", "--no-checkout", placeholder, baseCommit]);
  cpSync(join(root, ".git/index"), join(gitDir, "index"), { preserveTimestamps: true });
  const head = (await storeWorkerCommits(workspace)) ?? baseCommit;
  const initial = { tree: prepared?.tree ?? tree, commit: prepared?.commit ?? baseCommit };
  await stageWork(git.withEnv({ GIT_DIR: gitDir, GIT_WORK_TREE: root }), {
    store: workspace.store,
    initial,
    head,
    tree,
  });

  const variables = `GIT_DIR=${quoteShellArgument(gitDir)} GIT_WORK_TREE=${quoteShellArgument(root)}`;
  const script = `env ${variables} ${await formatGitWithHooks(context)} hook run --ignore-missing pre-commit`;
  const options = { kind: "commit", root, directory: ".", timeoutMs: config.criteriaTimeoutMs, signal } as const;
  return (await runner.runScript(script, options)).result;
}
