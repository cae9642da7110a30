// Runs complete tasks without pi. The test makes the worker's edits and supplies the reviewer's verdict; everything
// else is the supervisor's own code.

import { hostname } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { getConfigOverrides } from "../../src/cli/night-watch/flags.ts";
import { createProgram } from "../../src/cli/night-watch/program.ts";
import { buildStartRequest } from "../../src/cli/night-watch/start.ts";
import { buildReviewerPrompt } from "../../src/night-watch/agent/prompts/reviewer.ts";
import { Transcript } from "../../src/night-watch/agent/transcript.ts";
import { createPlan } from "../../src/night-watch/commands/create-plan.ts";
import { findRebaseCommit } from "../../src/night-watch/commands/rebase-target.ts";
import { reopenTask } from "../../src/night-watch/commands/resume.ts";
import { createTask } from "../../src/night-watch/commands/start.ts";
import { findCheckout } from "../../src/night-watch/git/client.ts";
import { resolveSandbox } from "../../src/night-watch/isolation/sandbox/probe.ts";
import { buildStatusJson } from "../../src/night-watch/report/status-json.ts";
import { readTaskView } from "../../src/night-watch/report/task-view.ts";
import { loadConfig } from "../../src/night-watch/state/config.ts";
import { selectNextStep } from "../../src/night-watch/supervisor/next-step.ts";
import { submitItems } from "../../src/night-watch/supervisor/plan-checkboxes.ts";
import { beginRound, completeRound } from "../../src/night-watch/supervisor/round.ts";
import { runChecks } from "../../src/night-watch/supervisor/run-checks.ts";
import { executeStep } from "../../src/night-watch/supervisor/supervisor.ts";
import { createTaskContext } from "../../src/night-watch/supervisor/task-context.ts";
import { classifyWorkerExit } from "../../src/night-watch/supervisor/worker.ts";
import { findCheckFailure } from "../../src/night-watch/verify/check-report.ts";
import { createTestEnvironment } from "../temp-environment.ts";

vi.stubGlobal("PACKAGE_VERSION", "0");

function parseFlags(subcommand, args) {
  const command = createProgram().commands.find((command) => command.name() === subcommand);
  expect(command.parseOptions(args)).toEqual({ operands: [], unknown: [] });
  return command.opts();
}

