// The messages of the commits that `merge` creates.

import { SQUASH_TRAILER } from "../../git/merge-commits.ts";
import { decodeRawPath } from "../../git/paths.ts";
import { listChangeDescriptions } from "../../report/change-description.ts";
import type { Manifest } from "../../state/manifest.ts";
import { hasHook } from "../../supervisor/commit-hooks.ts";
import { buildCommitMessage, isConventional } from "../../supervisor/commit-message.ts";
import type { TaskContext } from "../../supervisor/task-context.ts";
import type { CommitDraft } from "./merge-hooks.ts";

/** The subject is git's default, which commit message linters accept. */
export function buildMergeMessage(manifest: Manifest): string {
  const subjects = listChangeDescriptions(manifest).map(({ subject }) => `* ${subject}`);
  const paragraphs = [
    `Merge branch '${manifest.worktree?.branch}'`,
    subjects.join("\n"),
    `Night-watch: ${manifest.slug}`,
  ];
  return paragraphs.filter(Boolean).join("\n\n");
}

/** `tip` is the branch's commit that is squashed. */
export async function buildSquashMessage(
  context: TaskContext,
  manifest: Manifest,
  { tree, parents: [head] }: Omit<CommitDraft, "message">,
  tip: string,
): Promise<string> {
  const { store } = context.workspace;
  const [description, ...others] = listChangeDescriptions(manifest);
  const summary =
    description && others.length > 0
      ? [manifest.title, "", ...[description, ...others].map(({ subject }) => `- ${subject}`)].join("\n")
      : `${description?.subject ?? manifest.title}\n\n${description?.body ?? ""}`;
  const headSubject = await store.git.run(["log", "-1", "--no-show-signature", "--format=%s", head]);
  return buildCommitMessage({
    summary,
    paths: (await store.diffTrees(head, tree)).map(({ path }) => decodeRawPath(path)),
    trailer: `Night-watch: ${manifest.slug}\n${SQUASH_TRAILER}: ${tip}`,
    isConventional: isConventional(headSubject) || (await hasHook(context, "commit-msg")),
  });
}
