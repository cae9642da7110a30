// Runs a command as pi's bash tool does, but so that it can be converted to a job at any time.
// Only a parent process can read an exit code, so the command's parent is a helper shell that can outlive pi.
import type { ChildProcess, SpawnOptions } from "node:child_process";
import type { Readable } from "node:stream";
import { addProcessMarker, generateId } from "../process/environment-markers.ts";
import { formatTruncationNotice } from "../text/capped-log.ts";
import { ignoreErrors } from "../util/errors.ts";
import { buildProcessGroupScript, spawnHelperShell } from "./helper-shell.ts";
import type { RunningCommand } from "./start.ts";
import { SIGKILL_EXIT_CODE } from "./wrapper.ts";

/** As in pi, output that a child writes after the command exits is read until it is idle for this long. */
const OUTPUT_IDLE_TIMEOUT_MS = 100;
const MAX_BUFFERED_BYTES = 1024 * 1024;

export interface ForegroundCommand {
  shellPath: string;
  command: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  onData(chunk: Buffer): void;
}

export class ForegroundProcess {
  readonly #done = Promise.withResolvers<number>();
  /** Resolves with the exit code after the output has been read, or with 0 when the command becomes a job. */
  readonly done = this.#done.promise;
  readonly #marker = generateId();
  readonly #startedAt = Date.now();
  readonly #helperShell: ChildProcess;
  /** The output stream, and the status stream: one line with the command's PID, then one with its exit code. */
  readonly #streams: [Readable, Readable];
  readonly #bufferedChunks: Buffer[] = [];
  readonly #started = Promise.withResolvers<void>();
  #bufferedBytes = 0;
  #droppedBytes = 0;
  #statusText = "";
  #exitCode: number | undefined;
  #processGroupId: number | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor({ shellPath, command, cwd, env, onData }: ForegroundCommand) {
    const startCommand = buildProcessGroupScript({ file: shellPath, args: ["-c", command], env }, ">&4 2>&4 3>&- 4>&-");
    const script = `trap 'kill -9 -$!; exit' USR1; ${startCommand}; echo $! >&3; exec 4>&-; wait $!; echo $? >&3`;
    // The status uses descriptor 3, because a shell may print a locale warning to stderr on start-up. The output uses
    // descriptor 4, because Bun cannot pass a child's stdout to another child.
    const options: SpawnOptions = {
      cwd,
      env: addProcessMarker(env, this.#marker),
      stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
    };
    this.#helperShell = spawnHelperShell("nightjar-bash", script, options);
    this.#helperShell.on("error", this.#done.reject);
    const [output, status] = [this.#helperShell.stdio[4], this.#helperShell.stdio[3]] as [Readable, Readable];
    this.#streams = [output, status];
    output.on("data", (chunk: Buffer) => {
      this.#bufferChunk(chunk);
      this.#idleTimer?.refresh();
      onData(chunk);
    });
    output.on("end", () => this.#exitCode !== undefined && this.#finish(this.#exitCode));
    status.on("data", (text) => this.#onStatusData(String(text))).on("end", () => this.#onExit(SIGKILL_EXIT_CODE));
    process.on("exit", this.kill);
    const removeExitHandler = (): void => void process.off("exit", this.kill);
    this.done.then(removeExitHandler, removeExitHandler);
  }

  /** Kills the command's process group. */
  readonly kill = (): void => {
    ignoreErrors(() =>
      this.#processGroupId ? process.kill(-this.#processGroupId, "SIGKILL") : this.#helperShell.kill("SIGUSR1"),
    );
    this.#finish(SIGKILL_EXIT_CODE);
  };

  /** Passes the running command to `adopt`, which must pass its streams to another process before it returns. */
  async moveToBackground(adopt: (runningCommand: RunningCommand) => void): Promise<void> {
    await this.#started.promise;
    if (this.#exitCode !== undefined || !this.#processGroupId) return;
    const outputSoFar = Buffer.concat([
      Buffer.from(this.#droppedBytes ? formatTruncationNotice(this.#droppedBytes) : ""),
      ...this.#bufferedChunks,
    ]);
    try {
      adopt({
        pid: this.#processGroupId,
        mark: this.#marker,
        startedAt: this.#startedAt,
        outputSoFar,
        streams: this.#streams,
      });
    } catch (error) {
      // Node pauses a stream that is passed to spawn(), so resume it.
      for (const stream of this.#streams) stream.resume();
      throw error;
    }
    this.#helperShell.unref();
    this.#finish(0);
  }

  #bufferChunk(chunk: Buffer): void {
    this.#bufferedChunks.push(chunk);
    this.#bufferedBytes += chunk.length;
    while (this.#bufferedBytes > MAX_BUFFERED_BYTES) {
      const chunkBytes = this.#bufferedChunks.shift()?.length ?? 0;
      this.#bufferedBytes -= chunkBytes;
      this.#droppedBytes += chunkBytes;
    }
  }

  #onStatusData(text: string): void {
    this.#statusText += text;
    const [processGroupId, exitCode] = this.#statusText.split("\n").slice(0, -1).map(Number);
    this.#processGroupId = processGroupId;
    this.#started.resolve();
    if (exitCode !== undefined) this.#onExit(exitCode);
  }

  #onExit(exitCode: number): void {
    if (this.#exitCode !== undefined) return;
    this.#exitCode = exitCode;
    if (this.#streams[0].readableEnded) this.#finish(exitCode);
    else this.#idleTimer = setTimeout(() => this.#finish(exitCode), OUTPUT_IDLE_TIMEOUT_MS);
  }

  #finish(exitCode: number): void {
    this.#exitCode ??= exitCode;
    clearTimeout(this.#idleTimer);
    for (const stream of this.#helperShell.stdio) stream?.destroy();
    this.#done.resolve(exitCode);
  }
}
