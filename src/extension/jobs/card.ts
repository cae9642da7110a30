// The jobs section of the card above the editor, and the rows of running jobs, which the panel also shows.
import { statSync } from "node:fs";
import { buildJobResult } from "../../jobs/format.ts";
import { getJobFilePath, type Job } from "../../jobs/job.ts";
import { readLogTail } from "../../jobs/output.ts";
import { readPrompt } from "../../jobs/prompt.ts";
import { PROMPT_IDLE_TIMEOUT_MS } from "../../jobs/prompt-reporter.ts";
import { ignoreErrors } from "../../util/errors.ts";
import type { CardSection } from "../ui/card.ts";
import type { Row } from "../ui/row.ts";
import { buildJobRow } from "./summaries.ts";

/** The callbacks must not throw, because an error during rendering terminates pi. */
export const JOB_CARD_OPTIONS: Pick<CardSection<Job>, "command" | "buildRow" | "needsAttention"> = {
  command: "/jobs",
  buildRow: (job) => ({ ...buildCurrentJobRow(job), detail: ignoreErrors(() => readLogTail(job, 1)) }),
  needsAttention: (job) => ["warning", "failure"].includes(buildCurrentJobRow(job).tone),
};

/** Like `buildJobRow`, but the row of a running job is a warning if the job needs the user or the agent to act. */
export function buildCurrentJobRow(job: Job, id = job.id): Row {
  const row = buildJobRow(buildJobResult(job, undefined, id));
  if (job.end) return row;
  if (ignoreErrors(() => isWaitingForInput(job))) return { ...row, tone: "warning", note: "waiting for input" };
  const isPatternDisabled = job.match !== undefined && job.match.line === undefined;
  return isPatternDisabled ? { ...row, tone: "warning", note: "wake_on disabled" } : row;
}

function isWaitingForInput(job: Job): boolean {
  if (!job.tty) return false;
  const idleMs = Date.now() - statSync(getJobFilePath(job, "log")).mtimeMs;
  return idleMs >= PROMPT_IDLE_TIMEOUT_MS && readPrompt(job) !== undefined;
}
