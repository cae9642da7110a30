// Converts a running bash call to a job. No replacement tool is registered, so pi's tool declaration, hooks and
// rendering are unchanged, and another extension can override bash regardless of load order.

import { existsSync } from "node:fs";
import {
  type BashOperations,
  createBashToolDefinition,
  type ExtensionToolContext,
} from "@earendil-works/pi-coding-agent";
import { isKeyRelease, matchesKey } from "@earendil-works/pi-tui";
import { ForegroundProcess } from "../../jobs/foreground.ts";
import { joinSentences } from "../../jobs/format.ts";
import type { Job } from "../../jobs/job.ts";
import { type JobSettings, readJobSettings } from "../../jobs/settings.ts";
import { startJob } from "../../jobs/start.ts";
import { PausableTimer, scheduleAt } from "../../util/timers.ts";
import { BASH_ERRORS, type BashRunner } from "../pi-internals/bash-tool.ts";
import { isInScript } from "../pi-internals/call-ids.ts";
import { findBashOverride, getShellSetup } from "../shell-access.ts";
import { extractText } from "../tool-call.ts";
import { isPanelOpen } from "../ui/panel-screen.ts";
import type { SessionJobs } from "./session-jobs.ts";
import { formatWakeAdvice } from "./tool-results.ts";

/** pi's own binding for this key has no effect in an empty editor. */
const BACKGROUND_KEY = "ctrl+b";
const HINT_STATUS_KEY = "jobs-background";
const HINT_DELAY_MS = 2000;
/** A call that exceeds these limits is passed to pi's built-in bash tool. */
const MAX_COMMAND_CHARS = 16_000;
const MAX_TIMEOUT_SEC = 2_000_000;

export function createBackgroundRunner(getJobs: () => SessionJobs): BashRunner {
  return async (runBuiltInBash, toolCallId, input, signal, onUpdate) => {
    const { command, timeout } = input as { command: string; timeout?: number };
    const isSupportedInput =
      command.length <= MAX_COMMAND_CHARS &&
      !command.includes("\0") &&
      (timeout === undefined || (timeout > 0 && timeout < MAX_TIMEOUT_SEC));
    // A codemode script needs the command's exit code, so its calls are never converted.
    const backgroundContext = isSupportedInput && !isInScript({ toolCallId }) && (await getBackgroundContext(getJobs));
    if (!backgroundContext) return runBuiltInBash();

    const { jobs, settings } = backgroundContext;
    const { pi, ctx } = jobs.session;
    const setup = getShellSetup(pi, ctx);
    let moved: { job: Job; cause: string; position: number } | undefined;
    const exec: BashOperations["exec"] = async (script, cwd, { onData, env = setup.env }) => {
      if (signal?.aborted) throw new Error(BASH_ERRORS.aborted);
      const foregroundProcess = new ForegroundProcess({
        shellPath: setup.shell.path,
        command: script,
        cwd,
        env,
        onData,
      });
      const completion = new AbortController();
      let errorMessage = "";
      const fail = (message: string): void => {
        errorMessage = message;
        foregroundProcess.kill();
      };
      signal?.addEventListener("abort", () => fail(BASH_ERRORS.aborted), { signal: completion.signal });
      if (timeout) new PausableTimer(timeout * 1000, () => fail(BASH_ERRORS.timedOut(timeout)), completion.signal);
      const launch = { ...setup, command, cwd, project: ctx.cwd, timeoutSec: timeout };
      registerBackgroundTriggers(jobs, settings, completion.signal, (cause) =>
        foregroundProcess.moveToBackground((runningCommand) => {
          const job = jobs.add(startJob(jobs.session.directory, launch, settings, runningCommand));
          moved = { job, cause, position: runningCommand.outputSoFar.length };
        }),
      );
      const exitCode = await foregroundProcess.done.finally(() => completion.abort());
      if (errorMessage) throw new Error(errorMessage);
      return { exitCode };
    };

    const bash = createBashToolDefinition(ctx.cwd, { commandPrefix: setup.shell.prefix, operations: { exec } });
    const result = await bash.execute(toolCallId, { command, timeout }, signal, onUpdate, ctx as ExtensionToolContext);
    if (!moved) return result;
    const notice = `Still running: ${moved.cause}, so it continues as job ${moved.job.id}.`;
    const wakeAdvice = formatWakeAdvice(jobs, moved.job, { toolCallId });
    const patternAdvice = jobs.session
      .getAdviceTracker({ toolCallId })
      .takeAdvice("To be woken by an output line, call jobs with id and wake_on.");
    const outputSoFar = extractText(result.content);
    jobs.modelContext.recordOutput(moved.job, { text: outputSoFar, end: moved.position });
    const text = `${outputSoFar}\n\n${joinSentences(notice, wakeAdvice, patternAdvice)}`;
    return { content: [{ type: "text", text }], details: { ...result.details, movedToJob: moved.job.id } };
  };
}

/** Returns the session's jobs and settings, or undefined if its bash calls cannot be converted to jobs. */
async function getBackgroundContext(
  getJobs: () => SessionJobs,
): Promise<{ jobs: SessionJobs; settings: JobSettings } | undefined> {
  try {
    const [jobs, settings] = [getJobs(), await readJobSettings()];
    const { pi, ctx } = jobs.session;
    const canMove = (ctx.mode === "tui" || settings.backgroundAfterSec) && !findBashOverride(pi) && existsSync(ctx.cwd);
    return canMove ? { jobs, settings } : undefined;
  } catch {
    // An error in the session or the settings must not break bash. The job tools report that error.
    return undefined;
  }
}

/** Calls `moveToBackground` when the user presses Ctrl+B or `backgroundAfterSec` elapses, until `signal` aborts. */
function registerBackgroundTriggers(
  { session }: SessionJobs,
  { backgroundAfterSec }: JobSettings,
  signal: AbortSignal,
  moveToBackground: (cause: string) => Promise<void>,
): void {
  const triggerMove = (cause: string): void => void moveToBackground(cause).catch(session.reportError);
  if (backgroundAfterSec)
    scheduleAt(
      Date.now() + backgroundAfterSec * 1000,
      () => triggerMove(`it took over ${backgroundAfterSec} s`),
      signal,
    );
  if (session.ctx.mode !== "tui") return;
  const { ui } = session.ctx;
  const stopListening = ui.onTerminalInput((data) => {
    // The key is not consumed, so that every parallel bash call receives it.
    if (matchesKey(data, BACKGROUND_KEY) && !isKeyRelease(data) && ui.getEditorText() === "" && !isPanelOpen())
      triggerMove("the user sent it to the background");
    return undefined;
  });
  signal.addEventListener("abort", stopListening);
  const showHint = (): void => {
    ui.setStatus(HINT_STATUS_KEY, `${BACKGROUND_KEY} sends bash to the background`);
    signal.addEventListener("abort", () => session.signal.aborted || ui.setStatus(HINT_STATUS_KEY, undefined));
  };
  scheduleAt(Date.now() + HINT_DELAY_MS, showHint, AbortSignal.any([signal, session.signal]));
}
