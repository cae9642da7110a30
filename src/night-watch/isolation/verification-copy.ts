// The directory in which the criteria, the metric and the reviewer run. Each of them finds it reset to a template,
// which has the base's ignored files, plus one git tree.

import { join } from "node:path";
import * as v from "valibot";
import { generateId } from "../../process/environment-markers.ts";
import { createDirectory, listDirectory } from "../../util/files.ts";
import { readRecord, writeRecord } from "../../util/records.ts";
import type { ObjectStore } from "../git/object-store.ts";
import { SnapshotRecorder } from "../git/snapshots.ts";
import type { Manifest } from "../state/manifest.ts";
import type { Snapshot } from "../state/rounds.ts";
import { markTime } from "./changed-files.ts";
import { copyDirectory } from "./copy-directory.ts";
import { removeDirectory } from "./file-operations.ts";
import { restoreDirectory } from "./restore-directory.ts";
import { getTemplateDirectory, getVerificationRoot } from "./sibling-path.ts";
import { overlayTree, stageChanges, writeTreeChanges } from "./write-tree.ts";

const Template = v.object({
  version: v.literal(1),
  /** The name of the subdirectory with the template's `files` and the `timestamp` of the last reset. */
  name: v.string(),
  /** The template's files, apart from the ignored ones. */
  tree: v.string(),
  /** The work's dependencies that are installed in it, and the files that declare them. */
  dependencies: v.optional(v.object({ key: v.string(), paths: v.array(v.string()) })),
});
type Template = v.InferOutput<typeof Template>;

export class VerificationCopy {
  readonly root: string;
  readonly #store: ObjectStore;
  readonly #directory: string;
  readonly #templateFile: string;
  readonly #recorder: SnapshotRecorder;

  constructor(store: ObjectStore, manifest: Manifest) {
    this.root = getVerificationRoot(manifest);
    this.#store = store;
    this.#directory = getTemplateDirectory(manifest);
    this.#templateFile = join(this.#directory, "template.json");
    this.#recorder = new SnapshotRecorder(store, this.root, "verification");
  }

  /** Returns undefined until a template has been saved completely. */
  readTemplate(): Template | undefined {
    return readRecord(this.#templateFile, Template);
  }

  /** Makes the copy's present state the one to which `reset` returns. Returns the tree of its files. */
  async saveTemplate(dependencies?: Template["dependencies"], signal?: AbortSignal): Promise<string> {
    // The previous template stays valid until the new one is complete, so that a kill leaves one of the two.
    const name = generateId(8);
    createDirectory(join(this.#directory, name));
    const [tree] = await Promise.all([
      this.#recorder.initialize(),
      copyDirectory(this.root, join(this.#directory, name, "files"), { signal }),
    ]);
    await markTime(join(this.#directory, name, "timestamp"));
    writeRecord(this.#templateFile, { version: 1, name, tree, dependencies }, { durable: true });
    const outdated = listDirectory(this.#directory).filter((entry) => entry !== name && entry !== "template.json");
    for (const entry of outdated) await removeDirectory(join(this.#directory, entry));
    return tree;
  }

  /** Discards all that earlier runs wrote, and checks out `snapshot` as staged changes. */
  async reset(snapshot: Snapshot): Promise<void> {
    const { name, tree: templateTree } = this.readTemplate() ?? {};
    if (!name || !templateTree) throw new Error(`The template ${this.#directory} of the verification copy is missing.`);
    const template = join(this.#directory, name, "files");
    const timestampFile = join(this.#directory, name, "timestamp");
    const sourceFiles = await this.#store.listTreePaths(templateTree);
    createDirectory(this.root);
    await restoreDirectory({ template, target: this.root, timestampFile, sourceFiles });
    // The time is marked before the snapshot is written, so that the next reset removes the snapshot too.
    await markTime(timestampFile);
    await stageChanges(this.root, await writeTreeChanges(this.#store, this.root, templateTree, snapshot.tree));
    await overlayTree(this.#store, this.root, snapshot.ignoredTree);
  }
}

export async function removeVerificationCopy(manifest: Manifest): Promise<void> {
  await Promise.all([getVerificationRoot(manifest), getTemplateDirectory(manifest)].map(removeDirectory));
}
