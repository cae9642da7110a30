// The section of the reviewer's prompt that lists the task's commits, so that it can judge a goal that concerns them.

import { formatCodeBlock } from "../../../text/fence.ts";
import { sanitizeText } from "../../../text/sanitize.ts";
import type { Git } from "../../git/client.ts";
import type { Manifest } from "../../state/manifest.ts";
import { formatSection } from "./sections.ts";

const MAX_COMMITS = 20;

/** `git` is the client of the workspace's repository. Returns an empty string if the task has no commits. */
export async function formatCommitSection(git: Git, { worktree, prepared, config, plan }: Manifest): Promise<string> {
  const baseCommit = worktree?.baseCommit ?? prepared?.commit;
  // In a plan, the supervisor replaces the worker's commits with one for each pass.
  if (!baseCommit || plan) return "";
  const options = ["--no-show-signature", "--format=%h %<(100,trunc)%s", `--max-count=${MAX_COMMITS + 1}`];
  const log = await git.tryRun(["log", ...options, `${baseCommit}..HEAD`, "--"]);
  if (!log) return "";
  const lines = log.split("\n").map((line) => sanitizeText(line).trimEnd());
  return formatSection(
    "Commits since the task began, newest first",
    formatCodeBlock(lines.slice(0, MAX_COMMITS).join("\n")),
    lines.length > MAX_COMMITS && "Older commits are omitted.",
    worktree && "Work that is not committed yet becomes one more commit.",
    !worktree && !config.inPlace && "The user receives their changes, but not the commits themselves.",
  );
}
