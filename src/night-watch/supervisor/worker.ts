// Runs a round's worker with its gate and its deadline, and classifies its exit.

import { type ExitStatus, formatExitStatus } from "../../process/exit-status.ts";
import { ignoreErrors } from "../../util/errors.ts";
import { STAY_FLAG } from "../../wake/flags.ts";
import type { PiEvent } from "../agent/events.ts";
import { writeWorkerAssignment } from "../agent/prompts/assignment.ts";
import { COMMAND_KILLED_PROMPT } from "../agent/prompts/worker.ts";
import { formatBlockedToolCall } from "../agent/protocol.ts";
import type { Transcript } from "../agent/transcript.ts";
import type { BudgetLimit } from "../state/budget.ts";
import { runAgentSession } from "./agent-session.ts";
import { Gate } from "./gate.ts";
import type { WorkerExit } from "./outcome.ts";
import type { RoundContext } from "./round-context.ts";
import type { PiResult } from "./runner.ts";
import { WorkerNotifier } from "./worker-notifier.ts";

export interface WorkerResult {
  exit: WorkerExit;
  transcript: Transcript;
}

export async function runWorker(
  roundContext: RoundContext,
  prompt: string,
  promptNoteCount: number,
): Promise<WorkerResult> {
  writeWorkerAssignment(roundContext.context.workspace, roundContext.manifest);
  const finished = new AbortController();
  const signal = AbortSignal.any([roundContext.signal, finished.signal]);
  const gate = new Gate(roundContext, signal);
  using notifier = new WorkerNotifier(roundContext, promptNoteCount);
  const { deadline, stuckSignal } = notifier;
  const onEvent = (event: PiEvent): void => {
    notifier.handleEvent(event);
    if (event.type !== "tool_execution_update") return;
    deadline.pause("gate");
    void gate.handleRequest(event.partialResult.details).then(() => {
      deadline.resume("gate");
      if (!signal.aborted) ignoreErrors(() => roundContext.context.progress.enterPhase("worker", deadline.endsAt));
    });
  };
  const args = [`--${STAY_FLAG}`, roundContext.manifest.launch.trusted ? "--approve" : "--no-approve"];
  const runSession = (prompt: string, signal: AbortSignal): Promise<PiResult> =>
    runAgentSession(roundContext, {
      role: "worker",
      root: roundContext.manifest.workspaceRoot,
      name: "worker",
      args,
      prompt,
      deadline,
      signal,
      onEvent,
    });
  try {
    const firstResult = await runSession(prompt, AbortSignal.any([signal, stuckSignal]));
    const wasStuck = stuckSignal.aborted && !firstResult.transcript.isFinished && !signal.aborted;
    const { transcript, exitStatus } = wasStuck ? await runSession(COMMAND_KILLED_PROMPT, signal) : firstResult;
    transcript.gateReport ??= firstResult.transcript.gateReport;
    const [blockedCall] = transcript.blockedTaskToolCalls;
    if (blockedCall) roundContext.abortWithError(formatBlockedToolCall(blockedCall));
    const interruptReason = roundContext.fault === undefined ? roundContext.signal.reason : undefined;
    const exitDetails: ExitDetails = {
      exitStatus,
      lowBudget: notifier.lowBudget,
      interruptReason,
      isTimedOut: deadline.signal.aborted,
    };
    return { transcript, exit: classifyWorkerExit(transcript, exitDetails) };
  } finally {
    finished.abort();
    await gate.waitUntilIdle();
  }
}

interface ExitDetails {
  exitStatus: ExitStatus;
  lowBudget?: BudgetLimit;
  interruptReason?: string;
  isTimedOut?: boolean;
}

export function classifyWorkerExit(
  transcript: Transcript,
  { exitStatus, lowBudget, interruptReason, isTimedOut }: ExitDetails,
): WorkerExit {
  const { question, hasHandedOff, providerFailure, settled, isEmpty } = transcript;
  if (question) return { kind: "asked", question };
  if (hasHandedOff) return { kind: "handedOff", lowBudget };
  if (transcript.hasLooped) return { kind: "looped" };
  if (providerFailure) return { kind: "providerError", cause: providerFailure.cause };
  if (settled) return { kind: isEmpty ? "emptyReply" : "finished" };
  if (interruptReason) return { kind: "interrupted", reason: interruptReason };
  return isTimedOut ? { kind: "timedOut" } : { kind: "crashed", exitDescription: formatExitStatus(exitStatus) };
}
