/** Tracks the fixed advice that the model's context contains, so that each text is sent once. */
export class AdviceTracker {
  readonly #givenAdvice = new Set<string>();

  /** Returns `advice` the first time, and "" afterwards. */
  takeAdvice(advice: string): string {
    if (this.#givenAdvice.has(advice)) return "";
    this.#givenAdvice.add(advice);
    return advice;
  }

  /** Call this when a compaction or a branch change may have removed the advice from the context. */
  clear(): void {
    this.#givenAdvice.clear();
  }
}
