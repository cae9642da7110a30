// A marker is unreadable in a process whose environment is hidden or cleared, but its process group id is not. The
// process that spawns a marked group therefore creates an empty file named "<group>:<markers>", and updates its mtime
// while the group exists. If the id is reused, the new processes have start times after that mtime.
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { lstatSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasMarker, parseProcessMarkers } from "./environment-markers.ts";
import { processExists } from "./ps-table.ts";
import type { ProcessRow } from "./table.ts";

/** TMPDIR differs between a terminal and cron, and the home directory may be shared with other machines. */
const RECORDS_DIRECTORY = `/tmp/pi-nightjar-groups-${process.getuid?.()}`;
const TOUCH_INTERVAL_MS = 500;
const START_TIME_TOLERANCE_MS = 1500;

interface InternalChildProcess extends ChildProcess {
  spawn(options: { detached?: boolean; envPairs?: string[]; env?: NodeJS.ProcessEnv }): unknown;
}

const touchCallbacks = new Map<string, () => void>();
let isRecording = false;

/** Starts recording each marked process group that this process spawns, including those of pi's bash tool. */
export function recordSpawns(): void {
  if (isRecording) return;
  isRecording = true;
  subscribe("child_process", (message) => {
    // Node publishes the child before its options are known, and passes the options only to this method.
    const child = (message as { process: InternalChildProcess }).process;
    const spawn = child.spawn;
    child.spawn = (options) => {
      const result = spawn.call(child, options);
      // Bun passes `env` and no `envPairs`.
      const { detached, envPairs, env } = options;
      const markers = detached && (envPairs ? parseProcessMarkers(envPairs.join("\0")) : env?.NIGHTJAR_MARKS);
      if (markers && child.pid) child.prependOnceListener("exit", recordGroup(child.pid, markers));
      return result;
    };
  });
}

/**
 * Maintains the record of `group` while the group exists. The file is first written after `TOUCH_INTERVAL_MS`, which
 * most groups do not outlive; call the returned function to write it immediately.
 */
export function recordGroup(group: number, markers: string): () => void {
  const path = join(RECORDS_DIRECTORY, `${group}:${markers}`);
  const existingCallback = touchCallbacks.get(path);
  if (existingCallback) return existingCallback;
  let isWritten = false;
  const touch = (): void => {
    if (!processExists(-group)) {
      clearInterval(timer);
      touchCallbacks.delete(path);
    }
    try {
      if (!touchCallbacks.has(path)) rmSync(path, { force: true });
      else if (isWritten) utimesSync(path, new Date(), new Date());
      else isWritten = createRecord(path);
    } catch {
      // Without a record, the group's processes are still found through their markers and parents.
      isWritten = false;
    }
  };
  const timer = setInterval(touch, TOUCH_INTERVAL_MS).unref();
  touchCallbacks.set(path, touch);
  return touch;
}

/** Returns the groups in `rows` that are recorded with `marker`. Removes the records of groups that have exited. */
export function findRecordedGroups(marker: string, rows: ProcessRow[]): Set<number> {
  const groups = new Set<number>();
  for (const name of isDirectoryOwnedByUser() ? readdirSync(RECORDS_DIRECTORY) : []) {
    const group = Number.parseInt(name, 10);
    const path = join(RECORDS_DIRECTORY, name);
    if (!processExists(-group)) rmSync(path, { force: true });
    if (!hasMarker(name.slice(name.indexOf(":") + 1), marker)) continue;
    const touchedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (rows.some((row) => row.group === group && row.startedAt <= touchedAt + START_TIME_TOLERANCE_MS))
      groups.add(group);
  }
  return groups;
}

function createRecord(path: string): boolean {
  mkdirSync(RECORDS_DIRECTORY, { recursive: true, mode: 0o700 });
  if (isDirectoryOwnedByUser()) writeFileSync(path, "");
  return true;
}

/** Any user can create a directory of this name in /tmp. */
function isDirectoryOwnedByUser(): boolean {
  const stats = lstatSync(RECORDS_DIRECTORY, { throwIfNoEntry: false });
  return stats?.isDirectory() === true && stats.uid === process.getuid?.();
}
