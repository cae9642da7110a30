// This directory contains all code that relies on undocumented pi behaviour. See test/e2e/pi-internals.test.ts.
import { Writable } from "node:stream";
import { registerSessionResourceCleanup } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

const TERMINATION_SIGNALS = ["SIGTERM", "SIGHUP"] as const;

/** Writes to the real stdout. In a print run, pi redirects `process.stdout.write` to stderr. */
export function writeToStdout(text: string): void {
  Writable.prototype.write.call(process.stdout, text, "utf8");
}

/** Runs `wait` with a signal that aborts on SIGTERM or SIGHUP. `agent_before_settle` has none, and blocks the exit. */
export async function runWithTerminationSignal<T>(wait: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  for (const name of TERMINATION_SIGNALS) process.on(name, abort);
  try {
    return await wait(controller.signal);
  } finally {
    for (const name of TERMINATION_SIGNALS) process.off(name, abort);
  }
}

/**
 * Calls `listener` on `AgentSession.dispose()`, which emits no `session_shutdown`. It runs the cleanup hooks of all
 * sessions, and only the `ctx` of the disposed session throws.
 */
export function onDispose(ctx: ExtensionContext, listener: () => void, signal: AbortSignal): void {
  const unregister = registerSessionResourceCleanup(() => {
    try {
      ctx.isIdle();
    } catch {
      listener();
    }
  });
  signal.addEventListener("abort", unregister);
}
