// Starts or continues a round, and stores its outcome.

import { copyFileSync, existsSync, statSync } from "node:fs";
import { createDirectory, writeAtomic } from "../../util/files.ts";
import { replayEvents } from "../agent/events.ts";
import { buildAnsweredPrompt, buildInterruptedPrompt, buildWorkerPrompt } from "../agent/prompts/worker.ts";
import { Transcript } from "../agent/transcript.ts";
import { UsageTracker } from "../agent/usage-tracker.ts";
import { isPrepared, RUNNING, type TaskLifecycleState } from "../state/manifest.ts";
import type { PendingRound, RunningRound } from "../state/rounds.ts";
import { NO_USAGE } from "../state/usage.ts";
import { getKeptWork, restoreBlockedRoundChanges, restoreKeptWork } from "./dropped-rounds.ts";
import { evaluateRound } from "./evaluate-round.ts";
import { RoundContext } from "./round-context.ts";
import type { TaskContext } from "./task-context.ts";
import { classifyWorkerExit, runWorker, type WorkerResult } from "./worker.ts";

const WORKER_EVENTS = "worker.events.jsonl";

export async function runRound(context: TaskContext): Promise<void> {
  const { round, prompt, promptNoteCount } = await beginRound(context);
  await completeRound(context, round, (roundContext) => runWorker(roundContext, prompt, promptNoteCount));
}

/**
 * Completes or suspends a round after a supervisor crash. The new supervisor has already killed the worker, so the
 * stored events are complete.
 */
export async function recoverRound(context: TaskContext): Promise<void> {
  const { store, stopSignal } = context;
  const round = store.manifest.rounds.at(-1);
  if (round?.state !== "RUNNING") return;
  const transcript = await readStoredTranscript(context, round);
  if (
    !isPrepared(store.manifest) ||
    !transcript.isFinished ||
    transcript.blockedTaskToolCalls.length > 0 ||
    transcript.providerFailure?.kind === "halted" ||
    stopSignal.aborted
  ) {
    return suspendRound(context, store.manifest.state);
  }
  const exit = classifyWorkerExit(transcript, { exitStatus: { kind: "lost" } });
  await completeRound(context, round, async () => ({ transcript, exit }));
}

export async function beginRound(
  context: TaskContext,
): Promise<{ round: RunningRound; prompt: string; promptNoteCount: number }> {
  const { task, store } = context;
  const pendingRound = await getNextRound(context);
  createDirectory(task.getRoundFilePath(pendingRound.n));
  const promptNoteCount = task.notes.read().length;
  const prompt = await prepareWorkerPrompt(context, pendingRound);
  const eventsFrom =
    statSync(task.getRoundFilePath(pendingRound.n, WORKER_EVENTS), { throwIfNoEntry: false })?.size ?? 0;
  const round: RunningRound = { ...pendingRound, state: "RUNNING", eventsFrom };
  store.saveRound(round);
  return { round, prompt, promptNoteCount };
}

/** Waits for the worker's result, evaluates the round and stores the outcome. */
export async function completeRound(
  context: TaskContext,
  round: RunningRound,
  getWorkerResult: (roundContext: RoundContext) => Promise<WorkerResult>,
): Promise<void> {
  const { task, store } = context;
  using roundContext = new RoundContext(context, round, await UsageTracker.load(task, round.n));
  const worker = await getWorkerResult(roundContext);
  roundContext.usageTracker.readNestedUsage();
  const completedRound = await evaluateRound(roundContext, worker);
  if (!completedRound)
    return suspendRound(context, { kind: "faulted", reasonCode: "error", cause: roundContext.signal.reason });
  writeAtomic(task.getRoundFilePath(round.n, "report.md"), completedRound.report || (completedRound.claim ?? ""));
  store.saveRound(completedRound, { ...getKeptWork(store.manifest, completedRound), state: RUNNING });
}

/** Stores a running round as PENDING so that its session can continue later, and sets the task's `state`. */
export async function suspendRound(context: TaskContext, state: TaskLifecycleState): Promise<void> {
  const { task, store } = context;
  const round = store.manifest.rounds.at(-1);
  if (round?.state !== "RUNNING") return store.save({ state });
  const { eventsFrom: _, ...rest } = round;
  const { steps } = await readStoredTranscript(context, round);
  const pendingRound: PendingRound = {
    ...rest,
    state: "PENDING",
    usage: (await UsageTracker.load(task, round.n)).getRoundUsage(store.manifest.config),
    workedMs: task.readProgress()?.workedMs ?? round.workedMs,
    interruptedSteps: steps.length > 0 ? steps : round.interruptedSteps,
  };
  store.saveRound(pendingRound, { state });
}

async function getNextRound(context: TaskContext): Promise<PendingRound> {
  const { rounds } = context.store.manifest;
  const lastRound = rounds.at(-1);
  if (lastRound?.state === "PENDING") return lastRound;
  await restoreKeptWork(context);
  const base = await context.workspace.takeSnapshot();
  if (lastRound?.state === "BLOCKED") await restoreBlockedRoundChanges(context, lastRound, base);
  return {
    n: rounds.length + 1,
    state: "PENDING",
    startedAt: Date.now(),
    base,
    usage: { worker: NO_USAGE, reviewer: NO_USAGE },
    workedMs: 0,
    interruptedSteps: lastRound?.interruptedSteps ?? [],
  };
}

/** Returns the worker's prompt. A new round gets a new session, unless it receives the answer to a question. */
async function prepareWorkerPrompt(
  { task, store: { manifest }, workspace }: TaskContext,
  round: PendingRound,
): Promise<string> {
  const [session, previousSession] = [
    task.getSessionFilePath(round.n, "worker"),
    task.getSessionFilePath(round.n - 1, "worker"),
  ];
  const promptFile = task.getRoundFilePath(round.n, "brief.md");
  const readNotesSince = (file: string): string[] => {
    const { mtimeMs = 0 } = statSync(file, { throwIfNoEntry: false }) ?? {};
    return task.notes.read().flatMap(({ at, text }) => (at >= mtimeMs ? text : []));
  };
  const isAnswer =
    manifest.shift.answers && round.n === manifest.shift.firstRound && task.hasSession(round.n - 1, "worker");
  const hasStarted = task.hasSession(round.n, "worker") && existsSync(task.getRoundFilePath(round.n, WORKER_EVENTS));
  if (hasStarted) return buildInterruptedPrompt(task, manifest, round, readNotesSince(promptFile));
  if (isAnswer) copyFileSync(previousSession, session);
  const prompt = isAnswer
    ? buildAnsweredPrompt(task, manifest, round, readNotesSince(task.getRoundFilePath(round.n - 1, "brief.md")))
    : await buildWorkerPrompt(workspace, manifest, round);
  writeAtomic(promptFile, prompt);
  return prompt;
}

async function readStoredTranscript({ task }: TaskContext, { n, eventsFrom }: RunningRound): Promise<Transcript> {
  const transcript = new Transcript();
  await replayEvents(task.getRoundFilePath(n, WORKER_EVENTS), eventsFrom, (event) => transcript.add(event));
  return transcript;
}
