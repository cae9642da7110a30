// Collects the jobs that one batch of tool calls starts, so that a single shell can launch them.
import { setImmediate as waitForImmediate } from "node:timers/promises";
import type { Job } from "./job.ts";
import { readJobSettings } from "./settings.ts";
import { type JobLaunch, startJobs } from "./start.ts";
import { MAX_BATCH_SIZE } from "./wrapper-batch.ts";

interface QueuedStart {
  launch: JobLaunch;
  signal?: AbortSignal;
  outcome: PromiseWithResolvers<Job>;
}

export class JobStartQueue {
  readonly #sessionDirectory: string;
  readonly #queue: QueuedStart[] = [];
  #isDraining = false;

  constructor(sessionDirectory: string) {
    this.#sessionDirectory = sessionDirectory;
  }

  /** Resolves with the started job. Jobs receive their IDs in the order of these calls. */
  start(launch: JobLaunch, signal?: AbortSignal): Promise<Job> {
    const outcome = Promise.withResolvers<Job>();
    this.#queue.push({ launch, signal, outcome });
    if (!this.#isDraining) void this.#drain();
    return outcome.promise;
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    while (this.#queue.length > 0) {
      // Wait until the batch is full or an event loop iteration adds nothing to it.
      for (let previousLength = 0; previousLength < this.#queue.length && previousLength < MAX_BATCH_SIZE;) {
        previousLength = this.#queue.length;
        await waitForImmediate();
      }
      const batch = this.#queue.splice(0, MAX_BATCH_SIZE);
      await this.#startBatch(batch).catch((error) => {
        for (const { outcome } of batch) outcome.reject(error);
      });
    }
    this.#isDraining = false;
  }

  async #startBatch(batch: QueuedStart[]): Promise<void> {
    const settings = await readJobSettings();
    const { aborted = [], active = [] } = Object.groupBy(batch, ({ signal }) =>
      signal?.aborted ? "aborted" : "active",
    );
    for (const { outcome, signal } of aborted) outcome.reject(signal?.reason);
    const launches = active.map(({ launch }) => launch);
    const jobPromises = startJobs(this.#sessionDirectory, launches, settings);
    for (const [index, jobPromise] of jobPromises.entries()) active[index]?.outcome.resolve(jobPromise);
  }
}
