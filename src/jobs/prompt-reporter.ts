// Posts a wake when a `tty` job appears to be waiting for input.
import { ignoreErrors } from "../util/errors.ts";
import { isAcknowledged, postWake, withdrawWake } from "../wake/mailbox.ts";
import { type Job, reloadJob } from "./job.ts";
import { readJobLogExtent, readOutputSince, WAKE_LINE_COUNT } from "./output.ts";
import { notifyWaiters } from "./post-result.ts";
import { readPrompt } from "./prompt.ts";
import { createPromptWake } from "./wakes.ts";

/** A prompt is reported after this long without output. */
export const PROMPT_IDLE_TIMEOUT_MS = 8000;
const NEWLINE = 0x0a;

export class PromptReporter {
  readonly #job: Job;
  readonly #idleTimer = setTimeout(() => ignoreErrors(() => this.#reportPrompt()), PROMPT_IDLE_TIMEOUT_MS);
  #lastOutputAt = Date.now();
  #postedWakeId: string | undefined;
  /** Each line causes at most one wake, however often it stalls, as a row of progress dots does. */
  #isLineReported = false;

  constructor(job: Job) {
    this.#job = job;
  }

  onOutput(chunk: Buffer): void {
    this.#lastOutputAt = Date.now();
    this.#idleTimer.refresh();
    ignoreErrors(() => this.#withdrawPostedWake());
    if (chunk.includes(NEWLINE)) this.#isLineReported = false;
  }

  stop(): void {
    clearTimeout(this.#idleTimer);
    ignoreErrors(() => this.#withdrawPostedWake());
  }

  #reportPrompt(): void {
    const job = reloadJob(this.#job);
    const position = readJobLogExtent(job).end;
    // The wake for a `wake_on` match has already shown a prompt that no output has followed.
    if (this.#isLineReported || job.match?.until === position) return;
    const line = readPrompt(job);
    if (line === undefined) return;
    const prompt = { line, position, at: this.#lastOutputAt };
    const wake = createPromptWake(job, prompt, readOutputSince(job, 0, WAKE_LINE_COUNT));
    postWake(job.sessionDirectory, wake);
    notifyWaiters(job);
    this.#postedWakeId = wake.id;
    this.#isLineReported = true;
  }

  /** Withdraws the latest wake unless it was delivered, because the job is no longer at that prompt. */
  #withdrawPostedWake(): void {
    const wakeId = this.#postedWakeId;
    this.#postedWakeId = undefined;
    if (wakeId === undefined || isAcknowledged(this.#job.sessionDirectory, wakeId)) return;
    withdrawWake(this.#job.sessionDirectory, wakeId);
    this.#isLineReported = false;
  }
}
