// Runs a command with a timeout, and kills its process tree afterwards.
import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Writable } from "node:stream";
import { setImmediate as waitForImmediate } from "node:timers/promises";
import { getErrorMessage } from "../util/errors.ts";
import { PausableTimer } from "../util/timers.ts";
import { addProcessMarker, generateId } from "./environment-markers.ts";
import type { ExitStatus } from "./exit-status.ts";
import { recordSpawns } from "./groups.ts";
import { type FoundProcess, type KillOptions, killProcessTree, trackProcessGroups } from "./tree.ts";

const COMPLETION_GRACE_MS = 1000;
export const SIDE_INPUT_DESCRIPTOR = 3;

export interface Command {
  file: string;
  args: readonly string[];
  env?: NodeJS.ProcessEnv;
  /** Written to the file descriptor `SIDE_INPUT_DESCRIPTOR`, which is then closed. */
  sideInput?: string;
  /** `file` only runs the actual command as its child, so that child is not reported as an orphan process. */
  isWrapper?: boolean;
}

export interface RunCommandOptions extends KillOptions {
  cwd: string;
  /** Written to the command's stdin, which is then closed. */
  input?: string | Uint8Array;
  /** Output with no listener is discarded. */
  onStdout?: (chunk: Buffer) => void;
  onStderr?: (chunk: Buffer) => void;
  /** The timeout, measured in awake time. */
  timeoutMs?: number;
  /** Stops the command. */
  signal?: AbortSignal;
  /** Stops a command whose work is complete. The grace period is then at most `COMPLETION_GRACE_MS`. */
  completionSignal?: AbortSignal;
  /** The process marker, for a caller that must store it before the command starts. The default is a random id. */
  marker?: string;
  /** If the command exits by itself, its descendants are not killed and its pipes stay open. */
  leaveChildren?: boolean;
}

/** Runs `command` and returns the first exit status that applies. A spawn failure is a status, not an exception. */
export async function runCommand(command: Command, options: RunCommandOptions): Promise<ExitStatus> {
  const { marker = generateId(), signal, completionSignal, timeoutMs = Number.POSITIVE_INFINITY } = options;
  if (signal?.aborted) return { kind: "stopped" };
  const { promise: firstStatus, resolve: setStatus } = Promise.withResolvers<ExitStatus>();
  recordSpawns();
  const child = spawnCommand(command, options, marker, setStatus);
  const finished = new AbortController();
  new PausableTimer(timeoutMs, () => setStatus({ kind: "timedOut" }), finished.signal);
  for (const stopSignal of [signal, completionSignal]) {
    stopSignal?.addEventListener("abort", () => setStatus({ kind: "stopped" }), { signal: finished.signal });
  }
  const markers = addProcessMarker(command.env ?? process.env, marker).NIGHTJAR_MARKS ?? marker;
  trackProcessGroups({ marker, group: child?.pid }, markers, finished.signal, options.table);
  const status = await firstStatus;
  finished.abort();
  if (child?.pid === undefined) return status;

  const shouldLeaveChildren = options.leaveChildren && (status.kind === "exited" || status.kind === "signalled");
  const graceMs = completionSignal?.aborted ? Math.min(options.graceMs, COMPLETION_GRACE_MS) : options.graceMs;
  const onFound = (found: FoundProcess, parentPid: number): void => {
    const isCommand = found.pid === child.pid || (command.isWrapper && parentPid === child.pid);
    if (!isCommand) options.onFound?.(found, parentPid);
  };
  if (!shouldLeaveChildren) await killProcessTree({ marker, group: child.pid }, { ...options, graceMs, onFound });
  // A descendant may hold the pipes open, so do not wait for them to close. One event loop iteration drains them.
  await waitForImmediate();
  await waitForImmediate();
  if (!shouldLeaveChildren) for (const stream of child.stdio) stream?.destroy();
  return status;
}

function spawnCommand(
  { file, args, env = process.env, sideInput }: Command,
  { cwd, input, onStdout, onStderr }: RunCommandOptions,
  marker: string,
  setStatus: (status: ExitStatus) => void,
): ChildProcess | undefined {
  const onSpawnError = (error: unknown): void => {
    // If `cwd` does not exist, Node reports ENOENT for the executable.
    setStatus({
      kind: "unstarted",
      error: existsSync(cwd) ? getErrorMessage(error) : `the working directory ${cwd} does not exist`,
    });
  };
  try {
    const stdio = [input, onStdout, onStderr, sideInput].map((use) => (use === undefined ? "ignore" : "pipe"));
    const child = spawn(file, args, { cwd, env: addProcessMarker(env, marker), detached: true, stdio });
    child.on("error", onSpawnError);
    child.on("exit", (code, signal) => {
      setStatus(code === null ? { kind: "signalled", signal: String(signal) } : { kind: "exited", code });
    });
    // A command may exit without reading stdin, which causes EPIPE.
    child.stdin?.on("error", () => {}).end(input);
    (child.stdio[SIDE_INPUT_DESCRIPTOR] as Writable | null)?.on("error", () => {}).end(sideInput);
    if (onStdout) child.stdout?.on("data", onStdout);
    if (onStderr) child.stderr?.on("data", onStderr);
    return child;
  } catch (error) {
    onSpawnError(error);
    return undefined;
  }
}
