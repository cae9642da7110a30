import { rmSync } from "node:fs";
import { writeRecord } from "../../util/records.ts";
import { countUsedRounds } from "./budget.ts";
import type { TaskDirectory, TaskProgress } from "./directory.ts";
import { getEndState, type Manifest, sumTaskUsage } from "./manifest.ts";
import { listItemNumbers } from "./plan.ts";

const MAX_STEP_COUNT = 12;

/** Writes `live.json` for status displays. No task outcome depends on that file. */
export class ProgressWriter {
  readonly #task: TaskDirectory;
  #progress: TaskProgress;

  constructor(task: TaskDirectory, manifest: Manifest) {
    this.#task = task;
    const phase = manifest.state.kind === "waiting" ? "waiting" : "preparing";
    const { workedMs } = task.readProgress() ?? {};
    this.#progress = { version: 1, ...getTotals(manifest), phase, workedMs, steps: [], stepCount: 0, lastWords: "" };
  }

  syncWithManifest(manifest: Manifest): void {
    if (getEndState(manifest)?.told) rmSync(this.#task.getFilePath("live.json"), { force: true });
    // The manifest includes a round's usage only after the round ends, so keep the usage that is displayed.
    else if (manifest.rounds.at(-1)?.state === "RUNNING") this.update({ round: countUsedRounds(manifest) });
    else this.update({ ...getTotals(manifest), workedMs: undefined });
  }

  enterPhase(phase: TaskProgress["phase"], until?: number): void {
    this.update({ phase, until, current: undefined });
  }

  addStep(text: string): void {
    const { steps, stepCount } = this.#progress;
    this.update({ steps: [...steps, text].slice(-MAX_STEP_COUNT), stepCount: stepCount + 1 });
  }

  update(changes: Partial<TaskProgress>): void {
    this.#progress = { ...this.#progress, ...changes };
    writeRecord(this.#task.getFilePath("live.json"), this.#progress);
  }
}

function getTotals(manifest: Manifest): Pick<TaskProgress, "round" | "maxRounds" | "plan" | "usage"> {
  const { config, plan } = manifest;
  return {
    round: countUsedRounds(manifest),
    maxRounds: config.maxRounds,
    plan: plan && { acceptedCount: listItemNumbers(manifest, "accepted").length, itemCount: plan.items.length },
    usage: sumTaskUsage(manifest),
  };
}
