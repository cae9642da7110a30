// The main loop of a task's supervisor process. It stores the result of each step before it selects the next, so a new
// supervisor can continue after a crash at any point.

import { existsSync } from "node:fs";
import { tryAcquireLock } from "../../process/lock.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { sleepUntil } from "../../util/timers.ts";
import { waitForDirectoryCondition } from "../../util/watch-directory.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { isPrepared } from "../state/manifest.ts";
import { migrateTaskFiles } from "../state/migrations/task-files.ts";
import { ensureLink } from "../state/mirror.ts";
import { getErrorReasonCode } from "../state/reason-codes.ts";
import { waitForDependency } from "./dependencies.ts";
import { endTask, sendEndNotifications } from "./end-task.ts";
import { inhibitSleep } from "./keep-awake.ts";
import { type SupervisorStep, selectNextStep } from "./next-step.ts";
import { prepareRun } from "./prepare.ts";
import { checkRebasedWork } from "./rebase-check.ts";
import { recoverRound, runRound, suspendRound } from "./round.ts";
import { createTaskContext, type TaskContext } from "./task-context.ts";

export async function superviseTask(task: TaskDirectory): Promise<void> {
  if (!tryAcquireLock(task.getFilePath("claim"))) return;
  const stopController = new AbortController();
  void waitForDirectoryCondition(task.path, () => task.isStopRequested() || undefined).then(() =>
    stopController.abort(),
  );
  migrateTaskFiles(task, task.readManifest());
  const context = createTaskContext(task, stopController.signal);
  if (context.store.manifest.config.keepAwake) inhibitSleep(task.slug);
  await context.runner.killTaskProcesses();
  for (;;) {
    const step = selectNextStep(context.store.manifest, Date.now(), task.isStopRequested());
    if (step.kind === "exit") return;
    await executeStep(step, context);
  }
}

export async function executeStep(step: SupervisorStep, context: TaskContext): Promise<void> {
  ensureLink(context.store.manifest.project, context.task);
  // Errors in these two steps are not caught: the supervisor exits, and the next one retries the step.
  if (step.kind === "end") return endTask(context, step);
  if (step.kind === "notify") return sendEndNotifications(context);
  try {
    await executeWorkStep(step, context);
  } catch (error) {
    // An internal error, such as a full disk, suspends the round. It continues after a resume.
    await context.runner.killTaskProcesses();
    await suspendRound(context, {
      kind: "faulted",
      reasonCode: getErrorReasonCode(error),
      cause: getErrorMessage(error),
    });
  }
}

async function executeWorkStep(step: SupervisorStep, context: TaskContext): Promise<void> {
  const { manifest } = context.store;
  const { project, workspace, state } = manifest;
  const directory = isPrepared(manifest) ? workspace : project;
  if (!existsSync(directory)) throw new Error(`The directory ${directory} no longer exists.`);
  switch (step.kind) {
    case "queue":
      return waitForDependency(context);
    case "prepare":
      return prepareRun(context);
    case "checkRebase":
      return checkRebasedWork(context);
    case "work":
      return runRound(context);
    case "recover":
      return recoverRound(context);
    case "wait":
      context.progress.enterPhase(state.kind === "backoff" ? "backoff" : "resting", step.until);
      return sleepUntil(step.until, context.stopSignal);
  }
}
