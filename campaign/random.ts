import { createHash } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";

/**
 * A deterministic random generator. Each component uses its own fork, so its timing does not affect other components'
 * values.
 */
export class SeededRandom {
  readonly #seed: string;
  #drawCount = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  fork(name: string): SeededRandom {
    return new SeededRandom(`${this.#seed}/${name}`);
  }

  /** Returns an integer from `min` to `max`, inclusive. */
  nextInteger(min: number, max: number): number {
    const draw = createHash("sha256")
      .update(`${this.#seed}#${this.#drawCount++}`)
      .digest()
      .readUInt32BE();
    return min + (draw % (max - min + 1));
  }

  nextBoolean(odds: number): boolean {
    return this.nextInteger(1, odds) === 1;
  }

  pickItem<T>(items: readonly T[]): T {
    return items[this.nextInteger(0, items.length - 1)] as T;
  }

  /**
   * Returns a function that samples `items` without replacement and then restarts, so that a short run covers every
   * item.
   */
  createShuffledCycle<T>(items: readonly T[]): () => T {
    const remaining: T[] = [];
    return () => {
      if (remaining.length === 0) remaining.push(...items);
      return remaining.splice(this.nextInteger(0, remaining.length - 1), 1)[0] as T;
    };
  }

  sleepUpTo(maxMs: number): Promise<void> {
    return delay(this.nextInteger(0, maxMs));
  }
}
