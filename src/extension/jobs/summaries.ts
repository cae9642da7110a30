// Builds the rows that represent jobs and wakes in the transcript and the panel.
import type { JobResult } from "../../jobs/format.ts";
import { formatDuration } from "../../text/duration.ts";
import type { Row, StatusStyle } from "../ui/row.ts";
import type { Summary } from "../ui/transcript.ts";

const PREVIEW_LINE_COUNT = 3;

/** The details of one wake. A `pi-wake` message from another package has none of these fields. */
export interface WakeDetails {
  job?: JobResult;
  title?: string;
  output?: string;
}

export function buildJobRow(job: JobResult): Row {
  const [tone, state] = getStateLabel(job);
  const time = job.state === "lost" || job.state === "failed" ? "" : ` · ${formatDuration(job.elapsed * 1000)}`;
  return { tone, id: job.id, title: job.name, note: state + time };
}

export function summarizeJobs(jobs: JobResult[]): Summary {
  if (jobs.length === 0) return { rows: [{ tone: "info", title: "No jobs" }], body: "" };
  return summarizeWakes(jobs.map((job) => ({ job })));
}

/** Returns one row per wake. An output preview is included only if there is exactly one wake. */
export function summarizeWakes(wakes: WakeDetails[]): Summary {
  const rows = wakes.map(({ job, title = "", output }): Row => {
    return job ? buildJobRow(job) : { tone: "info", title, note: wakes.length > 1 ? output : undefined };
  });
  const [singleWake] = wakes.length === 1 ? wakes : [];
  const lines =
    singleWake?.job?.tail?.split("\n").slice(-PREVIEW_LINE_COUNT) ??
    singleWake?.output?.split("\n", PREVIEW_LINE_COUNT);
  return { rows, preview: lines?.join("\n") };
}

function getStateLabel({ state, exit_code, matched, left }: JobResult): [StatusStyle, string] {
  if (left) return ["warning", `exit ${exit_code}, left a process running`];
  switch (state) {
    case "running":
      return ["running", matched === undefined ? "running" : "matched, running"];
    case "exited":
      return [exit_code === 0 ? "success" : "failure", `exit ${exit_code}`];
    case "timed_out":
      return ["failure", "timed out"];
    case "failed":
      return ["failure", "could not start"];
    case "lost":
      return ["warning", "lost"];
    default:
      return ["stopped", "stopped"];
  }
}
