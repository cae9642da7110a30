import { setImmediate as waitForImmediate } from "node:timers/promises";

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

// setTimeout() does not advance during system suspend and overflows after 24 days. Short timers avoid both problems.
const MAX_TIMER_MS = 5000;
const MAX_BLOCKING_MS = 10;
/** Consecutive process spawns are cheaper than separate ones, and this many block for well under 100 ms. */
const CALLERS_PER_TURN = 2;
const MIN_INTERVAL_MS = 100;
const AWAKE_SAMPLE_INTERVAL_MS = 1000;
/** How late a timer may fire on a loaded machine before the delay is attributed to a suspend. */
const MAX_TIMER_LATENESS_MS = 250;

/** Calls `callback` asynchronously when the wall clock reaches `epochMs`, unless `signal` aborts first. */
export function scheduleAt(epochMs: number, callback: () => void, signal?: AbortSignal): void {
  if (signal?.aborted || epochMs === Number.POSITIVE_INFINITY) return;
  let timer: NodeJS.Timeout;
  const cancel = (): void => clearTimeout(timer);
  const startTimer = (): void => {
    timer = setTimeout(onTimer, Math.max(0, Math.min(epochMs - Date.now(), MAX_TIMER_MS)));
  };
  const onTimer = (): void => {
    if (Date.now() < epochMs) {
      startTimer();
      return;
    }
    signal?.removeEventListener("abort", cancel);
    callback();
  };
  signal?.addEventListener("abort", cancel, { once: true });
  startTimer();
}

/** Resolves at `epochMs`, or as soon as `signal` aborts. */
export function sleepUntil(epochMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    if (signal?.aborted) return resolve();
    signal?.addEventListener("abort", finish);
    scheduleAt(epochMs, finish, signal);
  });
}

/**
 * Starts measuring the awake time of an interval that a timer ends after `plannedMs`, and returns a function that reads
 * it. No system clock excludes both system suspend and SIGSTOP, so timer lateness that this process's CPU time does not
 * explain is counted as suspended time.
 */
function startAwakeMeasurement(plannedMs: number): () => number {
  const startedAt = performance.now();
  const cpuAtStart = process.cpuUsage();
  return () => {
    const { user, system } = process.cpuUsage(cpuAtStart);
    return Math.min(performance.now() - startedAt, plannedMs + MAX_TIMER_LATENESS_MS + (user + system) / 1000);
  };
}

let getCurrentIntervalMs: (() => number) | undefined;
let accumulatedAwakeMs = 0;

/** Returns the awake time of this process since the first call. Each suspend adds at most about one second. */
export function getAwakeTimeMs(): number {
  if (!getCurrentIntervalMs) {
    getCurrentIntervalMs = startAwakeMeasurement(AWAKE_SAMPLE_INTERVAL_MS);
    setInterval(() => {
      accumulatedAwakeMs = getAwakeTimeMs();
      getCurrentIntervalMs = startAwakeMeasurement(AWAKE_SAMPLE_INTERVAL_MS);
    }, AWAKE_SAMPLE_INTERVAL_MS).unref();
  }
  return accumulatedAwakeMs + getCurrentIntervalMs();
}

/** Calls `callback` once, asynchronously, after `ms` of awake time, unless `signal` aborts first. */
export class PausableTimer {
  readonly #callback: () => void;
  readonly #finished = new AbortController();
  #remainingMs: number;
  #running: { timer: NodeJS.Timeout; getElapsedMs: () => number } | undefined;

  constructor(ms: number, callback: () => void, signal?: AbortSignal) {
    this.#remainingMs = ms;
    this.#callback = callback;
    if (signal?.aborted) this.#finish();
    signal?.addEventListener("abort", () => this.#finish(), { signal: this.#finished.signal });
    this.resume();
  }

  get remainingMs(): number {
    return Math.max(0, this.#remainingMs - (this.#running?.getElapsedMs() ?? 0));
  }

  pause(): void {
    this.#remainingMs = this.remainingMs;
    clearTimeout(this.#running?.timer);
    this.#running = undefined;
  }

  resume(): void {
    if (this.#running || this.#finished.signal.aborted || this.#remainingMs === Number.POSITIVE_INFINITY) return;
    // A suspend consumes the whole interval in which it occurs, so each interval is a tenth of the remaining time.
    const intervalMs = Math.ceil(
      Math.min(this.#remainingMs, Math.max(MIN_INTERVAL_MS, this.#remainingMs / 10), MAX_TIMER_MS),
    );
    this.#running = {
      getElapsedMs: startAwakeMeasurement(intervalMs),
      timer: setTimeout(() => this.#onIntervalEnd(), Math.max(0, intervalMs)),
    };
  }

  #onIntervalEnd(): void {
    this.pause();
    if (this.#remainingMs > 0) {
      this.resume();
      return;
    }
    this.#finish();
    this.#callback();
  }

  #finish(): void {
    this.pause();
    this.#finished.abort();
  }
}

let lastTurn: Promise<void> = Promise.resolve();
let callerCount = 0;

/** Resumes `CALLERS_PER_TURN` callers per event loop iteration, so that their blocking work does not accumulate. */
export function yieldToEventLoop(): Promise<void> {
  if (callerCount++ % CALLERS_PER_TURN === 0) lastTurn = lastTurn.then(() => waitForImmediate());
  return lastTurn;
}

/** Maps `items` synchronously, but yields to the event loop every `MAX_BLOCKING_MS` so that pi stays responsive. */
export async function mapInSlices<T, U>(items: Iterable<T>, mapItem: (item: T) => U): Promise<U[]> {
  const results: U[] = [];
  let sliceStart = performance.now();
  for (const item of items) {
    results.push(mapItem(item));
    if (performance.now() - sliceStart < MAX_BLOCKING_MS) continue;
    await waitForImmediate();
    sliceStart = performance.now();
  }
  return results;
}
