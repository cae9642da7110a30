// Lists and prints the differences between two snapshots.

import { quoteShellArgument } from "../../process/shell.ts";
import { createLineSplitter } from "../../text/lines.ts";
import { truncateEnd } from "../../text/truncate.ts";
import { LIMITS } from "../../util/limits.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { Manifest } from "../state/manifest.ts";
import type { Snapshot } from "../state/rounds.ts";
import type { Git, GitOptions } from "./client.ts";
import { ObjectStore } from "./object-store.ts";

export interface Change {
  path: string;
  kind: "added" | "changed" | "deleted" | "renamed";
  /** For a rename: the old path, and the percentage of the content that is unchanged. */
  from?: string;
  similarity?: number;
}

export interface SnapshotRange {
  store: ObjectStore;
  from: Snapshot;
  to: Snapshot;
}

const KIND_BY_STATUS: Record<string, Change["kind"]> = { A: "added", D: "deleted" };
const DIFF = ["diff-tree", "-r", "-M", "-l5000"];
const PLAIN_PATCH = ["--patch", "-M", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-prefix"];

/** Returns the range from the base to the task's latest work, or undefined before the base exists. */
export function getTaskRange(task: TaskDirectory, { baseline, latest }: Manifest): SnapshotRange | undefined {
  return baseline && latest && { store: new ObjectStore(task), from: baseline.snapshot, to: latest };
}

export async function listChanges({ store, from, to }: SnapshotRange): Promise<Change[]> {
  if (from.tree === to.tree) return [];
  const fields = (await store.git.listPaths([...DIFF, "-z", "--name-status", from.tree, to.tree])).values();
  const readField = (): string => fields.next().value ?? "";
  const readChange = (status: string): Change =>
    status.startsWith("R")
      ? { kind: "renamed", from: readField(), path: readField(), similarity: Number(status.slice(1)) }
      : { kind: KIND_BY_STATUS[status] ?? "changed", path: readField() };
  return [...fields.map(readChange)];
}

/** Returns every path that `changes` touch, including the old path of a rename. */
export function getChangedPaths(changes: Change[]): string[] {
  return changes.flatMap(({ path, from }) => (from ? [from, path] : path));
}

/** `noun` names the kind of file, as in "deleted test: a.js". */
export function describeChange({ kind, path, from, similarity }: Change, noun = ""): string {
  const label = `${kind}${similarity !== undefined && similarity < 100 ? " and changed" : ""}${noun && ` ${noun}`}`;
  return `${label}: ${from ? `${from} -> ${path}` : path}`;
}

export async function streamPatch(
  { store, from, to }: SnapshotRange,
  options: GitOptions,
  flags: string[] = [],
): Promise<void> {
  await store.git.run([...DIFF, "-p", ...flags, from.tree, to.tree], options);
}

export function readDiffStat({ store, from, to }: SnapshotRange): Promise<string> {
  return store.git.run([...DIFF, "--stat", from.tree, to.tree]);
}

export function formatDiffCommand({ store, from, to }: SnapshotRange): string {
  return `git --git-dir ${quoteShellArgument(store.path)} diff ${from.tree} ${to.tree}`;
}

/** Returns the patch as text. After `maxChars`, git is stopped and the text ends in an ellipsis. */
export async function readPatch(
  range: SnapshotRange,
  maxChars: number,
): Promise<{ text: string; isTruncated: boolean }> {
  const limitReached = new AbortController();
  const decoder = new TextDecoder();
  let text = "";
  const onStdout = (chunk: Buffer): void => {
    if (limitReached.signal.aborted) return;
    text += decoder.decode(chunk, { stream: true });
    if (text.length > maxChars) limitReached.abort();
  };
  await streamPatch(range, { onStdout, signal: limitReached.signal });
  return { text: truncateEnd(text.trimEnd(), maxChars), isTruncated: limitReached.signal.aborted };
}

/** Calls `onLine` for each line that a patch adds. `command` is a git command that accepts diff options. */
export async function forEachAddedLine(
  git: Git,
  command: string[],
  onLine: (path: string, line: string) => void,
): Promise<void> {
  let path = "";
  let isInHeader = false;
  const parseLine = (line: string): void => {
    if (line.startsWith("diff --git ")) isInHeader = true;
    else if (line.startsWith("@@")) isInHeader = false;
    else if (isInHeader && line.startsWith("+++ ")) path = line.slice("+++ ".length).trimEnd();
    else if (!isInHeader && line.startsWith("+")) onLine(path, line.slice(1));
  };
  const onStdout = createLineSplitter(parseLine, { maxBytes: LIMITS.newFileBytes });
  await git.run([...command, ...PLAIN_PATCH], { onStdout });
}
