// Simulates the parts of pi that the dispatcher uses, one step at a time. test/e2e/delivery uses the real pi.
import { expect } from "vitest";
import { SessionLock } from "../../src/session/session-lock.ts";
import type { WakeMessage } from "../../src/wake/batch.ts";
import { WakeDispatcher } from "../../src/wake/dispatcher.ts";
import { listPendingWakeIds } from "../../src/wake/mailbox.ts";

export class SimulatedPi {
  /** The entries of the session file. Only they and the mailbox survive a crash. */
  readonly entries: WakeMessage[] = [];
  /** `starting`: pi has accepted a message that starts a turn, and still reports that it is idle. */
  state: "idle" | "starting" | "running" | "compacting" = "idle";
  /** The wakes that were pending when the user last aborted a run. */
  readonly deferredIds = new Set<string>();
  dispatcher: WakeDispatcher;
  /** The ids of all wakes passed to pi, whether or not it recorded them. */
  readonly dispatchedIds = new Set<string>();
  readonly notifications: string[] = [];
  readonly errors: unknown[] = [];
  readonly #directory: string;
  #sessionLock: SessionLock;
  #triggerMessage: WakeMessage | undefined;

  constructor(directory: string) {
    this.#directory = directory;
    this.#sessionLock = new SessionLock(directory);
    this.dispatcher = this.#createDispatcher([]);
  }

  listRecordedIds() {
    return this.entries.flatMap(({ details }) => details.wakeIds);
  }

  /** Starts the run of the user's prompt, or of the message that pi has accepted. */
  async startRun() {
    if (this.state !== "idle" && this.state !== "starting") return;
    const trigger = this.#triggerMessage;
    this.#triggerMessage = undefined;
    this.state = "running";
    this.deferredIds.clear();
    const addedMessage = await this.dispatcher.beforeRunStart();
    this.dispatcher.onRunStart();
    for (const message of [trigger, addedMessage]) if (message) this.#recordMessage(message);
  }

  /** If `isDropped`, another extension's handler replaces the entries that the dispatcher adds. */
  async finishToolBatch(isDropped: boolean) {
    if (this.state !== "running") return;
    for (const message of await this.dispatcher.afterToolBatch()) if (!isDropped) this.#recordMessage(message);
  }

  async settle(aborted: boolean) {
    if (this.state !== "running") return;
    this.state = "idle";
    // A file event can occur after pi becomes idle and before it emits `agent_settled`.
    await this.dispatcher.poll();
    expect(this.state, "no turn starts before pi reports whether the run was aborted").toBe("idle");
    if (aborted) for (const id of listPendingWakeIds(this.#directory)) this.deferredIds.add(id);
    await this.dispatcher.onRunSettled(aborted);
  }

  toggleCompaction() {
    if (this.state === "idle") this.state = "compacting";
    else if (this.state === "compacting") this.state = "idle";
  }

  async reload(keepsDeferredIds = true) {
    if (this.state !== "idle") return;
    const deferredIds = this.quit();
    this.dispatcher = this.#createDispatcher(keepsDeferredIds ? deferredIds : []);
    await this.dispatcher.poll();
  }

  async crash() {
    this.state = "idle";
    this.#triggerMessage = undefined;
    this.deferredIds.clear();
    await this.reload(false);
  }

  quit() {
    this.#sessionLock.detachLock()?.release();
    return this.dispatcher.close();
  }

  #createDispatcher(deferredIds: string[]) {
    const host = {
      canStartTurn: () => this.state === "idle" || this.state === "starting",
      sendMessage: (message, { triggerTurn }) =>
        triggerTurn ? this.#acceptTrigger(message) : this.#recordMessage(message),
      getRecordedIds: () => new Set(this.listRecordedIds()),
      onStageChange: () => {},
      reportError: (error) => this.errors.push(error),
      notifyUser: (text) => this.notifications.push(text),
      sessionLock: this.#sessionLock,
    };
    return new WakeDispatcher(this.#directory, host, deferredIds);
  }

  #acceptTrigger(message: WakeMessage) {
    const { wakeIds } = message.details;
    expect(this.state, "one turn at a time").toBe("idle");
    expect(
      wakeIds.some((id) => !this.deferredIds.has(id)),
      "after Escape, only a new wake starts a turn",
    ).toBe(true);
    for (const id of wakeIds) this.dispatchedIds.add(id);
    this.state = "starting";
    this.#triggerMessage = message;
  }

  #recordMessage(message: WakeMessage) {
    for (const id of message.details.wakeIds) this.dispatchedIds.add(id);
    this.entries.push(message);
  }
}
