import { countRemainingRounds } from "../state/budget.ts";
import type { EndedState, Manifest } from "../state/manifest.ts";
import { hasWork, isApplied } from "../state/manifest.ts";
import { getMetricProgress } from "../state/metric.ts";
import type { ReasonCode } from "../state/reason-codes.ts";
import type { TaskView } from "./task-view.ts";

/** `git add -A` is not suggested, because it would also stage the user's own uncommitted files. */
const COMMIT_IN_PLACE = "git status (the work is in your checkout, for you to commit)";
const RESUME_FLAGS: Partial<Record<ReasonCode, string>> = {
  "cost-limit": "--max-cost <a higher total>",
  "token-limit": "--max-tokens <a higher total>",
  "time-limit": "--max-hours <a higher total>",
  "no-progress": '--note "<what would help>"',
  "items-skipped": '--note "<what would help>"',
  question: '--note "<your answer>"',
  "pinned-file-question": '--note "<your answer>" [--unpin <files>]',
  "copy-differs": "--no-proof",
  "setup-failed": '--setup "<command>"',
};

/** Returns the commands that the user is most likely to need next, given the task's state. */
export function suggestNextCommands({ manifest, end, isUndone, mergeStatus, mergeDetails }: TaskView): string[] {
  const { slug, worktree, checkout, delivery } = manifest;
  const formatCommand = (name: string, flags: string[] = []): string => ["night-watch", name, slug, ...flags].join(" ");
  if (!end) return [formatCommand("follow"), formatCommand("stop")];
  const hasChanges = !isUndone && hasWork(manifest);
  const inspectCommands =
    manifest.rounds.length > 0 ? [formatCommand("report"), ...(hasChanges ? [formatCommand("diff")] : [])] : [];
  const needsRebase = mergeStatus === "conflicting" || mergeDetails?.hasFailed;
  const mergeCommand = needsRebase ? formatCommand("resume", ["--rebase"]) : formatCommand("merge");
  const merge = worktree && hasChanges && mergeStatus !== "merged" ? [mergeCommand] : [];
  const apply = !worktree && hasChanges && !isApplied(manifest) ? [formatCommand("apply")] : [];
  if (end.outcome === "DONE") {
    if (mergeStatus === "merged") return [...inspectCommands, formatCommand("clean")];
    if (needsRebase) return [...inspectCommands, ...merge];
    const commit = isApplied(manifest) && checkout.gitDir ? [COMMIT_IN_PLACE] : [];
    const mergeCommands = hasChanges ? [...apply, ...commit, formatCommand("report", ["--pr"]), ...merge] : [];
    return [...inspectCommands, ...mergeCommands, formatCommand("clean")];
  }
  const resume = formatCommand("resume", suggestResumeFlags(manifest, end));
  if (end.outcome === "HALT_BLOCKED") return [resume, ...inspectCommands];
  const cleanFlags = hasChanges && mergeStatus !== "merged" ? ["--force"] : [];
  const discard = delivery && hasChanges ? formatCommand("undo") : formatCommand("clean", cleanFlags);
  const hasAcceptedWork = manifest.plan || getMetricProgress(manifest)?.bestRound;
  const isRebaseUnfinished = manifest.shift.doneRoundCount !== undefined;
  return [...inspectCommands, ...(hasAcceptedWork && !isRebaseUnfinished ? merge : []), resume, ...apply, discard];
}

function suggestResumeFlags(manifest: Manifest, { reasonCode }: EndedState): string[] {
  const flags = [
    countRemainingRounds(manifest) <= 0 && `--max-rounds ${2 * manifest.config.maxRounds}`,
    RESUME_FLAGS[reasonCode],
  ];
  return flags.filter((flag) => typeof flag === "string");
}
