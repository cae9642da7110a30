// Converts the files that earlier releases kept beside the manifest.

import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { openByteReader } from "../../../text/byte-reader.ts";
import { ignoreNotFound } from "../../../util/errors.ts";
import { createDirectory } from "../../../util/files.ts";
import { readRecord, writeRecord } from "../../../util/records.ts";
import type { TaskDirectory } from "../directory.ts";
import type { Manifest } from "../manifest.ts";

const FILE_TYPE_MASK = 0o170000;
const [SYMLINK_TYPE, DIRECTORY_TYPE] = [0o120000, 0o040000];
const FILES_PER_VAULT_DIRECTORY = 128;
const SKIPPED_VAULT_PATH = /^\.\.\/|(^|\/)(node_modules|site-packages|\.?venv)\//;

type VaultRow = [path: string, size: number, mtimeMs: number, mode: number, storage: string, position: number];
const VaultIndex = v.object({ version: v.literal(1), rows: v.custom<VaultRow[]>(Array.isArray) });

/** A version 1 task kept its snapshots in the user's repository. It gets a store that reads them from there. */
export function migrateStore(task: TaskDirectory): void {
  if (existsSync(task.storeDirectory)) return;
  const { checkout, baseline } = task.readManifest();
  if (!baseline || !checkout.gitDir) return;
  const objects = [join(checkout.gitDir, "objects"), join(checkout.gitDir, "../../objects")].find(existsSync);
  if (!objects) {
    throw new Error(`The snapshots of ${task.slug} are in its project, which was at ${checkout.root}. Move it back.`);
  }
  for (const name of ["objects/info", "refs"]) createDirectory(join(task.storeDirectory, name));
  writeFileSync(join(task.storeDirectory, "objects/info/alternates"), `${objects}\n`);
  writeFileSync(join(task.storeDirectory, "HEAD"), "ref: refs/heads/main\n");
}

/** The prefix of the refs under which a version 1 task kept its snapshots in the user's repository. */
export function getObsoleteRefPrefix({ slug, id }: Manifest): string {
  return `refs/night-watch/${slug}-${id}`;
}

/** The caller must hold the task's lock. */
export function migrateTaskFiles(task: TaskDirectory, manifest: Manifest): void {
  movePendingPins(task);
  moveInstructions(task);
  if (manifest.prepared?.run !== 0) return;
  if (manifest.worktree && !existsSync(task.workspaceTimestampFile)) {
    writeFileSync(task.workspaceTimestampFile, "\n");
    utimesSync(task.workspaceTimestampFile, manifest.createdAt / 1000, manifest.createdAt / 1000);
  }
  migrateStore(task);
  ignoreUnstoredFiles(task);
  if (!manifest.worktree && !existsSync(task.backupDirectory)) unpackVault(task);
}

/** A waiting task of version 2 had the patterns to pin in its manifest. */
function movePendingPins(task: TaskDirectory): void {
  const { version, after, baseline } = JSON.parse(readFileSync(task.getFilePath("manifest.json"), "utf8"));
  if (version !== 2 || baseline || !after?.pins?.length) return;
  const pins = { version: 1, pinned: {}, pending: after.pins, piResources: {} };
  writeRecord(task.getFilePath("pins.json"), pins, { durable: true });
}

/** Earlier releases kept `instructions.json` beside the manifest, where a sandboxed worker cannot write. */
function moveInstructions(task: TaskDirectory): void {
  const previousFile = task.getFilePath("instructions.json");
  if (!existsSync(previousFile)) return;
  createDirectory(task.workerDirectory);
  renameSync(previousFile, task.instructionsFile);
}

/** Earlier releases left generated, private and large files out of their snapshots. Those must not turn into work. */
function ignoreUnstoredFiles(task: TaskDirectory): void {
  const directory = join(task.storeDirectory, "base-ignore-rules");
  if (existsSync(directory)) return;
  const readJson = (name: string): Record<string, never> =>
    JSON.parse(ignoreNotFound(() => readFileSync(task.getFilePath(name), "utf8")) ?? "{}");
  const { byProducts: generatedInVersion1 = {} } = readJson("snapshots.json");
  const { byProducts: generated = [] } = readJson("criteria-writes.json");
  const { unstored = [], ignored = [] } = readJson("origin.json");
  const paths: string[] = [...Object.keys(generatedInVersion1), ...generated, ...unstored, ...ignored];
  createDirectory(directory);
  writeFileSync(
    join(directory, ".gitignore"),
    paths.map((path) => `/${path.replace(/[\\*?[\] ]/g, "\\$&")}\n`).join(""),
  );
}

/** Version 2 packed a backup of the user's ignored files into `vault/`. It becomes plain files. */
function unpackVault(task: TaskDirectory): void {
  const vault = task.getFilePath("vault");
  const index = readRecord(join(vault, "contents.json"), VaultIndex);
  if (!index) return;
  const draft = `${task.backupDirectory}.new`;
  rmSync(draft, { recursive: true, force: true });
  createDirectory(draft);
  // A later row replaces an earlier one with the same path.
  for (const [path, size, , mode, storage, position] of new Map(index.rows.map((row) => [row[0], row])).values()) {
    const type = mode & FILE_TYPE_MASK;
    if (storage === "nowhere" || type === DIRECTORY_TYPE || SKIPPED_VAULT_PATH.test(path)) continue;
    const target = join(draft, path);
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    if (storage !== "pack") {
      copyFileSync(`${vault}/${Math.floor(position / FILES_PER_VAULT_DIRECTORY)}/${position}`, target);
      continue;
    }
    const content = openByteReader(join(vault, "pack")).read(position, position + size);
    if (type === SYMLINK_TYPE) symlinkSync(content, target);
    else writeFileSync(target, content, { mode });
  }
  renameSync(draft, task.backupDirectory);
}
