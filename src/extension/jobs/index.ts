import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { recoverTruncatedWakes } from "../../jobs/post-result.ts";
import { JOB_RETENTION_CHECKS } from "../../jobs/retention.ts";
import { WAKE_MESSAGE_TYPE } from "../../wake/batch.ts";
import { CONTEXT_MESSAGE_TYPE } from "../../wake/system-message.ts";
import type { Delivery } from "../delivery/index.ts";
import { createMessageRenderer } from "../ui/transcript.ts";
import { registerJobsCommand } from "./command.ts";
import { buildJobsLifecycleMessage } from "./lifecycle-messages.ts";
import { registerRunningJobsNotices } from "./running-jobs-notice.ts";
import { SessionJobs } from "./session-jobs.ts";
import { summarizeWakes, type WakeDetails } from "./summaries.ts";
import { registerJobTools } from "./tools.ts";

export function registerJobs(pi: ExtensionAPI, delivery: Delivery): void {
  let jobs: SessionJobs | undefined;
  // Created lazily, so that a tool can retry or report the error if the disk was full when the session started.
  const getJobs = (): SessionJobs => {
    const session = delivery.getSession();
    if (jobs?.session !== session) jobs = new SessionJobs(session);
    return jobs;
  };

  registerJobTools(pi, getJobs);
  registerJobsCommand(pi, getJobs);
  pi.registerMessageRenderer(
    WAKE_MESSAGE_TYPE,
    createMessageRenderer<{ wakes?: WakeDetails[] }>(({ wakes }) =>
      Array.isArray(wakes) ? summarizeWakes(wakes) : undefined,
    ),
  );
  pi.registerMessageRenderer(
    CONTEXT_MESSAGE_TYPE,
    createMessageRenderer<WakeDetails>((note) => summarizeWakes([note])),
  );

  delivery.onSession(({ directory: sessionDirectory }) => {
    recoverTruncatedWakes(sessionDirectory);
    registerRunningJobsNotices(getJobs());
    return getJobs().loaded;
  });
  delivery.addFeature({
    ...JOB_RETENTION_CHECKS,
    willWake: () => getJobs().running.length > 0,
    buildContextMessage: (occasion) => buildJobsLifecycleMessage(getJobs(), occasion),
  });
}
