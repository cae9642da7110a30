// Runs a reviewer, which has no access to the worker's session, and stores its verdict.

import { listDirectory, writeAtomic } from "../../util/files.ts";
import { MINUTE_MS } from "../../util/timers.ts";
import { buildReviewerAssignment, writeAssignment } from "../agent/prompts/assignment.ts";
import { buildReviewerPrompt, CONTINUE_REVIEW_PROMPT } from "../agent/prompts/reviewer.ts";
import { formatBlockedToolCall, type ReviewResult } from "../agent/protocol.ts";
import type { Transcript } from "../agent/transcript.ts";
import { getWorkingDirectory } from "../isolation/sibling-path.ts";
import type { Verdict } from "../state/directory.ts";
import { mirrorRecords } from "../state/mirror.ts";
import { getSubmittedItems } from "../state/plan.ts";
import { getSnapshotKey, type Snapshot } from "../state/rounds.ts";
import type { CheckReport } from "../verify/check-report.ts";
import { getReviewerTrustArgs } from "../verify/pi-resources.ts";
import { readPins } from "../verify/protected-files.ts";
import { computeDigest } from "../verify/run-cache.ts";
import { runAgentSession } from "./agent-session.ts";
import { Deadline } from "./deadline.ts";
import type { RoundContext } from "./round-context.ts";
import type { TaskContext } from "./task-context.ts";

const MAX_ATTEMPTS = 2;
const NO_VERDICT: ReviewResult = { passed: false, notes: "The reviewer ended twice without a verdict.", evidence: [] };
/** The reviewer must not edit files, and it cannot receive wakes. */
const EXCLUDED_TOOLS = "edit,write,job_start,jobs,job_input,job_stop,job_wait,until";

/** Reviews the snapshot in `checkReport`, and stores and returns the verdict. Returns undefined if aborted. */
export async function runReview(
  roundContext: RoundContext,
  checkReport: CheckReport,
  report: string,
  signal: AbortSignal,
): Promise<Verdict | undefined> {
  const { task, store, workspace, secrets } = roundContext.context;
  const { snapshot } = checkReport;
  const notes = task.notes.read();
  const items = getSubmittedItems(store.manifest);
  const reviewInput = { round: roundContext.round.n, notes, report, checkReport };
  const reviewPrompt = secrets.redact(await buildReviewerPrompt(workspace, store.manifest, reviewInput));
  const subject = computeDigest(
    getSnapshotKey(snapshot),
    ...store.manifest.intended,
    `${notes.length} ${roundContext.readVerdicts().length} ${items}`,
  );
  let transcript: Transcript | undefined;
  for (let attempt = 0; attempt < MAX_ATTEMPTS && !transcript?.verdict && !signal.aborted; attempt++) {
    transcript = await runInReviewDirectory(roundContext.context, snapshot, (root) => {
      const assignment = buildReviewerAssignment(workspace, store.manifest, { root, notes, snapshot });
      writeAssignment(task, store.manifest, "reviewer", secrets.redact(assignment));
      return runReviewer(roundContext, root, reviewPrompt, attempt === 0 ? subject : undefined, signal);
    });
  }
  // A provider error or a blocked tool call is not a finding that a worker could fix, so it aborts the round.
  const [blockedCall] = transcript?.blockedTaskToolCalls ?? [];
  const errorMessage = blockedCall ? formatBlockedToolCall(blockedCall) : transcript?.providerFailure?.cause;
  if (!transcript?.verdict && errorMessage) roundContext.abortWithError(`The reviewer failed. ${errorMessage}`);
  if (!transcript?.verdict && signal.aborted) return undefined;

  const verdict = task.verdicts.add({
    round: roundContext.round.n,
    ...(transcript?.verdict ?? { ...NO_VERDICT, silent: true }),
    snapshot,
    ownerNotes: notes.length,
    items: items.length > 0 ? items : undefined,
    claim: report,
  });
  mirrorRecords(task);
  return verdict;
}

/** The reviewer gets the verification copy, so nothing that it writes can reach the work. */
async function runInReviewDirectory<T>(
  { store, workspace, verificationCopy }: TaskContext,
  snapshot: Snapshot,
  operation: (root: string) => Promise<T>,
): Promise<T> {
  if (!store.manifest.config.proof) return workspace.ignoreNewFiles(() => operation(workspace.root));
  await verificationCopy.reset(snapshot);
  return operation(verificationCopy.root);
}

/** Continues the session of a review that a supervisor crash interrupted, if it has the same `subject` digest. */
async function runReviewer(
  roundContext: RoundContext,
  root: string,
  reviewPrompt: string,
  subject: string | undefined,
  signal: AbortSignal,
): Promise<Transcript> {
  const { task, store } = roundContext.context;
  const { launch, config } = store.manifest;
  const { n, review: lastReview } = roundContext.round;
  const isResumed = lastReview !== undefined && lastReview.subject === subject && task.hasSession(n, lastReview.name);
  const earlierPrompts = listDirectory(task.getRoundFilePath(n)).filter((name) => name.endsWith(".brief.md"));
  const name = isResumed ? lastReview.name : `review-${earlierPrompts.length + 1}`;
  if (!isResumed) writeAtomic(task.getRoundFilePath(n, `${name}.brief.md`), reviewPrompt);
  roundContext.round = { ...roundContext.round, review: { name, subject: subject ?? lastReview?.subject ?? "" } };
  store.saveRound(roundContext.round);

  const trustArgs = launch.trusted
    ? await getReviewerTrustArgs(readPins(task).piResources, getWorkingDirectory(store.manifest, root))
    : ["--no-approve"];
  const args = [...trustArgs, "--exclude-tools", EXCLUDED_TOOLS];
  const prompt = isResumed ? CONTINUE_REVIEW_PROMPT : reviewPrompt;
  using deadline = new Deadline(config.reviewerDeadlineMin * MINUTE_MS);
  return (await runAgentSession(roundContext, { role: "reviewer", root, name, args, prompt, deadline, signal }))
    .transcript;
}
