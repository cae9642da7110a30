// The jobs panel. It lists this session's running jobs, then those of the project's other sessions, then finished jobs.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { formatReadError } from "../../jobs/format.ts";
import { getJobFilePath, getLogFile, isJobAlive, type Job, type JobRef, tryReadJob } from "../../jobs/job.ts";
import { readScreenLines } from "../../jobs/screen.ts";
import { writeTerminalInput } from "../../jobs/terminal.ts";
import { formatKilobytes } from "../../text/format.ts";
import { formatShortLocalTime } from "../../text/local-time.ts";
import { LIMITS } from "../../util/limits.ts";
import type { PanelAction, PanelText } from "../ui/panel.ts";
import { showPanel } from "../ui/panel-screen.ts";
import type { Row } from "../ui/row.ts";
import { buildCurrentJobRow } from "./card.ts";
import type { SessionJobs } from "./session-jobs.ts";
import { restartJobForUser, stopJobForUser } from "./user-actions.ts";

/** The panel shows this much of a `tty` log at its start, and again before the rendered part. */
const TERMINAL_HISTORY_BYTES = 128 * 1024;

interface JobItem {
  id: string;
  ref: JobRef;
}

export async function openJobsPanel(jobs: SessionJobs, ctx: ExtensionContext, open?: string): Promise<undefined> {
  const otherSessionItems = (await jobs.listOtherSessionJobs()).map(
    (job): JobItem => ({ id: jobs.getDisplayId(job), ref: job }),
  );
  const listItems = (): JobItem[] => {
    const sessionItems = jobs.listIds().map((id) => ({ id, ref: { sessionDirectory: jobs.session.directory, id } }));
    return sessionItems.toSpliced(jobs.running.length, 0, ...otherSessionItems);
  };
  await showPanel(ctx, {
    title: "Jobs",
    emptyMessage: "No jobs in this session. The agent starts one with job_start, and you can with /jobs start COMMAND.",
    listItems,
    formatSummary: () =>
      `${jobs.running.length} running${otherSessionItems.length > 0 ? ` · ${otherSessionItems.length} from other sessions` : ""}`,
    buildRow: buildItemRow,
    getText: ({ ref }) => getLogText(ref),
    actions: [
      createConfirmedAction("x", "Stop", isJobAlive, (job) => stopJobForUser(jobs, job)),
      {
        key: "i",
        label: "type",
        appliesTo: ({ ref }) => acceptsInput(tryReadJob(ref)),
        sendKeys: ({ ref }, keys) => sendUserKeys(jobs, readJobOrThrow(ref), keys),
      },
      createConfirmedAction("r", "Restart", Boolean, (job) => restartJobForUser(jobs, job)),
    ],
    initialItemId: open,
  });
}

function getLogText(ref: JobRef): PanelText {
  const job = tryReadJob(ref);
  const caption = job ? `${formatShortLocalTime(job.startedAt)} · ${job.command}` : formatReadError(ref);
  const options = { caption, follow: true };
  if (!job?.tty) return { ...options, file: getJobFilePath(ref, "log") };
  const { lines, gap } = readScreenLines(getLogFile(job), 0, TERMINAL_HISTORY_BYTES);
  const allLines = gap ? lines.toSpliced(gap.index, 0, `[… ${formatKilobytes(gap.bytes)} left out …]`) : lines;
  return { ...options, text: allLines.join("\n") };
}

function sendUserKeys(jobs: SessionJobs, job: Job, keys: string): void {
  writeTerminalInput(job, keys);
  // The user sees the prompt that follows these keys, so it does not wake the agent.
  if (jobs.isSessionJob(job)) jobs.wakeSource.ignorePromptsUntil(job, Date.now() + LIMITS.inlineMs);
}

function buildItemRow({ id, ref }: JobItem): Row {
  const job = tryReadJob(ref);
  return job ? buildCurrentJobRow(job, id) : { tone: "warning", id, title: "corrupt record" };
}

function createConfirmedAction(
  key: "x" | "r",
  label: string,
  applies: (job: Job) => boolean,
  run: (job: Job) => Promise<string>,
): PanelAction<JobItem> {
  return {
    key,
    label: label.toLowerCase(),
    appliesTo: ({ ref }) => [tryReadJob(ref)].some((job) => job && applies(job)),
    formatConfirmation: (item) => `${label} ${item.id} ${buildItemRow(item).title}?`,
    run: ({ ref }) => run(readJobOrThrow(ref)),
  };
}

function acceptsInput(job: Job | undefined): boolean {
  return job?.tty === true && !job.end;
}

function readJobOrThrow(ref: JobRef): Job {
  const job = tryReadJob(ref);
  if (!job) throw new Error(formatReadError(ref));
  return job;
}
