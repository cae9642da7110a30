// Any process can advance a task by ensuring that its supervisor is running.

import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, existsSync, openSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { removeProcessMarkers } from "../../process/environment-markers.ts";
import { getNodePath } from "../../process/executables.ts";
import { isOtherPidNamespace } from "../../process/pid-namespace.ts";
import type { Command } from "../../process/run-command.ts";
import { buildShellCommand, quoteShellArgument } from "../../process/shell.ts";
import { readTail } from "../../text/tail.ts";
import { PRIVATE_FILE_MODE } from "../../util/files.ts";
import { getDistPath } from "../../util/paths.ts";
import { waitForDirectoryCondition } from "../../util/watch-directory.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { isThisMachine } from "../state/launch-config.ts";
import { getEndState, type Manifest } from "../state/manifest.ts";

/** A supervisor is mostly idle, so it needs neither a large young generation nor the optimizing compilers. */
const SMALL_HEAP_FLAGS = ["--max-semi-space-size=1", "--no-opt", "--no-maglev", "--v8-pool-size=1"];

/**
 * Spawns a supervisor for an unfinished task that has none, and returns whether it did. Concurrent calls are safe: each
 * supervisor first tries to acquire the task's lock, and exits if it fails.
 */
export function ensureTaskSupervisor(task: TaskDirectory, manifest: Manifest = task.readManifest()): boolean {
  if (getEndState(manifest)?.told) return false;
  const { host } = manifest.launch;
  // The task's processes may still be running on the other host, and cannot be detected from this one.
  if (!isThisMachine(manifest.launch)) {
    const location = isOtherPidNamespace(manifest.launch.pidNamespace)
      ? "another PID namespace on the host"
      : "the host";
    throw new Error(`${task.slug} belongs to ${location} "${host}". To take it over: night-watch resume ${task.slug}`);
  }
  if (task.getSupervisor()) return false;
  spawnDetached(task, buildSupervisorCommand(task, manifest), "ignore");
  return true;
}

/**
 * Spawns a shell that starts a new supervisor if this process dies before the result is disposed of. It does for a
 * sandboxed worker or reviewer what that process does by itself outside the sandbox.
 */
export function spawnSupervisorWatchdog(task: TaskDirectory, manifest: Manifest): Disposable {
  const { file, args, env } = buildSupervisorCommand(task, manifest);
  // `read` fails when this process exits and the pipe closes. The command is in the environment, out of reach of a
  // worker's `pkill -f node`.
  const script = `read -r line || exec ${[file, ...args].map(quoteShellArgument).join(" ")}`;
  const { stdin } = spawnDetached(task, buildShellCommand({ path: "/bin/sh" }, script, env), "pipe");
  return { [Symbol.dispose]: () => void stdin?.on("error", () => {}).end("\n") };
}

function buildSupervisorCommand(task: TaskDirectory, { launch: { node, env } }: Manifest): Command {
  return {
    file: existsSync(node) ? node : getNodePath(),
    args: [...SMALL_HEAP_FLAGS, getDistPath("bin/task-supervisor.cjs"), task.path],
    env: removeProcessMarkers({ ...process.env, ...env }),
  };
}

function spawnDetached(task: TaskDirectory, { file, args, env }: Command, stdin: "ignore" | "pipe"): ChildProcess {
  const log = openSync(task.getFilePath("keeper.log"), "a", PRIVATE_FILE_MODE);
  const child = spawn(file, args, { cwd: "/", env, detached: true, stdio: [stdin, log, log] });
  child.on("error", () => {}).unref();
  closeSync(log);
  return child;
}

const POLL_INTERVAL_MS = 500;
/** A supervisor writes files in bursts. Each burst needs only one poll. */
const DEBOUNCE_MS = 100;
const RESTART_INTERVAL_MS = 2000;
const MAX_FAILED_RESTARTS = 5;

/** Returns the final manifest, restarting the supervisor as needed. Returns undefined if `signal` aborts first. */
export function waitForTaskEnd(
  task: TaskDirectory,
  onPoll?: (manifest: Manifest) => void,
  signal?: AbortSignal,
): Promise<Manifest | undefined> {
  let restartedAt = Date.now() - RESTART_INTERVAL_MS + POLL_INTERVAL_MS;
  let restartCount = 0;
  const poll = async (): Promise<Manifest | undefined> => {
    const manifest = task.readManifest();
    onPoll?.(manifest);
    if (getEndState(manifest)?.told) return manifest;
    if (task.getSupervisor()) restartCount = 0;
    else if (Date.now() - restartedAt >= RESTART_INTERVAL_MS && ensureTaskSupervisor(task, manifest)) {
      restartedAt = Date.now();
      if (++restartCount > MAX_FAILED_RESTARTS) {
        throw new Error(
          `The supervisor of ${task.slug} cannot run:\n${readTail(task.getFilePath("keeper.log"), { lines: 3, chars: 1000 })}`,
        );
      }
    }
    await delay(DEBOUNCE_MS);
    return undefined;
  };
  return waitForDirectoryCondition(task.path, poll, { signal, rescanMs: POLL_INTERVAL_MS });
}
