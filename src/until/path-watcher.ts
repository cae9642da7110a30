// Detects changes to the paths of a watch. A missed event is harmless, because the condition is also polled.
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { watchDirectory } from "../util/watch-directory.ts";

// The first change is reported immediately. While changes continue, the delay between reports doubles up to
// MAX_DELAY_MS, so that a frequently written file cannot trigger checks continuously.
const INITIAL_DELAY_MS = 10;
const MAX_DELAY_MS = 1000;

/**
 * Calls `onChange` when a file or directory entry is created, modified or removed. Returns a function that stops
 * watching.
 */
export function watchPaths(paths: readonly string[], onChange: () => void): () => void {
  let watchers = new AbortController();
  let throttleTimer: NodeJS.Timeout | undefined;
  let hasPendingChange = false;

  // A change can create or replace a watched directory, so the watchers are recreated after each report.
  const recreateWatchers = (): void => {
    const previousWatchers = watchers;
    watchers = new AbortController();
    for (const path of paths) watchPath(path, handleChange, watchers.signal);
    previousWatchers.abort();
  };
  const reportChange = (delayMs: number): void => {
    hasPendingChange = false;
    throttleTimer = setTimeout(() => {
      throttleTimer = undefined;
      if (hasPendingChange) reportChange(Math.min(2 * delayMs, MAX_DELAY_MS));
    }, delayMs);
    recreateWatchers();
    onChange();
  };
  const handleChange = (): void => {
    if (throttleTimer) hasPendingChange = true;
    else reportChange(INITIAL_DELAY_MS);
  };

  recreateWatchers();
  return () => {
    clearTimeout(throttleTimer);
    watchers.abort();
  };
}

/** Watches `path` and its parent directory or, if the parent does not exist, the nearest existing ancestor. */
function watchPath(path: string, handleChange: () => void, signal: AbortSignal): void {
  let child = path;
  while (!existsSync(dirname(child))) child = dirname(child);
  const parent = dirname(child);
  // When the watched directory itself is removed, the event contains its own name.
  const names = [basename(child), basename(parent)];
  watchDirectory(parent, (name) => names.includes(name) && handleChange(), signal);
  watchDirectory(path, handleChange, signal);
  // `mkdir -p` can create the next directory between the existence check and the start of the watcher.
  if (child !== path && existsSync(child)) watchPath(path, handleChange, signal);
}
