// Checks that prevent a session directory from being deleted while its jobs need it.
import { existsSync } from "node:fs";
import type { RetentionChecks } from "../session/feature.ts";
import { listSessionActiveJobs } from "./discovery.ts";
import { getJobsDirectory, listRunningJobIds } from "./job.ts";
import { hasSupervisor } from "./spawn-supervisor.ts";

export const JOB_RETENTION_CHECKS: RetentionChecks = {
  isRunning: (sessionDirectory) =>
    hasSupervisor(sessionDirectory) || listSessionActiveJobs(sessionDirectory).length > 0,
  hasPendingWork: (sessionDirectory) => listRunningJobIds(sessionDirectory).length > 0,
  hasResults: (sessionDirectory) => existsSync(getJobsDirectory(sessionDirectory)),
};
