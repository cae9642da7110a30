// Acknowledges wakes whose content a tool result already contains, so that the model does not receive it twice.

import { buildJobResult } from "../../jobs/format.ts";
import type { Job } from "../../jobs/job.ts";
import { readJobLogExtent, readOutputSince, WAKE_LINE_COUNT } from "../../jobs/output.ts";
import { getEndWakeId, getMatchWakeId, getPromptWakeId, listFinalWakeIds } from "../../jobs/wakes.ts";
import { isFailureLine } from "../../text/excerpt.ts";
import type { ToolCall } from "../tool-call.ts";
import type { SessionJobs } from "./session-jobs.ts";

export function hasUndeliveredMatch({ session }: SessionJobs, job: Job): boolean {
  return job.match !== undefined && session.isWakePending(getMatchWakeId(job, job.match.serial));
}

/** Returns whether the job's end wake is undelivered and has a failure line that neither `text` nor the model has. */
export function hasUndeliveredFailureLines({ session, modelContext }: SessionJobs, job: Job, text: string): boolean {
  if (!job.end || !session.isWakePending(getEndWakeId(job))) return false;
  const failureLines = readOutputSince(job, 0, WAKE_LINE_COUNT).text.split("\n").filter(isFailureLine);
  return !modelContext.containsLines(job, failureLines, text);
}

/** Lists the ID of the wake for the job's current prompt, if that wake is undelivered. */
export function listPendingPromptWakeIds({ session }: SessionJobs, job: Job): string[] {
  const wakeIds = job.tty ? [getPromptWakeId(job, readJobLogExtent(job).end)] : [];
  return wakeIds.filter((wakeId) => session.isWakePending(wakeId));
}

/** Acknowledges `wakeIds` and returns them. Returns no IDs for another session's job, whose wakes are unaffected. */
export function acknowledgeWakes(
  jobs: SessionJobs,
  job: Job,
  call: ToolCall,
  wakeIds: string[],
  requiredWords?: string[],
): string[] {
  if (!jobs.isSessionJob(job)) return [];
  for (const id of wakeIds) jobs.session.deliverInline(id, call, requiredWords);
  return wakeIds;
}

/**
 * Like `acknowledgeWakes`, for `job_start` and job lists. A codemode script may ignore the state in those results, so
 * its output must contain the job's ID and state for the wakes to be acknowledged.
 */
export function acknowledgeWakesIfShown(jobs: SessionJobs, job: Job, call: ToolCall, wakeIds: string[]): string[] {
  return acknowledgeWakes(jobs, job, call, wakeIds, [job.id, job.end ? buildJobResult(job).state : "matched"]);
}

/** Acknowledges every wake that the job can still cause. Call this before stopping the job. */
export function acknowledgeFinalWakes(jobs: SessionJobs, job: Job, call: ToolCall): string[] {
  return acknowledgeWakes(jobs, job, call, listFinalWakeIds(job));
}
