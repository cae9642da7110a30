// The `pi-jobs` command, which lists, reads and stops the jobs of every session on this machine.

import { createReadStream, existsSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { stopJob } from "../jobs/control.ts";
import { findJobByIdOrName, findJobByQualifiedId, getQualifiedJobId, listActiveJobs } from "../jobs/discovery.ts";
import { followLog } from "../jobs/follow-log.ts";
import { buildJobResult, formatJobStatus, formatStopResult, getElapsedMs } from "../jobs/format.ts";
import { getJobFilePath, type Job, reloadJob } from "../jobs/job.ts";
import { readJobLogExtent, readLogTail } from "../jobs/output.ts";
import { formatDuration } from "../text/duration.ts";
import { createLineSplitter } from "../text/lines.ts";
import { formatSingleLine, sanitizeText } from "../text/sanitize.ts";
import { UsageError } from "../util/errors.ts";
import { LIMITS } from "../util/limits.ts";
import { isPathInside, listAncestorDirectories } from "../util/paths.ts";
import { formatColumns } from "./format-columns.ts";

declare const PACKAGE_VERSION: string;

export const USAGE = "Usage: pi-jobs [--json | log [-f] ID | stop ID... | stop all]";
const HELP = `${USAGE}

Lists the running jobs of all pi sessions, in every project. A running job's name can be used as its ID.

  --json      Print the list as a JSON array
  log ID      Print the log of a running or finished job. On a terminal, print only its last lines
  log -f ID   Also print new output until the job ends (--follow)
  stop ID...  Kill each job and its children, and notify its session
  stop all    Stop the jobs of the project in the current directory

Exit codes: 0 success, 1 unknown job or other error, 2 usage error.`;
const MAX_CELL_CHARS = 200;
const FOLLOW_FLAGS = ["-f", "--follow"];
/** How much earlier output `log -f` prints on a terminal. */
const FOLLOW_HISTORY_BYTES = 16 * 1024;
const MAX_LINE_BYTES = 1024 * 1024;

export async function runPiJobs([subcommand, ...args]: string[]): Promise<void> {
  if (subcommand === "-h" || subcommand === "--help") return console.log(HELP);
  if (subcommand === "-V" || subcommand === "--version") return console.log(PACKAGE_VERSION);
  if (subcommand === undefined) return console.log(formatJobTable(await listActiveJobs()));
  if (subcommand === "--json") {
    if (args.length > 0) throw new UsageError(`--json takes no arguments, received ${JSON.stringify(args[0])}.`);
    return console.log(JSON.stringify((await listActiveJobs()).map(buildJsonEntry), null, 2));
  }
  if (subcommand !== "log" && subcommand !== "stop")
    throw new UsageError(`Unknown subcommand ${JSON.stringify(subcommand)}. Expected log or stop.`);
  const words = subcommand === "log" ? args.filter((arg) => !FOLLOW_FLAGS.includes(arg)) : args;
  if (words.length === 0) throw new UsageError(`${subcommand} requires a job ID or name.`);
  const activeJobs = await listActiveJobs();
  if (subcommand === "stop") return stopJobs(selectJobsToStop(activeJobs, words));
  const job = findJob(activeJobs, words.join(" "));
  return words.length < args.length ? printFollowedLog(job) : printLog(job);
}

async function printLog(job: Job): Promise<void> {
  if (job.end) console.error(formatJobStatus(job, getQualifiedJobId(job)));
  if (process.stdout.isTTY) return console.log(readLogTail(job, LIMITS.tailLines));
  await pipeline(createReadStream(getJobFilePath(job, "log")), process.stdout);
}

async function printFollowedLog(job: Job): Promise<void> {
  if (process.stdout.isTTY) {
    // A job's escape sequences must not reach the user's terminal, and only a complete line can be sanitized.
    const printLines = createLineSplitter((line) => console.log(sanitizeText(line)), { maxBytes: MAX_LINE_BYTES });
    let lastChunk: Buffer | undefined;
    for await (lastChunk of followLog(job, Math.max(0, readJobLogExtent(job).end - FOLLOW_HISTORY_BYTES)))
      printLines(lastChunk);
    if (lastChunk && !lastChunk.toString().endsWith("\n")) printLines(Buffer.from("\n"));
  } else {
    await pipeline(followLog(job, 0), process.stdout);
  }
  console.error(formatJobStatus(reloadJob(job), getQualifiedJobId(job)));
}

async function stopJobs(jobs: Job[]): Promise<void> {
  const reports = await Promise.all(
    jobs.map(async (job) => formatStopResult(await stopJob(job), getQualifiedJobId(job))),
  );
  console.log(reports.join("\n") || "No job of this project is running.");
}

/** Resolves every argument before any job is stopped, so that a mistyped ID stops nothing. */
function selectJobsToStop(activeJobs: Job[], words: string[]): Job[] {
  const phrase = words.join(" ");
  if (phrase === "all") {
    const cwd = process.cwd();
    const root = listAncestorDirectories(cwd).find((directory) => existsSync(join(directory, ".git")));
    return activeJobs.filter(({ project }) => project === cwd || (root !== undefined && isPathInside(project, root)));
  }
  // A name that contains spaces need not be quoted.
  const idsOrNames = activeJobs.some(({ name }) => name === phrase) ? [phrase] : words;
  const jobs = idsOrNames.map((idOrName) => findJob(activeJobs, idOrName));
  return [...new Map(jobs.map((job) => [job.mark, job])).values()];
}

function buildJsonEntry(job: Job): object {
  return { ...buildJobResult(job, undefined, getQualifiedJobId(job)), project: job.project, cwd: job.cwd };
}

/** Finds a job by qualified ID, by name, or by short ID if only one session has a running job with that ID. */
function findJob(jobs: Job[], idOrName: string): Job {
  const jobsWithId = jobs.filter(({ id }) => id === idOrName);
  if (jobsWithId.length > 1)
    throw new Error(
      `Several sessions have a running job ${idOrName}. Specify one of these IDs: ${jobsWithId.map(getQualifiedJobId).join(", ")}.`,
    );
  const job = jobsWithId[0] ?? findJobByIdOrName(jobs, idOrName) ?? findJobByQualifiedId(idOrName);
  if (!job)
    throw new Error(
      `No running job has the ID or name ${JSON.stringify(formatSingleLine(idOrName, MAX_CELL_CHARS))}. Run pi-jobs to list the jobs.`,
    );
  return job;
}

function formatJobTable(jobs: Job[]): string {
  const rows = jobs.map((job) => {
    const state = job.end ? "left a process" : `running ${formatDuration(getElapsedMs(job))}`;
    return [getQualifiedJobId(job), job.name, state, job.project, job.command].map((cell) =>
      formatSingleLine(cell, MAX_CELL_CHARS),
    );
  });
  return jobs.length > 0
    ? formatColumns([["ID", "NAME", "STATE", "PROJECT", "COMMAND"], ...rows])
    : "No jobs are running.";
}
