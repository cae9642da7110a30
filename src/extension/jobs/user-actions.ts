// Job actions that the user invokes. The agent may depend on the jobs, so each action sends it a message.
import { readFileSync } from "node:fs";
import { stopJob } from "../../jobs/control.ts";
import { getQualifiedJobId, listSessionActiveJobs } from "../../jobs/discovery.ts";
import { formatMatch, formatPatternChange, formatStopResult, joinSentences } from "../../jobs/format.ts";
import { getJobFilePath, type Job } from "../../jobs/job.ts";
import { type JobRequest, validateJobRequest } from "../../jobs/request.ts";
import { listFinalWakeIds, listMatchWakeIds } from "../../jobs/wakes.ts";
import { getShellSetup } from "../shell-access.ts";
import { hasUndeliveredMatch } from "./acknowledge.ts";
import type { SessionJobs } from "./session-jobs.ts";

export async function startJobForUser(jobs: SessionJobs, request: JobRequest): Promise<string> {
  const { pi, ctx } = jobs.session;
  const { id, name } = await jobs.start({ ...validateJobRequest(request, ctx.cwd), ...getShellSetup(pi, ctx) });
  const subject = `job ${id} ${JSON.stringify(name)}`;
  jobs.session.postNotice(`The user started ${subject}. Its exit will wake you.`);
  return `Started ${subject}.`;
}

/** Makes every later line that matches `wakeOn` wake the agent, or removes the pattern if `wakeOn` is undefined. */
export function setPatternForUser(jobs: SessionJobs, job: Job, wakeOn: string | undefined): string {
  const report = formatPatternChange(jobs.setPattern(job, wakeOn, wakeOn !== undefined));
  // The wake for a match of the previous pattern cannot be rebuilt at delivery, so the notice replaces it.
  const replacesWake = hasUndeliveredMatch(jobs, job);
  if (replacesWake) for (const wakeId of listMatchWakeIds(job)) jobs.session.withdrawWake(wakeId);
  const previousMatch = replacesWake && `Before the change: ${formatMatch(job)}`;
  jobs.session.postNotice(joinSentences(`At the user's request: ${report}`, previousMatch));
  return report;
}

/** Stops a job. For a running job of this session, a message that starts no turn replaces the end wake. */
export async function stopJobForUser(jobs: SessionJobs, job: Job): Promise<string> {
  const isRunningSessionJob = jobs.isSessionJob(job) && !job.end;
  if (isRunningSessionJob) for (const id of listFinalWakeIds(job)) jobs.session.withdrawWake(id);
  const report = formatStopResult(await stopJob(job), jobs.getDisplayId(job));
  if (isRunningSessionJob) jobs.session.postNotice(`At the user's request: ${report}`);
  return report;
}

export async function stopAllJobsForUser(jobs: SessionJobs): Promise<string> {
  const reports = await Promise.all(
    listSessionActiveJobs(jobs.session.directory).map((job) => stopJobForUser(jobs, job)),
  );
  const otherSessionIds = (await jobs.listOtherSessionJobs()).map(getQualifiedJobId).join(", ");
  const otherSessionsNotice =
    otherSessionIds && `\nJobs of other sessions are still running. Stop them by ID: ${otherSessionIds}.`;
  return (reports.join("\n") || "No job of this session is running.") + otherSessionsNotice;
}

/** Stops the job, and starts a new job in this session with the same script and settings. */
export async function restartJobForUser(jobs: SessionJobs, job: Job): Promise<string> {
  const { name, cwd, timeoutSec, wakeOn, repeat, tty } = job;
  const command = readFileSync(getJobFilePath(job, "sh"), "utf8").trimEnd();
  // Validate first, so that a job that cannot be restarted is not stopped.
  const request = validateJobRequest({ command, name, cwd, timeoutSec, wakeOn, repeat, tty }, cwd);
  await stopJobForUser(jobs, job);
  return startJobForUser(jobs, request);
}
