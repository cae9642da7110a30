// The session that this pi process has open. Features post their wakes through it.
import type {
  ExtensionAPI,
  ExtensionContext,
  SessionShutdownEvent,
  SessionStartEvent,
} from "@earendil-works/pi-coding-agent";
import { getSessionDirectory, openSessionDirectory } from "../../session/directory.ts";
import type { ContextMessage } from "../../session/feature.ts";
import { SessionLock } from "../../session/session-lock.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { AdviceTracker } from "../../wake/advice.ts";
import type { WakeStage } from "../../wake/delivery-tracker.ts";
import { type DispatcherHost, WakeDispatcher } from "../../wake/dispatcher.ts";
import { STAY_FLAG } from "../../wake/flags.ts";
import { postWake, readWake, type Wake } from "../../wake/mailbox.ts";
import { createQuietWake } from "../../wake/system-message.ts";
import type { ToolFailure } from "../../wake/throttle.ts";
import { getTopLevelCallId, isInScript } from "../pi-internals/call-ids.ts";
import type { ToolCall } from "../tool-call.ts";
import { showText } from "../ui/commands.ts";
import { createRecordedIdReader } from "./recorded-wakes.ts";
import { getReloadState, type ReloadState } from "./reload-state.ts";

const MAX_ERROR_CHARS = 600;

type CloseHandler = (reason: SessionShutdownEvent["reason"]) => Promise<void>;

/** Lets a feature bring its stored wakes up to date. Each method is called for the wakes of every feature. */
export type WakeSource = Required<Pick<DispatcherHost, "rebuildWake" | "isWakeRedundant">>;

export class ActiveSession {
  readonly pi: ExtensionAPI;
  /** Throws on any use once `signal` has aborted. */
  readonly ctx: ExtensionContext;
  readonly reason: SessionStartEvent["reason"];
  readonly id: string;
  /** The directory of the session's jobs and wakes. A feature may store its own files here. */
  readonly directory: string;
  /** True in a print or JSON run. */
  readonly headless: boolean;
  /** True in a print or JSON run that `--stay-for-wakes` keeps open. */
  readonly staysForWakes: boolean;
  readonly isFirstOpening: boolean;
  readonly dispatcher: WakeDispatcher;
  readonly reloadState: ReloadState;
  readonly #abortController = new AbortController();
  /** Aborts at shutdown, which includes a reload and a change of session. */
  readonly signal = this.#abortController.signal;
  readonly #sessionLock: SessionLock;
  readonly #wakeListeners: ((id: string, stage: WakeStage) => void)[] = [];
  readonly #wakeSources: WakeSource[] = [];
  readonly #closeHandlers: CloseHandler[] = [];
  readonly #keepOpenConditions: (() => boolean)[] = [];
  readonly #reportedErrors = new Set<string>();
  #turnsSuspendedUntil = 0;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, reason: SessionStartEvent["reason"]) {
    this.pi = pi;
    this.ctx = ctx;
    this.reason = reason;
    this.id = ctx.sessionManager.getSessionId();
    this.directory = getSessionDirectory(this.id);
    this.headless = ctx.mode === "print" || ctx.mode === "json";
    this.staysForWakes = this.headless && pi.getFlag(STAY_FLAG) === true;
    const sessionFile = ctx.sessionManager.getSessionFile() ?? null;
    this.isFirstOpening = this.runReportingErrors(() => openSessionDirectory(this.directory, sessionFile)) === true;
    this.reloadState = getReloadState(this.id);
    this.#sessionLock = new SessionLock(this.directory, this.reloadState.lock);
    const host: DispatcherHost = {
      canStartTurn: () => this.canStartTurn(),
      sendMessage: (message, options) => pi.sendMessage(message, options),
      getRecordedIds: createRecordedIdReader(ctx),
      onStageChange: (id, stage) => {
        for (const listener of this.#wakeListeners) this.runReportingErrors(() => listener(id, stage));
      },
      rebuildWake: (wake) => this.#wakeSources.map((source) => source.rebuildWake(wake)).find(Boolean),
      isWakeRedundant: (wake) => this.#wakeSources.some((source) => source.isWakeRedundant(wake)),
      reportError: (error) => this.reportError(error),
      notifyUser: (text) => showText(ctx, text, "warning"),
      sessionLock: this.#sessionLock,
    };
    this.dispatcher = new WakeDispatcher(this.directory, host, this.reloadState.deferredWakeIds);
    this.dispatcher.scanner.watchDirectories(this.signal);
  }

  /** Like `pi.on`, but the handler is no longer called once the session has closed. */
  readonly on = ((event: "input", handler: (...args: unknown[]) => undefined) =>
    this.pi.on(event, (...args) => (this.signal.aborted ? undefined : handler(...args)))) as ExtensionAPI["on"];

  /** False while another pi process has this session open and receives its wakes. */
  get holdsSessionLock(): boolean {
    return this.#sessionLock.isHeld;
  }

  /** A sentence that explains why this process cannot deliver wakes, or undefined if it can. */
  get wakesUnavailableReason(): string | undefined {
    if (this.headless && !this.staysForWakes)
      return `Without --${STAY_FLAG}, a print or JSON run ends after its prompt and receives no wakes.`;
    return this.holdsSessionLock ? undefined : "Another pi has this session open and receives its wakes.";
  }

