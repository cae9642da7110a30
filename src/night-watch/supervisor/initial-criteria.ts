// Decides from the first baseline run whether a task can use its criteria.

import { isSuccessfulExit } from "../../process/exit-status.ts";
import { getLockHolder } from "../../process/lock.ts";
import type { Manifest } from "../state/manifest.ts";
import { MissingCommandError } from "../state/reason-codes.ts";
import type { ScriptResult } from "../state/rounds.ts";
import { readPackageScripts } from "../verify/detect-test-command.ts";
import { findMissingCommand, formatMissingCommandError } from "../verify/missing-command.ts";
import type { TaskContext } from "./task-context.ts";

type Baseline = NonNullable<Manifest["baseline"]>;

/** Throws only while `start` waits, since the user can then correct the command. Afterwards it is a warning. */
export function assertCriteriaCommandExists({ task, store }: TaskContext, result: ScriptResult): void {
  const { config, shift, workspace, detectedCriteria, allowsMissingCommand } = store.manifest;
  if (!config.criteria || shift.n > 1 || detectedCriteria || allowsMissingCommand) return;
  const detail = findMissingCommand(config.criteria, result, Object.keys(readPackageScripts(workspace)));
  if (detail && getLockHolder(task.starterLockPath))
    throw new MissingCommandError(formatMissingCommandError(config.criteria, detail));
}

/** Returns the changes to the manifest that remove a detected test command, if it has failed at the start. */
export function dropFailedDetectedCriteria(manifest: Manifest, baseline: Baseline): Partial<Manifest> {
  const { detectedCriteria, config } = manifest;
  const { criteria: result } = baseline;
  if (!detectedCriteria || manifest.baseline || !result || isSuccessfulExit(result.ending)) return {};
  return {
    config: { ...config, criteria: undefined },
    baseline: { ...baseline, criteria: undefined, hasTestResults: undefined },
    detectedCriteria: { ...detectedCriteria, failure: result },
  };
}
