// The project's symbolic link points at a mirror of the task's records. The supervisor never reads the mirror, so a
// worker's `sed -i` or `rm -rf` through the link has no effect, and the next save restores the files.
import { cpSync, existsSync, lstatSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ignoreNotFound } from "../../util/errors.ts";
import { createDirectory, createExclusive, listDirectory } from "../../util/files.ts";
import type { TaskDirectory } from "./directory.ts";

export const LINKS_DIRECTORY = ".pi/night-watch";
const MIRRORED_FILES = [
  "manifest.json",
  "goal.md",
  "verdicts.jsonl",
  "notes.jsonl",
  "incidents.jsonl",
  "pins.json",
  "keeper.log",
];

export function getMirrorPath({ path, slug }: TaskDirectory, name = ""): string {
  return join(path, "../../../published", basename(dirname(path)), slug, name);
}

export function getLinkPath(project: string, slug: string): string {
  return join(project, LINKS_DIRECTORY, slug);
}

export function mirrorRecords(task: TaskDirectory): void {
  const roundFiles = listDirectory(task.getFilePath("rounds")).flatMap((n) =>
    listDirectory(task.getFilePath(`rounds/${n}`)).map((name) => `rounds/${n}/${name}`),
  );
  for (const name of [...MIRRORED_FILES, ...roundFiles]) mirrorFile(task, name);
}

/** Copies the task's file `name` to the mirror if it has changed, and returns the path of the copy. */
export function mirrorFile(task: TaskDirectory, name: string): string {
  const mirrorPath = getMirrorPath(task, name);
  try {
    const [original, mirrored] = [task.getFilePath(name), mirrorPath].map((path) =>
      lstatSync(path, { throwIfNoEntry: false }),
    );
    if (!original || (mirrored?.size === original.size && Math.abs(mirrored.mtimeMs - original.mtimeMs) < 2))
      return mirrorPath;
    createDirectory(dirname(mirrorPath));
    cpSync(task.getFilePath(name), `${mirrorPath}.new`, { preserveTimestamps: true });
    renameSync(`${mirrorPath}.new`, mirrorPath);
  } catch {
    // The mirror is optional, so a failed copy must not halt the task.
  }
  return mirrorPath;
}

export function ensureLink(project: string, task: TaskDirectory): void {
  const link = getLinkPath(project, task.slug);
  try {
    if (!existsSync(project) || ignoreNotFound(() => readlinkSync(link)) === getMirrorPath(task)) return;
    createDirectory(dirname(link));
    createExclusive(join(dirname(link), ".gitignore"), "*\n!config.json\n");
    rmSync(link, { force: true });
    symlinkSync(getMirrorPath(task), link);
  } catch {
    // The link is optional, so a read-only project must not halt the task.
  }
}

export function removeMirror(project: string, task: TaskDirectory): void {
  const link = getLinkPath(project, task.slug);
  if (lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(link);
  rmSync(getMirrorPath(task), { recursive: true, force: true });
}
