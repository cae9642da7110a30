import type { TaskDirectory, TaskEvent } from "./directory.ts";
import type { Manifest } from "./manifest.ts";
import { mirrorRecords } from "./mirror.ts";
import { ProgressWriter } from "./progress.ts";
import type { Round } from "./rounds.ts";

/** The manifest of a task whose lock this process holds. Each update is written to disk before it takes effect. */
export class ManifestStore {
  readonly progress: ProgressWriter;
  readonly task: TaskDirectory;
  #manifest: Manifest;

  constructor(task: TaskDirectory) {
    this.task = task;
    this.#manifest = task.readManifest();
    this.progress = new ProgressWriter(task, this.#manifest);
  }

  get manifest(): Manifest {
    return this.#manifest;
  }

  save(changes: Partial<Manifest>): void {
    const manifest = { ...this.#manifest, ...changes };
    this.task.writeManifest(manifest);
    this.#manifest = manifest;
    this.progress.syncWithManifest(manifest);
    mirrorRecords(this.task);
  }

  saveRound(round: Round, changes: Partial<Manifest> = {}): void {
    this.save({ ...changes, rounds: [...this.#manifest.rounds.slice(0, round.n - 1), round] });
  }

  recordIncident(kind: TaskEvent["kind"], text: string): void {
    this.task.incidents.add({ kind, round: this.#manifest.rounds.length, text });
  }
}