/** Sets this process's environment variables so that it uses the settings and git configuration of `testEnv`. */
export function stubEnvironment(testEnv) {
  const { HOME, PATH, XDG_RUNTIME_DIR } = testEnv.env;
  const env = {
    HOME,
    PATH,
    XDG_RUNTIME_DIR,
    PI_CODING_AGENT_DIR: testEnv.agentDir,
    PI_SESSION_ID: undefined,
    NIGHTJAR_TASK: undefined,
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Creates the task that `start` would create for `args`, without the preflight and without a supervisor. */
export async function createTestTask(testEnv, args) {
  stubEnvironment(testEnv);
  const flags = parseFlags("start", args);
  const planRequest = flags.plan && createPlan(join(testEnv.repo, flags.plan), testEnv.readFile(flags.plan));
  const goal = flags.goalFile ? testEnv.readFile(flags.goalFile) : "The goal.";
  const request = { ...buildStartRequest(testEnv.repo, goal, flags), planRequest };
  const model = { id: "local/scripted", thinking: "off" };
  const launch = {
    ...{ host: hostname(), node: process.execPath, pi: [], env: {}, shell: { path: "/bin/bash" }, trusted: true },
    models: { worker: model, reviewer: model, fallbacks: [] },
  };
  const config = await loadConfig(testEnv.repo, true, request.flags);
  const checkout = await findCheckout(testEnv.repo);
  const sandbox = await resolveSandbox(config.sandbox);
  return createTask({ ...request, slug: request.slug ?? "t" }, { config, launch: { ...launch, sandbox }, checkout });
}

/** Reopens `task` as `resume` would for `args`, without the preflight and without a supervisor. */
export async function reopenWithFlags(task, args) {
  const flags = parseFlags("resume", args);
  const { launch } = task.readManifest();
  const rebaseOnto = flags.rebase && (await findRebaseCommit(task, flags.note !== undefined));
  await reopenTask(task, {
    rebaseOnto,
    flags: getConfigOverrides(flags),
    note: flags.note,
    launch,
    pinned: [],
    released: [],
  });
}

/** Returns the output of `status --json`, plus `states`, the state of each round. */
export function getStatusJson(task) {
  const status = JSON.parse(JSON.stringify(buildStatusJson(readTaskView(task))));
  return { ...status, states: status.rounds.map(({ state }) => state) };
}

export function createCliRunner(testEnv) {
  const runCli = (...args) => testEnv.runBin("night-watch", args);
  const runCliOk = async (...args) => {
    const { code, stdout, stderr } = await runCli(...args);
    expect({ code, stderr }, stdout).toEqual({ code: 0, stderr: "" });
    return stdout;
  };
  return { runCli, runCliOk };
}

/** `before` is a script that the user runs in the checkout after the first commit. */
export async function createSimulation({ files, config, before = ":" } = {}) {
  const testEnv = await createTestEnvironment({ files });
  testEnv.runShell(before);
  // With a limit of one review per round, the supervisor never starts a real reviewer.
  testEnv.writeFile(`${testEnv.agentDir}/nightjar.json`, {
    tasks: { maxReviewsPerRound: 1, idleRoundDelayMin: 0, ...config },
  });
  return {
    testEnv,
    ...createCliRunner(testEnv),
    start: async (...args) => simulateTask(testEnv, await createTestTask(testEnv, args)),
  };
}

/** Runs the supervisor's steps up to the next round. Returns the status, with `runRound` and `resume` to continue. */
export async function simulateTask(testEnv, task) {
  stubEnvironment(testEnv);
  let context;
  const advanceToNextRound = async () => {
    context = createTaskContext(task, new AbortController().signal);
    for (;;) {
      const step = selectNextStep(context.store.manifest, Date.now(), false);
      if (["work", "wait", "exit"].includes(step.kind)) return getStatusJson(task);
      await executeStep(step, context);
    }
  };

  const runGateChecks = async () => runChecks(context, await context.workspace.takeSnapshot(), context.stopSignal);

  /** Runs the gate's checks. Returns their failure, or stores a verdict and returns the reviewer's prompt. */
  const submitToGate = async (roundNumber, { report, rejectionNotes, suggestions, items = [] }) => {
    const itemsError = await submitItems(context, items);
    if (itemsError) return { checkFailure: itemsError };
    const checkReport = await runGateChecks();
    const failure = findCheckFailure(checkReport);
    if (failure) return { checkFailure: `${failure.reason}\n${failure.findings}` };
    const notes = task.notes.read();
    const reviewInput = { round: roundNumber, notes, report, checkReport };
    const reviewer = await buildReviewerPrompt(context.workspace, context.store.manifest, reviewInput);
    const reviewResult = {
      passed: !rejectionNotes,
      notes: rejectionNotes ?? "The goal is met.",
      evidence: [report || "Read it."],
      suggestions,
    };
    task.verdicts.add({
      ...reviewResult,
      round: roundNumber,
      snapshot: checkReport.snapshot,
      ownerNotes: notes.length,
      items,
    });
    return { reviewer };
  };

  /**
   * Simulates one round. The worker runs `workerScript`, submits to the gate unless `question` or `skipsGate` is set,
   * runs `scriptAfterReview` and replies with `finalReply`. Returns the status after the round, with the prompts of the
   * `worker` and the `reviewer`.
   */
  const runRound = async (
    workerScript,
    {
      summary = "",
      report = summary,
      suggestions,
      intended,
      items,
      rejectionNotes,
      question,
      skipsGate,
      scriptAfterReview = ":",
      finalReply = "Finished.",
    } = {},
  ) => {
    const { round, prompt } = await beginRound(context);
    const { workspace } = context.store.manifest;
    const workerOutput = testEnv.runShell(workerScript, workspace);
    if (intended) context.store.save({ intended });
    const transcriptFields = { settled: true, lastReplyText: finalReply, gateReport: report || undefined, question };
    const transcript = Object.assign(new Transcript(), transcriptFields);
    let gate;
    await completeRound(context, round, async (roundContext) => {
      if (summary || report) roundContext.recordSubmission({ summary, report });
      if (!question && !skipsGate) gate = await submitToGate(round.n, { report, rejectionNotes, suggestions, items });
      testEnv.runShell(scriptAfterReview, workspace);
      return { transcript, exit: classifyWorkerExit(transcript, {}) };
    });
    return { ...(await advanceToNextRound()), ...gate, worker: prompt, workerOutput };
  };

  /** Runs `workerScript` and the gate's checks, without a round. Returns the check report, its failure and the diff. */
  const check = async (workerScript = ":", intended = []) => {
    testEnv.runShell(workerScript, context.store.manifest.workspace);
    if (intended.length > 0) context.store.save({ intended });
    const report = await runGateChecks();
    const failure = findCheckFailure(report);
    const changes = await context.workspace.listChanges(context.store.manifest.baseline.snapshot, report.snapshot);
    const message = failure ? `${failure.reason}\n${failure.findings}` : "";
    return { ...report, cause: failure?.cause, message, diff: changes.map(({ kind, path }) => `${kind} ${path}`) };
  };

  const resume = (...args) => reopenWithFlags(task, args).then(advanceToNextRound);

  return { ...(await advanceToNextRound()), task, runRound, check, resume };
}
