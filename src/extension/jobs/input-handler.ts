// The implementation of `job_input`.
import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import type { JobResult } from "../../jobs/format.ts";
import { type Job, reloadJob } from "../../jobs/job.ts";
import { readJobLogExtent, readOutputSince } from "../../jobs/output.ts";
import { assertHasTerminal, encodeKeystrokes, writeTerminalInput } from "../../jobs/terminal.ts";
import { isInScript } from "../pi-internals/call-ids.ts";
import { approveCommand } from "../shell-access.ts";
import type { ToolCall } from "../tool-call.ts";
import { acknowledgeWakes, listPendingPromptWakeIds } from "./acknowledge.ts";
import type { SessionJobs } from "./session-jobs.ts";
import { buildToolResult, DEFAULT_LINE_COUNT, formatJob } from "./tool-results.ts";
import { waitForResponse } from "./wait.ts";

interface InputParams {
  id: string;
  text: string;
  enter?: boolean;
}

/** By process marker, the latest unfinished call for each job. */
const latestCalls = new Map<string, Promise<unknown>>();

/** pi runs a batch of tool calls concurrently. Calls for one job are serialized, so that each gets its own response. */
export async function handleJobInput(
  jobs: SessionJobs,
  params: InputParams,
  call: ToolCall,
): Promise<AgentToolResult<JobResult>> {
  const job = await jobs.find(params.id);
  jobs.assertSessionJob(job);
  assertHasTerminal(job);
  const result = Promise.allSettled([latestCalls.get(job.mark)]).then(() =>
    sendInput(jobs, reloadJob(job), params, call),
  );
  latestCalls.set(job.mark, result);
  try {
    return await result;
  } finally {
    if (latestCalls.get(job.mark) === result) latestCalls.delete(job.mark);
  }
}

async function sendInput(
  jobs: SessionJobs,
  target: Job,
  { text, enter }: InputParams,
  call: ToolCall,
): Promise<AgentToolResult<JobResult>> {
  call.signal?.throwIfAborted();
  // The job may be a shell, so its input passes through the bash hooks.
  const { command: approvedText } = await approveCommand(jobs.session.pi, text, call);
  const inputPosition = readJobLogExtent(target).end;
  const promptWakeIds = listPendingPromptWakeIds(jobs, target);
  writeTerminalInput(target, encodeKeystrokes(approvedText, enter ?? undefined));
  const job = await waitForResponse(target, inputPosition, call.signal);
  jobs.wakeSource.ignorePromptsUntil(job, Date.now());

  const response = readOutputSince(job, inputPosition, DEFAULT_LINE_COUNT);
  // The model may not have received all earlier output, such as the late response to its previous input.
  jobs.wakeSource.loadRecordedOutput(job);
  const shownPosition = isInScript(call) ? inputPosition : jobs.modelContext.getShownPosition(job);
  const output = shownPosition < inputPosition ? readOutputSince(job, shownPosition, DEFAULT_LINE_COUNT) : response;
  // The output may omit a match from before the input, so its wake must not be acknowledged.
  const shown = (job.match?.until ?? 0) > inputPosition ? job : { ...job, match: undefined };
  const { text: resultText, result, wakeIds } = formatJob(jobs, shown, call, { output });
  return buildToolResult(
    { ...result, tail: response.text },
    acknowledgeWakes(jobs, shown, call, [...new Set([...promptWakeIds, ...wakeIds])]),
    resultText,
    response.text || job.end ? "" : "The input did not change the text on the screen.",
  );
}
