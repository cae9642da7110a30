import { isSuccessfulExit } from "../../../process/exit-status.ts";
import { formatCodeBlock } from "../../../text/fence.ts";
import { sanitizeText } from "../../../text/sanitize.ts";
import { LIMITS } from "../../../util/limits.ts";
import { type Change, describeChange, formatDiffCommand, listChanges } from "../../git/diff.ts";
import { getVerificationRoot } from "../../isolation/sibling-path.ts";
import type { Workspace } from "../../isolation/workspace.ts";
import type { UserNote } from "../../state/directory.ts";
import type { Manifest } from "../../state/manifest.ts";
import { describeMetricProgress, formatMetric } from "../../state/metric.ts";
import { getReviewBase } from "../../state/plan.ts";
import type { CheckReport } from "../../verify/check-report.ts";
import { formatEvidence } from "../../verify/format-evidence.ts";
import { describeCheckChanges } from "../../verify/split-work.ts";
import { VERDICT_TOOL } from "../protocol.ts";
import { formatCommitSection } from "./commit-list.ts";
import { formatPlanForReviewer } from "./plan.ts";
import { buildReviewPatch } from "./review-patch.ts";
import {
  describeProjectCopy,
  formatCriteriaResult,
  formatGoal,
  formatList,
  formatSection,
  formatVerdict,
  getBaseCriteriaResult,
  joinParagraphs,
  listRelevantVerdicts,
} from "./sections.ts";

const MAX_EARLIER_REJECTIONS = 10;
const MAX_TEST_NAMES = 20;

export const CONTINUE_REVIEW_PROMPT = `# Night watch review\n\nYou were interrupted. The work is unchanged. Continue, and end with ${VERDICT_TOOL}.`;

export interface ReviewInput {
  round: number;
  notes: UserNote[];
  /** What the worker says about the work. */
  report: string;
  checkReport: CheckReport;
}

export async function buildReviewerPrompt(
  workspace: Workspace,
  manifest: Manifest,
  { round, notes, report, checkReport }: ReviewInput,
): Promise<string> {
  const { task, store } = workspace;
  const { slug, baseline, config, worktree, plan } = manifest;
  const { snapshot, criteria, metric, evidence, warnings, suppressions } = checkReport;
  const root = config.proof ? getVerificationRoot(manifest) : workspace.root;
  const baselineResult = getBaseCriteriaResult(manifest);
  const range = { store, from: getReviewBase(manifest) ?? snapshot, to: snapshot };
  const [changes, patch] = await Promise.all([listChanges(range), buildReviewPatch(range, LIMITS.promptPatchChars)]);
  const verdicts = listRelevantVerdicts(task, manifest).filter(({ silent }) => !silent);
  const summary = manifest.rounds.at(-1)?.submission?.summary;
  const rejections = verdicts.filter(({ passed }) => !passed);
  const reviewedSnapshot = verdicts.at(-1)?.snapshot;
  const changesSinceReview = reviewedSnapshot && (await workspace.listChanges(reviewedSnapshot, snapshot));
  const formatChanges = (changes: Change[], maxCount?: number): string =>
    formatList(
      changes.map((change) => describeChange(change)),
      maxCount,
    ) || "None.";
  return joinParagraphs(
    `# Night watch review: ${slug}, round ${round}`,
    `You are the reviewer. Judge whether this workspace ${plan ? "completes the submitted plan items" : "meets the goal"}, and end with ${VERDICT_TOOL}.`,
    formatGoal(task, manifest, notes, root),
    formatPlanForReviewer(task, manifest, { ...range, from: baseline?.snapshot ?? snapshot }),
    formatSection(
      "Workspace",
      describeProjectCopy(manifest, root),
      config.proof
        ? `The work is staged in it${plan ? ", together with any accepted items" : ""}. Whatever you write there is discarded.`
        : "A change to one of its files invalidates a pass, so put scratch files in the temp directory.",
    ),
    formatCriteriaResult(
      "before the work",
      baselineResult && isSuccessfulExit(baselineResult.ending) ? { ...baselineResult, output: "" } : baselineResult,
    ),
    formatCriteriaResult("on this submission", criteria?.run.result),
    formatSection(
      "Evidence",
      evidence && formatEvidence(evidence),
      formatList(evidence?.testNames ?? [], MAX_TEST_NAMES),
    ),
    formatSection(
      "The metric",
      metric?.measurement.value !== undefined &&
        `It is now ${formatMetric(metric.measurement.value)} (${describeMetricProgress(metric.progress)}).`,
      metric &&
        `A pass keeps this round and confirms that ${metric.progress.hasUnreviewedNote ? "it meets the user's additions, and any" : "its"} improvement is real. Later rounds may improve it further.`,
    ),
    formatSection("Warnings: does the goal allow each of these?", formatList(warnings)),
    formatSection(
      "Ignored files that the worker says the result needs, which are not in the diff",
      formatList(await workspace.listDeclaredIgnoredPaths(snapshot)),
    ),
    formatSection("Files in which the work silences a linter or type checker", formatList(suppressions, 20)),
    formatSection("Earlier review findings", ...rejections.slice(-MAX_EARLIER_REJECTIONS).map(formatVerdict)),
    formatSection("Files changed since the last review", changesSinceReview && formatChanges(changesSinceReview, 20)),
    formatSection(
      "The worker's summary for the commit and the pull request (unverified)",
      summary && formatCodeBlock(sanitizeText(summary)),
    ),
    formatSection("The worker's report (unverified)", report && formatCodeBlock(sanitizeText(report))),
    await formatCommitSection(workspace.git, manifest),
    formatSection(
      "Changes to existing tests, check configuration and agent instructions",
      formatList(describeCheckChanges(changes, manifest)),
    ),
    formatSection(
      plan ? "Changes since the last accepted commit" : "Changes since the task began",
      worktree && !plan && `It began at commit ${worktree.baseCommit.slice(0, 12)}.`,
      formatChanges(changes),
      patch.text && formatCodeBlock(patch.text, "diff"),
      patch.ignoresWhitespace &&
        "That patch ignores changes of whitespace, which can matter in indentation and in strings.",
      patch.whitespaceText &&
        `With whitespace, for files in which indentation is syntax:\n${formatCodeBlock(patch.whitespaceText, "diff")}`,
      patch.isTruncated &&
        `The patch is truncated. This command prints all of it; append -- PATH for one file:\n${formatCodeBlock(formatDiffCommand(range), "sh")}`,
    ),
  );
}
