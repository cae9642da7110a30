// One campaign iteration: a session receives wakes and runs a task while faults are injected into both.
import { cpSync, lstatSync } from "node:fs";
import { getErrorMessage } from "../src/util/errors.ts";
import { auditWakes, listUnrecordedTokens } from "./audit.ts";
import { type ContextOptions, IterationContext } from "./context.ts";
import { type CheckoutKind, Project, SLUG } from "./project.ts";
import { SeededRandom } from "./random.ts";
import { ScriptedAgents } from "./scripted-agents.ts";
import { Session } from "./session.ts";
import { Task } from "./task.ts";
import { WakeGenerator } from "./wakes.ts";

export interface IterationOptions extends ContextOptions {
  seed: string;
  wakeCount: number;
  /** The number of planned rounds. Faults can cause additional rounds. */
  roundCount: number;
  checkoutKind: CheckoutKind;
  /** If set, this is the only failing scenario in the plan. */
  scenario?: string;
  /** The directory to which the test environment is copied after a violation. */
  artifactDirectory?: string;
  /** Aborting kills the iteration's processes immediately. */
  signal?: AbortSignal;
}

export type IterationResult = Pick<IterationContext, "counts" | "violations">;

/** Each batch of wakes and its one session fault occur at random times within this window. */
const BATCH_WINDOW_MS = 700;
const WAKES_PER_BATCH = 4;

export async function runIteration(options: IterationOptions): Promise<IterationResult> {
  const context = await IterationContext.create(options, new SeededRandom(options.seed).fork("provider"));
  const interrupted = Promise.withResolvers<void>();
  const onAbort = (): void => interrupted.resolve();
  options.signal?.addEventListener("abort", onAbort);
  try {
    await Promise.race([runScenario(context, options), interrupted.promise]);
  } catch (error) {
    context.recordViolation("crash", getErrorMessage(error));
  } finally {
    options.signal?.removeEventListener("abort", onAbort);
    await context.testEnv.killAll();
    if (options.artifactDirectory && context.violations.size > 0) {
      context.testEnv.writeFile(
        context.getPath("requests.json"),
        context.testEnv.model.requests.map(({ at, messages }) => ({ at, messages })),
      );
      cpSync(context.testEnv.root, options.artifactDirectory, {
        recursive: true,
        verbatimSymlinks: true,
        filter: isCopyable,
      });
    }
    await context.testEnv.close();
  }
  return context;
}

/** Named pipes and sockets cannot be copied. */
function isCopyable(path: string): boolean {
  const stats = lstatSync(path);
  return stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
}

async function runScenario(context: IterationContext, options: IterationOptions): Promise<void> {
  const random = new SeededRandom(options.seed);
  const project = new Project(context.testEnv, options.checkoutKind);
  const session = new Session(context, random.fork("session"));
  const wakes = new WakeGenerator(context, session, random.fork("wakes"));
  const agents = new ScriptedAgents(random.fork("agents"), options, project);
  const task = new Task(context, project, agents, random.fork("task"));
  await session.open();

  const generateWakesAndFaults = async (): Promise<void> => {
    const timing = random.fork("timing");
    while (wakes.createdCount < options.wakeCount) {
      const batch = Array.from({ length: WAKES_PER_BATCH }, () => wakes.createWake(BATCH_WINDOW_MS));
      await Promise.all([...batch, timing.sleepUpTo(BATCH_WINDOW_MS).then(() => session.injectFault())]);
    }
    context.pendingFailureCounts.session = 0;
    // After an abort, pending wakes wait for the next user prompt. All other wakes must arrive without a prompt.
    await session.promptAndWait();
    await wakes.conditionsMet;
  };
  // Wait for both even if one fails, so that neither starts a process after the environment is closed.
  const [ended, generated] = await Promise.allSettled([task.run(session.id), generateWakesAndFaults()]);
  if (ended.status === "rejected") throw ended.reason;
  if (generated.status === "rejected") throw generated.reason;

  const accepted = [...wakes.accepted, ...(ended.value ? [SLUG] : [])];
  await context.tryWaitUntil(() => listUnrecordedTokens(context, accepted).length === 0);
  for (const token of listUnrecordedTokens(context, accepted))
    context.recordViolation("lost wake", `${token} never reached the session`);
  // A wake that was delivered but not acknowledged would be delivered again after this restart.
  await session.restart("SIGKILL");
  await session.promptAndWait();
  await session.close("SIGTERM");
  auditWakes(context, accepted);

  await context.tryWaitUntil(async () => (await context.testEnv.listProcesses()).length === 0);
  for (const { command } of await context.testEnv.listProcesses()) context.recordViolation("orphan process", command);
}
