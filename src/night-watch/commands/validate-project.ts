// The checks of the project that `start` makes while the user is still there.

import { existsSync, lstatSync, mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { buildNonInteractiveEnv } from "../../process/non-interactive-env.ts";
import { createLineSplitter } from "../../text/lines.ts";
import { listDirectory } from "../../util/files.ts";
import { LIMITS } from "../../util/limits.ts";
import { assertCanCommit } from "../git/branch.ts";
import { Git } from "../git/client.ts";
import { getExcludeOptions } from "../git/ignore-rules.ts";
import type { Checkout } from "../state/manifest.ts";

/** Returns the commit from which the task's branch starts. Throws if the project cannot have such a branch. */
export async function findBaseCommit(project: string, { root, gitDir }: Checkout): Promise<string> {
  if (!gitDir) throw new Error("--worktree needs a git repository. Run git init and commit, or omit the flag.");
  const git = new Git(root, buildNonInteractiveEnv(process.env));
  const commit = (await git.readHead())?.commit;
  if (!commit) throw new Error("--worktree needs a commit to start from. Commit first, or omit the flag.");
  const isCommitted = await git.succeeds(["cat-file", "-e", `${commit}:${relative(root, project)}`]);
  if (!isCommitted && listDirectory(project).length > 0) {
    throw new Error(
      `Nothing in ${project} is committed, so a worktree would lack it. Commit first, or omit --worktree.`,
    );
  }
  await assertCanCommit(git);
  return commit;
}

/** Refuses a directory that is not a project, such as a home directory with a stray `.git`, before it is copied. */
export async function assertProjectSize({ root, gitDir }: Checkout): Promise<void> {
  const limitReached = new AbortController();
  let fileCount = 0;
  let totalBytes = 0;
  const countFile = (path: string): void => {
    const size = lstatSync(join(root, path), { throwIfNoEntry: false })?.size ?? 0;
    // A larger file is treated as ignored.
    if (size <= LIMITS.newFileBytes) totalBytes += size;
    fileCount++;
    if (fileCount > LIMITS.untrackedFiles || totalBytes > LIMITS.untrackedBytes) limitReached.abort();
  };
  using emptyRepository = gitDir ? undefined : mkdtempDisposableSync(join(tmpdir(), "night-watch-"));
  if (emptyRepository) await new Git(emptyRepository.path).run(["init", "--quiet", "--bare", "--template="]);
  const git = new Git(root, { GIT_DIR: gitDir ?? emptyRepository?.path, GIT_WORK_TREE: root });
  const onStdout = createLineSplitter(countFile, { maxBytes: Number.POSITIVE_INFINITY, separator: 0 });
  await git.run(["ls-files", "-z", "--others", ...getExcludeOptions(root)], { onStdout, signal: limitReached.signal });
  if (!limitReached.signal.aborted) return;
  const limit = `${LIMITS.untrackedBytes / 2 ** 20} MB or ${LIMITS.untrackedFiles.toLocaleString("en-US")} files`;
  throw new Error(
    `The project would be ${root}, whose untracked files are over the limit of ${limit}. Have git ignore or commit them. If the project is a smaller directory, run git init there.`,
  );
}

/** A link in the place of tracked files would look like their deletion. */
export async function assertLinkPaths({ root, gitDir }: Checkout, linkPaths: string[]): Promise<void> {
  for (const path of linkPaths) {
    if (!existsSync(join(root, path))) throw new Error(`linkPaths has "${path}", which does not exist in ${root}.`);
    const tracked = gitDir && (await new Git(root).run(["--literal-pathspecs", "ls-files", "--", path]));
    if (tracked) throw new Error(`linkPaths must name ignored paths, but git tracks files in "${path}".`);
  }
}
