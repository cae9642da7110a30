// Jobs outlive their session, so the running ones are listed for the user when pi starts and when it quits.
import { writeSync } from "node:fs";
import { getQualifiedJobId, listSessionActiveJobs } from "../../jobs/discovery.ts";
import { buildJobResult } from "../../jobs/format.ts";
import type { Job } from "../../jobs/job.ts";
import { findExecutable } from "../../process/executables.ts";
import { quoteShellArgument } from "../../process/shell.ts";
import { formatCount } from "../../text/format.ts";
import { ignoreErrors } from "../../util/errors.ts";
import { getShimPath } from "../shims.ts";
import { showText } from "../ui/commands.ts";
import { formatPlainRow } from "../ui/row.ts";
import type { SessionJobs } from "./session-jobs.ts";
import { buildJobRow } from "./summaries.ts";

/** The search for other sessions' jobs is delayed so that it does not slow start-up. */
const SEARCH_DELAY_MS = 200;
const MAX_LISTED_JOBS = 10;
const STDERR = 2;

export function registerRunningJobsNotices(jobs: SessionJobs): void {
  const { session } = jobs;
  if (session.ctx.mode !== "tui") return;
  const showStartupNotice = async (): Promise<void> => {
    const otherSessionJobs = await jobs.listOtherSessionJobs();
    if (otherSessionJobs.length === 0 || session.signal.aborted) return;
    showText(
      session.ctx,
      formatNotice(otherSessionJobs, "from other sessions of this project", "/jobs shows and stops them."),
    );
  };
  if (session.reason !== "reload")
    setTimeout(() => showStartupNotice().catch(session.reportError), SEARCH_DELAY_MS).unref();

  session.pi.on("session_shutdown", async ({ reason }) => {
    const activeJobs =
      reason === "quit"
        ? [...(await jobs.listOtherSessionJobs()), ...listSessionActiveJobs(session.directory).reverse()]
        : [];
    if (activeJobs.length === 0) return;
    const executable = findExecutable("pi-jobs") ? "pi-jobs" : quoteShellArgument(getShimPath("pi-jobs"));
    const text = formatNotice(activeJobs, "after pi has quit", `To stop one: ${executable} stop ID`);
    // On exit, pi has already restored the terminal. The write fails if the terminal is closed.
    process.once("exit", () => ignoreErrors(() => writeSync(STDERR, `${text}\n`)));
  });
}

function formatNotice(jobs: Job[], context: string, advice: string): string {
  const rows = jobs
    .slice(0, MAX_LISTED_JOBS)
    .map((job) => `  ${formatPlainRow(buildJobRow(buildJobResult(job, undefined, getQualifiedJobId(job))))}`);
  return [`${formatCount(jobs.length, "job is", "jobs are")} still running ${context}:`, ...rows, advice].join("\n");
}
