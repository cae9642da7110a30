// The user's secret values: where they come from, and their redaction. A file's name never keeps it out of the work.

import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { ignoreErrors } from "../../util/errors.ts";
import { LIMITS } from "../../util/limits.ts";
import { readRecord, writeRecord } from "../../util/records.ts";
import { Git } from "../git/client.ts";
import { getExcludeOptions, isDependencyOrCache, listStateDirectories } from "../git/ignore-rules.ts";
import type { ObjectStore } from "../git/object-store.ts";
import { listIgnoredPaths } from "../isolation/scan-project.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { extractEnvironmentSecrets, extractFileSecrets, isPrivateFile } from "./secret-patterns.ts";

const REDACTED = "[secret]";

const StoredSecrets = v.object({
  version: v.literal(1),
  /** The values from files. One from the environment is stored only after it has appeared in the work. */
  values: v.array(v.string()),
  /** Values that look secret, but that the repository tracks already. */
  publicValues: v.array(v.string()),
});
type StoredSecrets = v.InferOutput<typeof StoredSecrets>;

export class SecretScanner {
  readonly #file: string;
  #stored: StoredSecrets | undefined;
  #values: string[] = [];

  constructor(task: TaskDirectory) {
    this.#file = task.getFilePath("secrets.json");
    this.#load(readRecord(this.#file, StoredSecrets));
  }

  get hasCollected(): boolean {
    return this.#stored !== undefined;
  }

  /** Adds the secrets in the private files of each of `roots`. The first root is the user's checkout. */
  async collect(store: ObjectStore, roots: string[]): Promise<void> {
    const existingRoots = roots.filter((root) => existsSync(root));
    const found = (await Promise.all(existingRoots.map((root) => readSecretValues(store, root)))).flat();
    const candidates = [...found, ...extractEnvironmentSecrets(process.env)];
    const publicValues = await findTrackedValues(roots[0] ?? "", candidates);
    const newValues = found.filter((value) => !publicValues.includes(value));
    this.#save({ version: 1, values: [...new Set([...(this.#stored?.values ?? []), ...newValues])], publicValues });
  }

  /** Lists the secrets in `text`, and remembers them so that a report made from another shell redacts them too. */
  findSecrets(text: string): string[] {
    const found = this.#values.filter((value) => text.includes(value));
    const { values = [], publicValues = [] } = this.#stored ?? {};
    if (found.some((value) => !values.includes(value))) {
      this.#save({ version: 1, values: [...new Set([...values, ...found])], publicValues });
    }
    return found;
  }

  /** Returns any JSON value with the secrets in its strings replaced. */
  redact<T>(value: T): T {
    if (this.#values.length === 0) return value;
    const redactText = (text: string): string =>
      this.#values.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
    return JSON.parse(JSON.stringify(value, (_, part) => (typeof part === "string" ? redactText(part) : part)));
  }

  #save(stored: StoredSecrets): void {
    writeRecord(this.#file, stored, { durable: true });
    this.#load(stored);
  }

  #load(stored: StoredSecrets | undefined): void {
    this.#stored = stored;
    const fromEnvironment = extractEnvironmentSecrets(process.env).filter(
      (value) => !stored?.publicValues.includes(value),
    );
    // A value that contains another is replaced first.
    this.#values = [...new Set([...(stored?.values ?? []), ...fromEnvironment])].sort((a, b) => b.length - a.length);
  }
}

/** Reads the small text files in `root` that are ignored, or untracked and private. Shallow files come first. */
async function readSecretValues(store: ObjectStore, root: string): Promise<string[]> {
  using emptyIndex = store.openIndex(root);
  const git = existsSync(join(root, ".git")) ? new Git(root) : emptyIndex.git;
  const untracked = await git.listPaths(["ls-files", "-z", "--others", ...getExcludeOptions(root)]);
  const isPrivate = (path: string): boolean =>
    isPrivateFile(path, ignoreErrors(() => lstatSync(join(root, path)).mode) ?? 0o644);
  const queue = [...untracked.filter(isPrivate), ...(await listIgnoredPaths(store, root))];
  const skipped = new Set(listStateDirectories(root));

  const values: string[] = [];
  let fileCount = 0;
  for (const path of queue) {
    if (isDependencyOrCache(path) || skipped.has(path) || path.endsWith("/.git")) continue;
    // Past the limit, only files with a credential's name are still read.
    if (fileCount >= LIMITS.secretFiles && !isPrivateFile(path, 0o644)) continue;
    ignoreErrors(() => {
      const file = join(root, path);
      if (lstatSync(file).isDirectory()) {
        for (const name of readdirSync(file)) queue.push(`${path}/${name}`);
        return;
      }
      fileCount++;
      const stats = statSync(file);
      const content = stats.isFile() && stats.size <= LIMITS.secretFileBytes ? readFileSync(file) : undefined;
      if (content && !content.includes(0)) values.push(...extractFileSecrets(path, stats.mode, content.toString()));
    });
  }
  return values;
}

async function findTrackedValues(root: string, values: string[]): Promise<string[]> {
  if (values.length === 0 || !existsSync(join(root, ".git"))) return [];
  // The values go through stdin, because any user can read a command's arguments.
  const command = ["grep", "-ohIF", "--no-color", "--no-line-number", "--no-column", "-f", "-"];
  const matches = await new Git(root).run(command, { input: values.join("\n"), allowsExitCode1: true });
  return [...new Set(values).intersection(new Set(matches.split("\n")))];
}
