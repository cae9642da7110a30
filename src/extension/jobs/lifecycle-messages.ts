// Messages that give the model the state of its jobs after a fork, a branch change or a compaction.

import { formatJobStatus, formatLogPath } from "../../jobs/format.ts";
import { type Job, listJobIds, tryReadJob } from "../../jobs/job.ts";
import { inheritJobIdSequence } from "../../jobs/job-ids.ts";
import type { ContextMessage, LifecycleEvent } from "../../session/feature.ts";
import { mapInSlices } from "../../util/timers.ts";
import type { SessionJobs } from "./session-jobs.ts";

const MAX_SEARCHED_JOBS = 500;
const MAX_LISTED_JOBS = 30;

export async function buildJobsLifecycleMessage(
  { session, running, modelContext }: SessionJobs,
  event: LifecycleEvent,
): Promise<ContextMessage | undefined> {
  if (event.kind === "navigated" || event.kind === "compacted") modelContext.clear();
  switch (event.kind) {
    case "opened":
      return undefined;
    case "forked":
      if (!inheritJobIdSequence(event.parentDirectory, session.directory)) return undefined;
      return {
        headline: "This session is a fork. These jobs belong to the original session and will not wake you here.",
        lines: await formatJobsActiveSince(event.parentDirectory, event.since),
      };
    case "navigated":
      return {
        headline: "The conversation moved to another branch. Jobs are unaffected; their current state follows.",
        lines: await formatJobsActiveSince(session.directory, event.since),
      };
    case "compacted":
      return {
        headline: "After compaction, these jobs are still running and will wake you.",
        lines: running.map((job) => formatJobStatus(job)),
      };
  }
}

/** Returns one line for each job that is running or ended after the timestamp `since`. */
async function formatJobsActiveSince(sessionDirectory: string, since: number): Promise<string[]> {
  const ids = (await listJobIds(sessionDirectory)).slice(0, MAX_SEARCHED_JOBS);
  const jobs = await mapInSlices(ids, (id) => tryReadJob({ sessionDirectory, id }));
  const isActiveSince = (job: Job | undefined): job is Job => job !== undefined && (!job.end || job.end.at > since);
  return jobs
    .filter(isActiveSince)
    .slice(0, MAX_LISTED_JOBS)
    .map((job) => `${formatJobStatus(job)} ${formatLogPath(job)}`);
}
