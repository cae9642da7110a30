// Opens each session and connects its dispatcher to pi's events.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { RetryOptions } from "../../retry/protocol.ts";
import type { SessionFeature } from "../../session/feature.ts";
import { STAY_FLAG } from "../../wake/flags.ts";
import { WAKE_RETENTION_CHECKS } from "../../wake/inbox.ts";
import { stopUnusedCacheWarming } from "../cache-warming.ts";
import { onDispose } from "../pi-internals/process.ts";
import { restorePromptArgument } from "../pi-internals/restore-prompt-argument.ts";
import { registerHeadlessRetry } from "../retry/headless.ts";
import { registerWakeTurnRetry } from "../retry/wake-turn.ts";
import { ActiveSession } from "./active-session.ts";
import { HOST_ADVICE, registerLivenessProvider } from "./hosts.ts";
import { prioritizeUserPrompts } from "./prompt-priority.ts";
import { startSessionMaintenance } from "./session-maintenance.ts";
import { extendHeadlessRuns } from "./stay-for-wakes.ts";
import { resetThrottleOnProgress } from "./throttle-hooks.ts";
import { registerTurnHooks } from "./turn-hooks.ts";

export type { ActiveSession };

type SessionListener = (session: ActiveSession) => void | Promise<void>;

export class Delivery {
  readonly #pi: ExtensionAPI;
  readonly #listeners: SessionListener[] = [];
  readonly #features: SessionFeature[] = [WAKE_RETENTION_CHECKS];
  readonly #flagWarning = restorePromptArgument();
  #latestSession: ActiveSession | undefined;
  #isKeepOpenEnabled = true;
  #taskRetryOptions: RetryOptions | undefined;

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
    pi.registerFlag(STAY_FLAG, {
      type: "boolean",
      description: "Keep a print or JSON run open until its jobs and watches have reported",
    });
    pi.on("session_start", ({ reason }, ctx) => this.#startSession(reason, ctx));
    pi.on("before_agent_start", async (_, ctx) => {
      // An SDK host that never binds its extensions sends no `session_start`.
      if (!this.#latestSession) await this.#startSession("startup", ctx);
      return { message: await this.#openSession?.dispatcher.beforeRunStart() };
    });
    pi.on("session_shutdown", ({ reason }) => this.#openSession?.close(reason));
  }

  /** Calls `listener` once for each session that opens, before any wake is delivered. pi waits for it. */
  onSession(listener: SessionListener): void {
    this.#listeners.push(listener);
  }

  /** Registers a feature for retention, liveness and lifecycle events. Call it while the extension loads. */
  addFeature(feature: SessionFeature): void {
    this.#features.push(feature);
  }

  /** Returns the open session. Throws before `session_start` and once `session_shutdown` has begun. */
  getSession(): ActiveSession {
    if (this.#openSession) return this.#openSession;
    throw new Error(this.#latestSession ? "No session is open." : `The session has not started. ${HOST_ADVICE}`);
  }

  /** Lets a `--stay-for-wakes` run end although jobs or watches are pending. */
  disableKeepOpen(): void {
    this.#isKeepOpenEnabled = false;
  }

  /** Reverts `disableKeepOpen`. */
  enableKeepOpen(): void {
    this.#isKeepOpenEnabled = true;
  }

  /** Makes a task's worker or reviewer retry after provider errors and report them to the task supervisor. */
  enableProviderRetry(options: RetryOptions): void {
    this.#taskRetryOptions = options;
  }

  get #openSession(): ActiveSession | undefined {
    return this.#latestSession?.signal.aborted ? undefined : this.#latestSession;
  }

  async #startSession(reason: ActiveSession["reason"], ctx: ExtensionContext): Promise<void> {
    // pi emits `session_start` each time the host binds extensions, which can happen again for an open session.
    if (this.#openSession) return;
    const session = new ActiveSession(this.#pi, ctx, reason);
    this.#latestSession = session;
    if (this.#flagWarning && reason === "startup") session.reportError(this.#flagWarning);
    onDispose(ctx, () => void session.close("quit"), session.signal);
    // Registered first, because the `input` handler of `prioritizeUserPrompts` can consume the event.
    resetThrottleOnProgress(session);
    prioritizeUserPrompts(session);
    registerTurnHooks(session);
    stopUnusedCacheWarming(session, this.#features);
    if (session.headless) {
      extendHeadlessRuns(session, () => this.#isKeepOpenEnabled);
      registerHeadlessRetry(session, () => this.#taskRetryOptions);
    } else registerWakeTurnRetry(session);
    for (const listener of this.#listeners) await Promise.resolve(session).then(listener).catch(session.reportError);
    session.runReportingErrors(() => registerLivenessProvider(session, this.#features));
    await startSessionMaintenance(session, this.#features).catch(session.reportError);
    void session.pollMailbox();
  }
}
