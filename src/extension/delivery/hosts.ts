// Support for programs that embed pi through its SDK. See docs/hosts.md.
import type { SessionFeature } from "../../session/feature.ts";
import type { ActiveSession } from "./active-session.ts";

export const HOST_ADVICE = 'A program that embeds pi must call session.bindExtensions({ mode: "rpc" }).';

/** The global key of pi-web's liveness registry, which other hosts also implement. */
const LIVENESS_REGISTRY: unique symbol = Symbol.for("@agegr/pi-web/session-liveness/v1");

interface LivenessRegistry {
  register(provider: { name: string; sessionId: string; sessionFile?: string; isActive(): boolean }): () => void;
}

/** Asks the host not to evict this session while a wake is pending or a feature will post one. */
export function registerLivenessProvider(session: ActiveSession, features: SessionFeature[]): void {
  const isActive = (): boolean =>
    session.dispatcher.tracker.hasWakeInState("pending") || features.some((feature) => feature.willWake?.());
  const registry = (globalThis as { [LIVENESS_REGISTRY]?: LivenessRegistry })[LIVENESS_REGISTRY];
  const sessionFile = session.ctx.sessionManager.getSessionFile();
  const unregister = registry?.register({ name: "pi-nightjar", sessionId: session.id, sessionFile, isActive });
  if (unregister) session.signal.addEventListener("abort", () => unregister());
}
