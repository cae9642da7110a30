// Rebases commits inside the task's store, with no working directory.

import { getSigningFlag } from "./branch.ts";
import { mergeTrees } from "./merge.ts";
import type { ObjectStore } from "./object-store.ts";

const COMMIT_FORMAT = ["%H", "%T", "%an", "%ae", "%ad", "%B"];

export interface CommitRange {
  /** The commits after `from`, up to `tip`, are replayed on top of `onto`. */
  from: string;
  tip: string;
  onto: string;
}

export interface Replay {
  tip: string;
  /** The new commit for each original one. A commit whose changes `onto` already has is dropped. */
  commits: Map<string, string>;
  /** False if a commit conflicts. Neither it nor any later one is replayed. */
  isComplete: boolean;
}

/** Keeps each commit's author and message, and signs it if the user's commits are signed. Runs no hook. */
export async function replayCommits(store: ObjectStore, { from, tip, onto }: CommitRange): Promise<Replay> {
  const { git } = store;
  const logOptions = ["-z", "--reverse", "--first-parent", "--no-show-signature", "--encoding=UTF-8", "--date=raw"];
  const format = `--format=${COMMIT_FORMAT.join("%x00")}`;
  const fields = await git.listPaths(["log", ...logOptions, format, tip, `^${from}`, `^${onto}`]);
  const signingFlag = await getSigningFlag(git);
  const commits = new Map<string, string>();
  let head = onto;
  for (let index = 0; index < fields.length; index += COMMIT_FORMAT.length) {
    const [commit = "", theirs = "", name, email, date, message] = fields.slice(index, index + COMMIT_FORMAT.length);
    const revisions = await git.run(["rev-parse", `${commit}^`, `${commit}^^{tree}`, `${head}^{tree}`]);
    const [parent, base = "", ours = ""] = revisions.split("\n");
    const { tree, conflicts } = await mergeTrees(store, { base, ours, theirs });
    if (conflicts.length > 0) return { tip: head, commits, isComplete: false };
    if (tree === ours) continue;
    const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date };
    const commitTree = ["commit-tree", signingFlag, "-p", head, tree];
    head = parent === head ? commit : await git.withEnv(author).run(commitTree, { input: message });
    commits.set(commit, head);
  }
  return { tip: head, commits, isComplete: true };
}