  /** Stores `wake` and delivers it as soon as possible. A wake whose id was used before is ignored. */
  postWake(wake: Wake): void {
    postWake(this.directory, wake);
    void this.pollMailbox();
  }

  /** Adds a notice to the model's context without starting a turn. */
  postNotice(headline: string, lines: string[] = []): void {
    this.postWake(createQuietWake({ headline, lines }));
  }

  /** Like `postNotice`, but does nothing if `message` is undefined or has no lines. */
  postContextMessage(message: ContextMessage | undefined): void {
    if (message && message.lines.length > 0) this.postWake(createQuietWake(message));
  }

  /** Replaces the text of a wake that has not been dispatched. It may then start a turn, even if it was deferred. */
  reviseWake(wake: Wake): void {
    this.dispatcher.tracker.revise(wake);
    void this.pollMailbox();
  }

  /** Prevents any further delivery of `id`, even if it is posted later. */
  withdrawWake(id: string): void {
    this.dispatcher.tracker.withdraw(id);
  }

  /**
   * Declares that the result of `call` contains the content of wake `id`, which is withdrawn once pi has stored that
   * result. If a codemode script made the call, the script's own result must contain each of `requiredWords`.
   */
  deliverInline(id: string, call: ToolCall, requiredWords?: string[]): void {
    this.dispatcher.tracker.addInlineDelivery(id, {
      toolCallId: getTopLevelCallId(call),
      requiredWords: isInScript(call) ? requiredWords : undefined,
    });
  }

  /** A codemode script may discard the result of `call`, so such a call gets an empty tracker of its own. */
  getAdviceTracker(call: Pick<ToolCall, "toolCallId">): AdviceTracker {
    return isInScript(call) ? new AdviceTracker() : this.dispatcher.adviceTracker;
  }

  /** Counts a failure that a running tool reports. If it repeats, the throttle delays the next model request. */
  countFailure(failure: ToolFailure): void {
    this.dispatcher.throttle.countFailure(failure);
  }

  /** Returns whether wake `id` is stored and not yet acknowledged. */
  isWakePending(id: string): boolean {
    return readWake(this.directory, id) !== undefined;
  }

  /** Reads the mailbox immediately. Some file systems emit no change events. */
  pollMailbox(): Promise<void> {
    return this.dispatcher.poll();
  }

  /** Calls `listener` when a wake is recorded in the session, and again when its turn settles with any outcome. */
  onWake(listener: (id: string, stage: WakeStage) => void): void {
    this.#wakeListeners.push(listener);
  }

  addWakeSource(source: WakeSource): void {
    this.#wakeSources.push(source);
  }

  /** Keeps a `--stay-for-wakes` run open while `condition` is true. Post the wake before it becomes false. */
  keepOpenWhile(condition: () => boolean): void {
    this.#keepOpenConditions.push(condition);
  }

  isKeptOpen(): boolean {
    return this.#keepOpenConditions.some((condition) => condition());
  }

  /** Returns whether a wake may start a turn now. */
  canStartTurn(): boolean {
    return !this.headless && performance.now() >= this.#turnsSuspendedUntil && this.ctx.isIdle();
  }

  /** Prevents wakes from starting a turn for `durationMs`, while a user prompt may be about to start one. */
  suspendTurnsFor(durationMs: number): void {
    this.#turnsSuspendedUntil = performance.now() + durationMs;
  }

  /** Returns a signal that aborts when the run is aborted or the session closes. */
  getRunSignal({ signal }: ExtensionContext): AbortSignal {
    return signal ? AbortSignal.any([signal, this.signal]) : this.signal;
  }

  /** Shows an error to the user. Each distinct message is shown once. */
  readonly reportError = (error: unknown): void => {
    const text = `pi-nightjar: ${formatSingleLine(getErrorMessage(error), MAX_ERROR_CHARS)}`;
    if (this.signal.aborted || this.#reportedErrors.has(text)) return;
    this.#reportedErrors.add(text);
    if (this.headless) console.error(text);
    else this.ctx.ui.notify(text, "error");
  };

  /** Runs `operation` and reports its error instead of throwing, which in a timer callback would crash pi. */
  runReportingErrors<T>(operation: () => T): T | undefined {
    try {
      return operation();
    } catch (error) {
      this.reportError(error);
      return undefined;
    }
  }

  /** `handler` runs after `signal` aborts, while the lock is still held. pi awaits it, but `dispose()` does not. */
  onClose(handler: CloseHandler): void {
    this.#closeHandlers.push(handler);
  }

  async close(reason: SessionShutdownEvent["reason"]): Promise<void> {
    if (this.signal.aborted) return;
    this.#abortController.abort();
    const { reloadState } = this;
    reloadState.deferredWakeIds = this.dispatcher.close();
    await Promise.allSettled(this.#closeHandlers.map((handler) => handler(reason)));
    reloadState.lock = this.#sessionLock.detachLock();
    if (reason === "reload") return;
    reloadState.lock?.release();
    reloadState.lock = undefined;
    reloadState.retryController = undefined;
  }
}
