// Detects an agent that repeats the same tool calls and gets the same results. Pure.

import { hash } from "node:crypto";

/** The longest cycle that is detected, in turns. */
const WINDOW_TURNS = 20;
const NOTICE_TURNS = 8;
const END_TURNS = 16;

export const LOOP_NOTICE = `Your last ${NOTICE_TURNS} turns only repeated earlier tool calls, with the same results. Take another approach, or end your turn and say what blocks you. To wait for something, use one call that blocks until it happens. After ${END_TURNS - NOTICE_TURNS} more such turns, you are stopped.`;

export class LoopDetector {
  #recentDigests: string[] = [];
  #repeatedTurnCount = 0;

  /** `calls` has the name, the complete arguments and the complete result of each tool call of one turn. */
  addTurn(calls: unknown[]): "continue" | "notify" | "end" {
    const digest = hash("sha1", JSON.stringify(calls));
    // A turn without calls ends the run. What starts the next one is a wake, which has a throttle of its own.
    const isRepeated = calls.length > 0 && this.#recentDigests.includes(digest);
    this.#repeatedTurnCount = isRepeated ? this.#repeatedTurnCount + 1 : 0;
    this.#recentDigests = [...this.#recentDigests, digest].slice(-WINDOW_TURNS);
    if (this.#repeatedTurnCount >= END_TURNS) return "end";
    return this.#repeatedTurnCount === NOTICE_TURNS ? "notify" : "continue";
  }
}
