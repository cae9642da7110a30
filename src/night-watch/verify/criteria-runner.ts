// Runs the criteria on a snapshot: in the reset verification copy, or with --no-proof in the workspace as it is.

import type { Lock } from "../../process/lock.ts";
import { acquireVerificationLock } from "../state/locks.ts";
import { getSnapshotKey, type Snapshot } from "../state/rounds.ts";
import type { ScriptRun, VerificationContext } from "./context.ts";
import { type Measurement, measureMetric } from "./metric.ts";
import { type CachedRun, computeDigest, RunCache } from "./run-cache.ts";
import { hasPassed, hasTestResults } from "./run-results.ts";

/** Criteria that have failed on a snapshot, or have proved flaky, must pass this many times in a row. */
export const REQUIRED_PASSES = 3;

/** Holds the repository's verification lock from its first run until it is disposed of. */
export class CriteriaRunner implements Disposable {
  readonly cache: RunCache;
  readonly #context: VerificationContext;
  readonly #signal: AbortSignal;
  #lock: Lock | undefined;
  /** The snapshot on which the criteria last ran, and whose build output is therefore still there. */
  #builtSnapshotKey: string | undefined;

  constructor(context: VerificationContext, signal: AbortSignal) {
    this.cache = new RunCache(context.task);
    this.#context = context;
    this.#signal = signal;
  }

  get isFlaky(): boolean {
    const { flakyCriteria } = this.cache.readState();
    return flakyCriteria !== undefined && flakyCriteria === this.#context.store.manifest.config.criteria;
  }

