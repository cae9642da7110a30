// Sends wakes to a running worker: new user notes, and a warning before the round's deadline or a budget limit.

import { getSessionDirectory } from "../../session/directory.ts";
import { formatDuration } from "../../text/duration.ts";
import { ignoreErrors } from "../../util/errors.ts";
import { MINUTE_MS, scheduleAt } from "../../util/timers.ts";
import { watchDirectory } from "../../util/watch-directory.ts";
import { postWake, type Wake } from "../../wake/mailbox.ts";
import { formatSystemNotice } from "../../wake/system-message.ts";
import { getWakeMessage, type PiEvent } from "../agent/events.ts";
import { writeWorkerAssignment } from "../agent/prompts/assignment.ts";
import { DEADLINE_WARNING_MESSAGE, GATE_TOOL, NOTE_MESSAGE } from "../agent/protocol.ts";
import {
  type BudgetLimit,
  findNearlyExhaustedBudget,
  getTaskDeadlineWarningTime,
  getWarningLeadMs,
} from "../state/budget.ts";
import { Deadline } from "./deadline.ts";
import type { RoundContext } from "./round-context.ts";

const HANDOFF_INSTRUCTIONS = `Start nothing new. If the goal is met, call ${GATE_TOOL}. Otherwise leave the files in a consistent state, and end your turn with a handoff summary: one line on what you changed, then what is done, what is left, and what you learned. The next round receives only that summary.`;

/** Observes the worker's events and posts wakes to its mailbox. */
export class WorkerNotifier implements Disposable {
  readonly deadline: Deadline;
  /** The budget limit about which the worker has been warned, if any. */
  lowBudget: BudgetLimit | undefined;
  readonly #roundContext: RoundContext;
  readonly #disposed = new AbortController();
  readonly #stuck = new AbortController();
  readonly #pendingWakes: Wake[] = [];
  #mailbox: string | undefined;
  #deliveredNoteCount: number;
  #isToolRunning = false;
  #hasReceivedWarning = false;

  /** The worker's prompt already contains the first `promptNoteCount` notes. */
  constructor(roundContext: RoundContext, promptNoteCount: number) {
    const { manifest, round, context } = roundContext;
    const limitMs = manifest.config.roundDeadlineMin * MINUTE_MS;
    const beforeMs = getWarningLeadMs(limitMs);
    this.#roundContext = roundContext;
    this.#deliveredNoteCount = promptNoteCount;
    this.deadline = new Deadline(limitMs - round.workedMs, [
      {
        beforeMs,
        onWarning: () => this.#sendDeadlineWarning(`This round ends in ${formatDuration(this.deadline.remainingMs)}.`),
      },
      { beforeMs: beforeMs / 2, onWarning: () => this.#abortIfStuck() },
    ]);
    scheduleAt(getTaskDeadlineWarningTime(manifest), () => this.#warnIfBudgetIsLow(), this.#disposed.signal);
    watchDirectory(context.task.path, (name) => name === "notes.jsonl" && this.#sendNewNotes(), this.#disposed.signal);
  }

  /** A running tool call blocks wakes. This signal aborts if one still blocks the warning halfway to the deadline. */
  get stuckSignal(): AbortSignal {
    return this.#stuck.signal;
  }

  handleEvent(event: PiEvent): void {
    this.#hasReceivedWarning ||= getWakeMessage(event)?.customType === DEADLINE_WARNING_MESSAGE;
    if (event.type === "turn_start") this.#isToolRunning = false;
    if (event.type === "session") {
      this.#mailbox = getSessionDirectory(event.id);
      this.#sendNewNotes();
      for (const wake of this.#pendingWakes.splice(0)) this.#sendWake(wake);
    }
    if (event.type === "tool_execution_start") {
      this.#isToolRunning = true;
      this.#warnIfBudgetIsLow();
      this.#sendNewNotes();
    }
  }

  [Symbol.dispose](): void {
    this.#disposed.abort();
    this.deadline[Symbol.dispose]();
  }

  #sendNewNotes(): void {
    const { context, manifest } = this.#roundContext;
    const newNotes = context.task.notes.read().slice(this.#deliveredNoteCount);
    if (newNotes.length > 0) ignoreErrors(() => writeWorkerAssignment(context.workspace, manifest));
    for (const { text } of newNotes) {
      const [id, content] = [`note-${++this.#deliveredNoteCount}`, `The user adds to the goal:\n\n${text}`];
      this.#sendWake({ id, customType: NOTE_MESSAGE, content, urgency: "afterTools", fromUser: true });
    }
  }

  #warnIfBudgetIsLow(): void {
    const { manifest, usage, usageTracker } = this.#roundContext;
    this.lowBudget ??= findNearlyExhaustedBudget(manifest, usage, Date.now(), usageTracker.lastReplyUsage);
    if (this.lowBudget) this.#sendDeadlineWarning(`The task's limit of ${this.lowBudget.limitText} is nearly reached.`);
  }

  /** A mailbox ignores duplicate ids, so each worker process of a round is warned once. */
  #sendDeadlineWarning(reason: string): void {
    const { n, eventsFrom } = this.#roundContext.round;
    const content = formatSystemNotice(`${reason} ${HANDOFF_INSTRUCTIONS}`);
    this.#sendWake({
      id: `${n}-${eventsFrom}-wrap-up`,
      customType: DEADLINE_WARNING_MESSAGE,
      content,
      urgency: "afterTools",
    });
  }

  #abortIfStuck(): void {
    if (!this.#isToolRunning || this.#hasReceivedWarning) return;
    this.deadline.pause("restart");
    this.#stuck.abort();
  }

  #sendWake(wake: Wake): void {
    const mailbox = this.#mailbox;
    // A failed post is ignored: the next prompt includes the note, and the deadline is enforced regardless.
    if (mailbox) ignoreErrors(() => postWake(mailbox, wake));
    else this.#pendingWakes.push(wake);
  }
}
