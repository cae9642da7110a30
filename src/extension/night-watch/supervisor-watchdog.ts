// If the supervisor dies, nothing enforces its timeouts. The worker or reviewer therefore starts a new supervisor and
// kills its own process tree.

import { writeSync } from "node:fs";
import { ROLE_FLAGS } from "../../night-watch/agent/protocol.ts";
import { TaskDirectory } from "../../night-watch/state/directory.ts";
import type { Manifest } from "../../night-watch/state/manifest.ts";
import { ensureTaskSupervisor } from "../../night-watch/supervisor/ensure-supervisor.ts";
import { buildKillOptions } from "../../night-watch/supervisor/process-cleanup.ts";
import { getInnermostMarker } from "../../process/environment-markers.ts";
import { killProcessTree } from "../../process/tree.ts";
import { hasErrorCode, ignoreErrors } from "../../util/errors.ts";

const POLL_INTERVAL_MS = 500;
const EXIT_POLLING = { maxAttempts: 200, intervalMs: 10 };
const STDOUT = 1;

export function monitorSupervisor(): void {
  // pi.getFlag() is unavailable until the session starts, and pi may exit on a broken pipe before then.
  const flags = Object.values(ROLE_FLAGS).map((flag) => `--${flag}`);
  const flagIndex = process.argv.findIndex((word) => flags.includes(word));
  const taskDirectory = flagIndex === -1 ? undefined : process.argv[flagIndex + 1];
  if (!taskDirectory) return;
  const task = new TaskDirectory(taskDirectory);
  // This process has nowhere to report an error. The next `advance` encounters the same error and prints it.
  const restartSupervisor = (): void => void ignoreErrors(() => task.getSupervisor() || startSupervisor(task));
  const onExit = (): void => {
    if (isOutputClosed()) waitForSupervisorExit(task);
    restartSupervisor();
  };
  process.once("exit", onExit);
  const timer = setInterval(() => {
    if (task.getSupervisor()) return;
    clearInterval(timer);
    process.off("exit", onExit);
    restartSupervisor();
    void killOwnProcessTree(task).finally(() => process.exit(1));
  }, POLL_INTERVAL_MS).unref();
}

/** A supervisor that is started in the sandbox could not write the task. `spawnSupervisorWatchdog` starts it instead. */
function startSupervisor(task: TaskDirectory): void {
  const manifest = task.readManifest();
  if (!isSandboxed(manifest)) ensureTaskSupervisor(task, manifest);
}

function isSandboxed({ launch }: Manifest): boolean {
  return launch.sandbox?.kind === "enabled";
}

function isOutputClosed(): boolean {
  try {
    writeSync(STDOUT, "\n");
    return false;
  } catch (error) {
    return hasErrorCode(error, "EPIPE");
  }
}

/** A killed process closes its pipes shortly before it exits. Blocks, because an `exit` handler must be synchronous. */
function waitForSupervisorExit(task: TaskDirectory): void {
  const sleepBuffer = new Int32Array(new SharedArrayBuffer(4));
  for (let attempt = 0; attempt < EXIT_POLLING.maxAttempts && ignoreErrors(() => task.getSupervisor()); attempt++)
    Atomics.wait(sleepBuffer, 0, 0, EXIT_POLLING.intervalMs);
}

async function killOwnProcessTree(task: TaskDirectory): Promise<void> {
  const manifest = task.readManifest();
  // A sandboxed process cannot record what it kills for the report, so it leaves the killing to the new supervisor.
  if (isSandboxed(manifest)) return;
  // Use the innermost marker, because the task's marker also matches the processes of the new supervisor's round.
  await killProcessTree({ marker: getInnermostMarker() ?? manifest.id }, buildKillOptions(task, manifest));
}
