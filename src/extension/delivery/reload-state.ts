// A reload re-evaluates every module, so state that must survive it is stored on `globalThis`.
import type { Lock } from "../../process/lock.ts";
import type { RetryController } from "../retry/retry-controller.ts";

export interface ReloadState {
  /** The wakes that were pending when the user aborted the run. */
  deferredWakeIds: string[];
  /** The session lock. It stays held during a reload, so that another pi process cannot acquire it. */
  lock?: Lock;
  /** Set while a wake's turn is being retried after a provider error. */
  retryController?: RetryController;
}

const RELOAD_STATES: unique symbol = Symbol.for("pi-nightjar.reload-states");

export function getReloadState(sessionId: string): ReloadState {
  const globals = globalThis as { [RELOAD_STATES]?: Record<string, ReloadState> };
  globals[RELOAD_STATES] ??= {};
  globals[RELOAD_STATES][sessionId] ??= { deferredWakeIds: [] };
  return globals[RELOAD_STATES][sessionId];
}
