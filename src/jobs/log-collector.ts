// Copies a job's output from its named pipe to its log, and passes it to the `wake_on` matcher.
import { constants, openSync, readSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { CappedLog } from "../text/capped-log.ts";
import { createTailCollector } from "../text/tail.ts";
import { ignoreErrors } from "../util/errors.ts";
import { RESCAN_INTERVAL_MS } from "../util/watch-directory.ts";
import { getJobFilePath, getRuntimeFilePath, type Job, type JobMatch } from "./job.ts";
import { MatchReporter } from "./match-reporter.ts";
import { getTailSize, WAKE_LINE_COUNT } from "./output.ts";
import { logOutputGap, OutputGapGuard } from "./output-gap.ts";
import { PromptReporter } from "./prompt-reporter.ts";

/** Enough reads to empty a full pipe. The limit stops a continuous writer from blocking `drain` indefinitely. */
const MAX_DRAIN_READS = 20;
/**
 * Output that has been read but not yet logged is lost if this process receives SIGKILL. To make that window rare, the
 * pipe is paused after a read smaller than this, so that line-by-line output is copied in batches.
 */
const SMALL_READ_BYTES = 4096;
const SMALL_READ_PAUSE_MS = 3;
/**
 * macOS reports no readable event until a blocking write has returned, which a write larger than the pipe's 8 KiB cannot
 * do before the pipe is read. The pipe is therefore also polled, and more often while polling finds data.
 */
const MAX_POLL_INTERVAL_MS = process.platform === "darwin" ? 100 : RESCAN_INTERVAL_MS;
/** Shared by all pipes, so that heavy output causes no allocations. */
const readBuffer = Buffer.allocUnsafeSlow(64 * 1024);

export class LogCollector {
  /** Resolves when every writer has closed the pipe. */
  readonly closed: Promise<void>;
  readonly #fd: number;
  readonly #pipe: Socket;
  readonly #log: CappedLog;
  readonly #tail = createTailCollector(getTailSize(WAKE_LINE_COUNT));
  readonly #gapGuard: OutputGapGuard;
  #matchReporter: MatchReporter | undefined;
  #promptReporter: PromptReporter | undefined;
  #pollTimer: NodeJS.Timeout | undefined;
  #isPaused = false;

  constructor(job: Job) {
    this.#log = new CappedLog(getJobFilePath(job, "log"), job.maxLogBytes, { append: true });
    this.#fd = openSync(getRuntimeFilePath(job, "output"), constants.O_RDONLY | constants.O_NONBLOCK);
    logOutputGap(job, this.#log);
    this.#gapGuard = new OutputGapGuard(job);
    this.applyPattern(job);
    if (job.tty && !job.end) this.#promptReporter = new PromptReporter(job);
    const callback = (byteCount: number): boolean => {
      const pause =
        this.#processChunk(byteCount) ?? (byteCount < SMALL_READ_BYTES ? delay(SMALL_READ_PAUSE_MS) : undefined);
      this.#isPaused = pause !== undefined;
      void pause?.then(() => {
        this.#isPaused = false;
        this.#pipe.resume();
      });
      return !pause;
    };
    const options = { fd: this.#fd, writable: false, onread: { buffer: readBuffer, callback } };
    this.#pipe = new Socket(options as SocketConstructorOpts).on("error", () => {}).resume();
    // Polling also finds EOF: some systems do not signal it on a named pipe, and none does if the writers closed the
    // pipe before it was opened here.
    this.#schedulePoll(MAX_POLL_INTERVAL_MS);
    this.closed = new Promise((resolve) => this.#pipe.on("close", resolve)).then(() => {
      clearTimeout(this.#pollTimer);
      this.#gapGuard.release();
      this.#log.close();
    });
  }

  /** Starts matching the job's current pattern, and stops matching any earlier one. */
  applyPattern(job: Job): void {
    this.#matchReporter?.stop();
    this.#matchReporter =
      job.wakeOn === undefined || job.end
        ? undefined
        : new MatchReporter(job, job.wakeOn, () => this.getUnloggedOutput());
  }

  get logError(): string | undefined {
    return this.#log.error;
  }

  /** Returns the most recent output if writing the log failed, otherwise undefined. */
  getUnloggedOutput(): string | undefined {
    return this.#log.error && this.#tail.getText();
  }

  /** Synchronously reads and logs the data that is in the pipe. Returns whether there was any. */
  drain(): boolean {
    let readCount = 0;
    while (readCount < MAX_DRAIN_READS && !this.#pipe.destroyed) {
      const byteCount = ignoreErrors(() => readSync(this.#fd, readBuffer));
      if (byteCount === 0) this.#pipe.destroy();
      if (!byteCount) break;
      void this.#processChunk(byteCount);
      readCount++;
    }
    return readCount > 0;
  }

  /** Waits up to `timeoutMs` for the remaining writers to close the pipe. */
  async waitForClose(timeoutMs: number): Promise<void> {
    this.drain();
    if (!this.#pipe.destroyed) await Promise.race([this.closed, delay(timeoutMs)]);
  }

  stopMatching(): void {
    this.#matchReporter?.stop();
  }

  /** Reports the matches in the output so far and returns the last one. Later output is logged but not matched. */
  async finish(): Promise<JobMatch | undefined> {
    this.drain();
    this.#promptReporter?.stop();
    this.#promptReporter = undefined;
    return this.#matchReporter?.finish();
  }

  /** Reads the pipe after `intervalMs`, and again at intervals that double for as long as it is empty. */
  #schedulePoll(intervalMs: number): void {
    const poll = (): void => {
      const hasData = !this.#isPaused && this.drain();
      if (!this.#pipe.destroyed) this.#schedulePoll(hasData ? 1 : Math.min(2 * intervalMs, MAX_POLL_INTERVAL_MS));
    };
    this.#pollTimer = setTimeout(poll, intervalMs);
  }

  /** Logs and matches `byteCount` bytes of `readBuffer`. Returns a promise if the matcher needs the pipe to pause. */
  #processChunk(byteCount: number): Promise<void> | undefined {
    const chunk = readBuffer.subarray(0, byteCount);
    this.#gapGuard.onOutput(byteCount);
    this.#log.write(chunk);
    if (this.#log.error) this.#tail.write(chunk);
    this.#promptReporter?.onOutput(chunk);
    return this.#matchReporter?.write(chunk);
  }
}
