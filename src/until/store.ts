// Stores each watch in its own file. Finished watches are moved to a separate directory, so that opening a session does
// not have to read them.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { createDirectory, listDirectory } from "../util/files.ts";
import { readRecord, writeRecord } from "../util/records.ts";
import { mapInSlices } from "../util/timers.ts";
import { Watch } from "./watch.ts";

type Stage = "open" | "finished";

export function hasOpenWatches(sessionDirectory: string): boolean {
  return listDirectory(getWatchesDirectory(sessionDirectory, "open")).length > 0;
}

/** Returns the watches oldest first. A corrupt file is passed to `reportError`, skipped and left unmodified. */
export async function readWatches(
  sessionDirectory: string,
  stage: Stage,
  reportError: (error: unknown) => void,
): Promise<Watch[]> {
  const directory = getWatchesDirectory(sessionDirectory, stage);
  const watches = await mapInSlices(listDirectory(directory), (name) => {
    try {
      return readRecord(join(directory, name), Watch) ?? [];
    } catch (error) {
      reportError(error);
      return [];
    }
  });
  return watches.flat().sort((a, b) => a.startedAt - b.startedAt);
}

export function saveWatch(sessionDirectory: string, watch: Watch, stage: Stage = "open"): void {
  createDirectory(getWatchesDirectory(sessionDirectory, stage));
  writeRecord(join(getWatchesDirectory(sessionDirectory, stage), `${watch.id}.json`), watch);
}

/**
 * Moves a watch to the finished directory. Call this only after the result has been posted: after a crash, only the
 * results of watches in the open directory are posted again.
 */
export function archiveWatch(sessionDirectory: string, watch: Watch): void {
  saveWatch(sessionDirectory, watch, "finished");
  rmSync(join(getWatchesDirectory(sessionDirectory, "open"), `${watch.id}.json`), { force: true });
}

export function getWatchesDirectory(sessionDirectory: string, stage: Stage): string {
  return join(sessionDirectory, "watches", stage);
}
