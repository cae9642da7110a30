// Generates wakes of every kind, each with a unique token, and records which must be delivered.
import { renameSync } from "node:fs";
import { join } from "node:path";
import { collectResult } from "../harness/test-environment.ts";
import { quoteShellArgument } from "../src/process/shell.ts";
import type { IterationContext } from "./context.ts";
import type { SeededRandom } from "./random.ts";
import type { Session } from "./session.ts";

/** Each job appends its token to this file when it runs. */
export const JOB_RUNS_FILE = "jobs-run";

const KINDS = ["file", "file", "file", "file", "message", "message", "job", "job", "job", "repeat", "watch"] as const;
/** Durations that end during the inline wait, at its limit, after it, and by timeout. */
const JOB_SECONDS = [0.1, 1.3, 2, 2.5, 600];
/**
 * Delays before a matching line. Short delays coalesce lines into one wake. The last line is printed just before exit.
 */
const REPEAT_PAUSES = [0.1, 0.25, 1.2];
const REPEATS = 4;
const WATCH_MS = 4000;

export class WakeGenerator {
  /** The tokens of messages that were queued successfully. */
  readonly accepted: string[] = [];
  /** Resolves when every watch's condition has been made true. */
  conditionsMet: Promise<unknown> = Promise.resolve();
  createdCount = 0;
  readonly #context: IterationContext;
  readonly #session: Session;
  readonly #random: SeededRandom;

  constructor(context: IterationContext, session: Session, random: SeededRandom) {
    this.#context = context;
    this.#session = session;
    this.#random = random;
  }

  async createWake(maxDelayMs: number): Promise<void> {
    const random = this.#random.fork(String(++this.createdCount));
    const kind = random.pickItem(KINDS);
    const token = `${kind}-${this.createdCount}`;
    await random.sleepUpTo(maxDelayMs);
    if (kind === "file") this.#writeInboxFile(token);
    else if (kind === "message") await this.#sendMessage(token);
    else if (kind === "job") this.#queueJob(token, random.pickItem(JOB_SECONDS));
    else if (kind === "repeat") this.#queueRepeatingJob(token, random);
    else this.#queueWatch(token, random.sleepUpTo(WATCH_MS));
  }

  #writeInboxFile(token: string): void {
    const { testEnv } = this.#context;
    const tempFile = this.#context.getPath(token);
    testEnv.writeFile(tempFile, { from: token, text: "Message." });
    renameSync(tempFile, join(testEnv.home, ".pi/wake", this.#session.id, "inbox", `${token}.json`));
    this.accepted.push(token);
  }

  async #sendMessage(token: string): Promise<void> {
    const { code, stderr } = await collectResult(
      this.#context.spawnBin("pi-wake", ["-s", this.#session.id, "-f", token, "Message."]),
    );
    if (code === 0) this.accepted.push(token);
    else this.#context.recordViolation("lost wake", `pi-wake refused ${token}: ${stderr}`);
  }

  #queueJob(token: string, seconds: number): void {
    const command = `echo ${token} >> ${quoteShellArgument(this.#context.getPath(JOB_RUNS_FILE))}; sleep ${seconds}`;
    this.#session.queuedCalls.push({ tool: "job_start", args: { command, name: token, timeout_sec: 4 } });
  }

  #queueRepeatingJob(token: string, random: SeededRandom): void {
    const buildLogCommand = (entry: string): string =>
      `echo ${entry} >> ${quoteShellArgument(this.#context.getPath(JOB_RUNS_FILE))}`;
    const steps = Array.from({ length: REPEATS }, (_, n) => {
      const line = `match-${token}-${n}`;
      return `sleep ${n === REPEATS - 1 ? 2 : random.pickItem(REPEAT_PAUSES)}; ${buildLogCommand(line)}; echo ${line}`;
    });
    const command = [buildLogCommand(token), ...steps].join("\n");
    this.#session.queuedCalls.push({
      tool: "job_start",
      args: { command, name: token, wake_on: "^match", repeat: true },
    });
  }

  #queueWatch(token: string, due: Promise<void>): void {
    const flag = this.#context.getPath(token);
    const args = {
      action: "start",
      label: token,
      condition: `test -e ${quoteShellArgument(flag)}`,
      intervalSeconds: 1,
    };
    this.#session.queuedCalls.push({ tool: "until", args });
    this.conditionsMet = Promise.all([this.conditionsMet, due.then(() => this.#context.testEnv.writeFile(flag, ""))]);
  }
}
