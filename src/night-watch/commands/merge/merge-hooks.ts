// Runs the hooks that git would run for a merge commit or a squash commit, in the verification copy.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { formatExitStatus, isSuccessfulExit } from "../../../process/exit-status.ts";
import { quoteShellArgument } from "../../../process/shell.ts";
import { writeAtomic } from "../../../util/files.ts";
import { writeIndexTree } from "../../git/object-store.ts";
import { setHead } from "../../isolation/copy-repository.ts";
import { storeWorkerCommits } from "../../isolation/store-workspace.ts";
import type { Snapshot } from "../../state/rounds.ts";
import { formatGitWithHooks, hasHook } from "../../supervisor/commit-hooks.ts";
import type { TaskContext } from "../../supervisor/task-context.ts";

/** A commit that has not been created yet. A squash has one parent. */
export interface CommitDraft {
  tree: string;
  parents: [head: string, tip?: string];
  message: string;
}

export type HookResult = { kind: "accepted"; draft: CommitDraft } | { kind: "rejected"; hook: string; output: string };

/** `snapshot` has the files of `draft`. The hooks may edit the message and stage changes, as they can in git. */
export async function runMergeHooks(context: TaskContext, draft: CommitDraft, snapshot: Snapshot): Promise<HookResult> {
  const { store, workspace, verificationCopy, runner, stopSignal } = context;
  const { config, worktree } = store.manifest;
  const { git, root } = workspace;
  const [head, tip] = draft.parents;
  const messageFile = join(root, ".git", tip ? "MERGE_MSG" : "COMMIT_EDITMSG");
  const invocations = [
    { hook: tip ? "pre-merge-commit" : "pre-commit", args: [] },
    { hook: "prepare-commit-msg", args: [messageFile, tip ? "merge" : "squash"] },
    { hook: "commit-msg", args: [messageFile] },
  ];
  const isInstalled = await Promise.all(invocations.map(({ hook }) => hasHook(context, hook)));
  if (!isInstalled.includes(true)) return { kind: "accepted", draft };

  await verificationCopy.reset(snapshot);
  await setHead(git, head, worktree?.branch);
  await git.run(["read-tree", "--reset", draft.tree]);
  if (tip) writeAtomic(join(root, ".git/MERGE_HEAD"), `${tip}\n`);
  writeAtomic(messageFile, `${draft.message}\n`);
  const gitWithHooks = await formatGitWithHooks(context);
  const timeoutMs = config.criteriaTimeoutMs;
  for (const { hook, args } of invocations.filter((_, index) => isInstalled[index])) {
    const script = `${gitWithHooks} hook run --ignore-missing ${hook} -- ${args.map(quoteShellArgument).join(" ")}`;
    const options = { kind: "commit", root, directory: ".", timeoutMs, signal: stopSignal } as const;
    const { result } = await runner.runScript(script, options);
    if (!isSuccessfulExit(result.ending)) {
      return { kind: "rejected", hook, output: result.output || `The hook ${formatExitStatus(result.ending)}.` };
    }
  }
  const tree = await writeIndexTree(git);
  await storeWorkerCommits(workspace);
  const message = await git.run(["stripspace"], { input: readFileSync(messageFile) });
  return { kind: "accepted", draft: { ...draft, tree, message } };
}
