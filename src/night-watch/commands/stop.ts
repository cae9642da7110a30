import { writeFileSync } from "node:fs";
import { signalIfAlive } from "../../process/identity.ts";
import { PRIVATE_FILE_MODE } from "../../util/files.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { getEndState, type Manifest } from "../state/manifest.ts";
import { ensureTaskSupervisor, waitForTaskEnd } from "../supervisor/ensure-supervisor.ts";
import { assertNotInsideTask } from "./caller.ts";

const STOP_TIMEOUT_MS = 30_000;

/**
 * Stops the task and waits for it to end, killing a supervisor that does not respond. The `stop` file is written first,
 * so any supervisor honours the request even if this process is killed.
 */
export async function stopTask(task: TaskDirectory): Promise<Manifest> {
  assertNotInsideTask();
  const manifest = task.readManifest();
  if (getEndState(manifest)) return manifest;
  writeFileSync(task.getFilePath("stop"), "", { mode: PRIVATE_FILE_MODE });
  ensureTaskSupervisor(task, manifest);
  const timeoutSignal = AbortSignal.timeout(2 * manifest.config.killGraceSec * 1000 + STOP_TIMEOUT_MS);
  const ended = await waitForTaskEnd(task, undefined, timeoutSignal);
  const stuckSupervisor = ended ? undefined : task.getSupervisor();
  if (stuckSupervisor) signalIfAlive(stuckSupervisor, "SIGKILL");
  return ended ?? (await waitForTaskEnd(task)) ?? task.readManifest();
}
