import { addProcessMarker } from "../../process/environment-markers.ts";
import { VerificationCopy } from "../isolation/verification-copy.ts";
import { Workspace } from "../isolation/workspace.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { ManifestStore } from "../state/manifest-store.ts";
import type { VerificationContext } from "../verify/context.ts";
import { SecretScanner } from "../verify/secrets.ts";
import { TaskProcessRunner } from "./runner.ts";

/** The objects that a supervisor uses while it holds the task's lock. */
export interface TaskContext extends VerificationContext {
  runner: TaskProcessRunner;
  /** Aborts when the user requests a stop. */
  stopSignal: AbortSignal;
}

export function createTaskContext(task: TaskDirectory, stopSignal: AbortSignal): TaskContext {
  const store = new ManifestStore(task);
  const { manifest, progress } = store;
  const workspace = new Workspace(task, store, addProcessMarker({}, manifest.id));
  const verificationCopy = new VerificationCopy(workspace.store, manifest);
  const secrets = new SecretScanner(task);
  const runner = new TaskProcessRunner(store, secrets);
  return { task, store, progress, workspace, verificationCopy, secrets, runner, stopSignal };
}
