import { PausableTimer } from "../../util/timers.ts";

/** Reason for pausing the deadline. */
type PauseReason = "gate" | "provider" | "throttle" | "restart";

/** The time limit of an agent session. It counts awake time only, and is paused while the agent cannot work. */
export class Deadline {
  readonly #expired = new AbortController();
  readonly #disposed = new AbortController();
  readonly #timers: [end: PausableTimer, ...warnings: PausableTimer[]];
  readonly #pauseReasons = new Set<PauseReason>();

  constructor(durationMs: number, warnings: { beforeMs: number; onWarning(): void }[] = []) {
    const { signal } = this.#disposed;
    this.#timers = [
      new PausableTimer(durationMs, () => this.#expired.abort(), signal),
      ...warnings.map(
        ({ beforeMs, onWarning }) => new PausableTimer(Math.max(0, durationMs - beforeMs), onWarning, signal),
      ),
    ];
  }

  /** Aborts when the deadline expires. */
  get signal(): AbortSignal {
    return this.#expired.signal;
  }

  get remainingMs(): number {
    return this.#timers[0].remainingMs;
  }

  /** The time at which the deadline expires if it is not paused. */
  get endsAt(): number {
    return Date.now() + this.remainingMs;
  }

  pause(reason: PauseReason): void {
    this.#pauseReasons.add(reason);
    for (const timer of this.#timers) timer.pause();
  }

  resume(...reasons: PauseReason[]): void {
    for (const reason of reasons) this.#pauseReasons.delete(reason);
    if (this.#pauseReasons.size === 0) for (const timer of this.#timers) timer.resume();
  }

  [Symbol.dispose](): void {
    this.#disposed.abort();
  }
}