  /** Runs the criteria once for each `label` and `snapshot`. */
  async runOnce(label: string, snapshot: Snapshot): Promise<ScriptRun> {
    const key = this.#getKey(label, snapshot);
    const cached = this.cache.readRun(key);
    if (cached) return cached;
    // The baseline of a plan item is the snapshot that passed as the previous item's candidate.
    const candidate = label === "baseline" ? this.cache.readRun(this.#getKey("candidate", snapshot)) : undefined;
    if (candidate && hasPassed(candidate)) return candidate;
    const run = await this.#run(snapshot, label === "baseline" ? "criteria" : "proof");
    return this.#signal.aborted ? run : this.cache.writeRun(key, { ...run, outcomes: [hasPassed(run)] });
  }

  /**
   * Runs the criteria until they fail, or have passed often enough. A pass is not repeated for the same snapshot.
   * Returns the snapshot too, because criteria that run in the workspace can change it.
   */
  async runCandidate(submitted: Snapshot): Promise<{ run: ScriptRun; snapshot: Snapshot }> {
    const { store, workspace } = this.#context;
    let snapshot = submitted;
    for (let runCount = 0; ; runCount++) {
      const cached = this.cache.readRun(this.#getKey("candidate", snapshot));
      if (cached && (this.#hasEnoughPasses(cached) || runCount > REQUIRED_PASSES)) return { run: cached, snapshot };
      const run = await this.#run(snapshot, "criteria");
      if (!store.manifest.config.proof) snapshot = await workspace.takeSnapshot();
      // A run that was stopped or had too little time says nothing about the snapshot.
      if (this.#signal.aborted || run.result.ending.kind === "timedOut") return { run, snapshot };
      this.#recordCandidate(snapshot, run);
      if (!hasPassed(run) && !(await this.#passesWithoutInstrumentation(snapshot, run))) return { run, snapshot };
    }
  }

  /** A snapshot is measured once, so that submitting it again cannot produce a luckier value. */
  async measure(snapshot: Snapshot): Promise<Measurement> {
    const key = this.#getKey("metric", snapshot);
    const cached = this.cache.readMeasurement(key);
    if (cached) return cached;
    const { criteria } = this.#context.store.manifest.config;
    if (this.#builtSnapshotKey !== getSnapshotKey(snapshot)) {
      await (criteria ? this.#run(snapshot, "proof") : this.#prepareDirectory(snapshot));
    }
    const measurement = await this.#runInDirectory((root) => measureMetric(this.#context, root, this.#signal));
    if (measurement.value !== undefined) this.cache.writeMeasurement(key, measurement);
    return measurement;
  }

  /** Runs the criteria in the workspace although there is a verification copy, to find out whether the two differ. */
  async runInWorkspace(): Promise<ScriptRun> {
    await this.#acquireLock();
    return this.#runCriteria(this.#context.workspace.root, "proof", false);
  }

  [Symbol.dispose](): void {
    this.#lock?.release();
    this.#lock = undefined;
  }

  /** Without a verification copy there are no runs to compare, so per-test results are not collected. */
  get #isInstrumented(): boolean {
    return this.#context.store.manifest.config.proof && this.cache.readState().instrumentation !== "disabled";
  }

  #getKey(label: string, snapshot: Snapshot): string {
    const { config, shift } = this.#context.store.manifest;
    return computeDigest(label, getSnapshotKey(snapshot), `${shift.n} ${this.#isInstrumented}`, config.criteria ?? "");
  }

  #hasEnoughPasses({ outcomes }: CachedRun): boolean {
    const passesInARow = outcomes.length - 1 - outcomes.lastIndexOf(false);
    return passesInARow >= (this.isFlaky ? REQUIRED_PASSES : 1);
  }

  #recordCandidate(snapshot: Snapshot, run: ScriptRun): void {
    const key = this.#getKey("candidate", snapshot);
    const outcomes = [...(this.cache.readRun(key)?.outcomes ?? []), hasPassed(run)];
    if (new Set(outcomes).size > 1) {
      this.cache.updateState({ flakyCriteria: this.#context.store.manifest.config.criteria });
    }
    this.cache.writeRun(key, { ...run, outcomes });
  }

  /** Once for each task, finds out whether the instrumentation is what made a run fail with no test result. */
  async #passesWithoutInstrumentation(snapshot: Snapshot, failedRun: ScriptRun): Promise<boolean> {
    if (!this.#isInstrumented || hasTestResults(failedRun) || this.cache.readState().instrumentation) return false;
    const plainRun = await this.#run(snapshot, "proof", false);
    // If the instrumented run passes too this time, the criteria are flaky.
    const repeatedRun = hasPassed(plainRun) ? await this.#run(snapshot, "proof") : undefined;
    if (this.#signal.aborted) return false;
    this.cache.updateState({ instrumentation: repeatedRun && !hasPassed(repeatedRun) ? "disabled" : "harmless" });
    if (!repeatedRun) return false;
    this.#recordCandidate(snapshot, hasPassed(repeatedRun) ? repeatedRun : plainRun);
    return true;
  }

  async #run(
    snapshot: Snapshot,
    kind: "criteria" | "proof",
    collectsTestResults: boolean = this.#isInstrumented,
  ): Promise<ScriptRun> {
    await this.#prepareDirectory(snapshot);
    return this.#runInDirectory((root) => this.#runCriteria(root, kind, collectsTestResults));
  }

  async #prepareDirectory(snapshot: Snapshot): Promise<void> {
    const { store, verificationCopy } = this.#context;
    await this.#acquireLock();
    if (store.manifest.config.proof && !this.#signal.aborted) await verificationCopy.reset(snapshot);
    this.#builtSnapshotKey = getSnapshotKey(snapshot);
  }

  #runInDirectory<T>(operation: (root: string) => Promise<T>): Promise<T> {
    const { store, workspace, verificationCopy } = this.#context;
    if (store.manifest.config.proof) return operation(verificationCopy.root);
    return workspace.ignoreNewFiles(() => operation(workspace.root));
  }

  #runCriteria(root: string, kind: "criteria" | "proof", collectsTestResults: boolean): Promise<ScriptRun> {
    const { store, progress, runner } = this.#context;
    const { criteria = "", criteriaTimeoutMs: timeoutMs } = store.manifest.config;
    progress.enterPhase(kind, Date.now() + timeoutMs);
    return runner.runScript(criteria, { kind, root, timeoutMs, signal: this.#signal, collectsTestResults });
  }

  async #acquireLock(): Promise<void> {
    if (this.#lock) return;
    this.#context.progress.enterPhase("queued");
    this.#lock = await acquireVerificationLock(this.#context.store.manifest.checkout, this.#signal);
  }
}
