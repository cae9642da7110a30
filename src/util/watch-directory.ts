// `fs.watch` can miss events and is unsupported on some file systems, so every caller also rescans periodically.
import { watch } from "node:fs";

export const RESCAN_INTERVAL_MS = 2000;

/** Calls `onChange` with the name of each changed entry until `signal` aborts. Does not keep the process alive. */
export function watchDirectory(directory: string, onChange: (name: string) => void, signal: AbortSignal): void {
  if (signal.aborted) return;
  try {
    watch(directory, { persistent: false, signal }, (_, name) => onChange(name ?? "")).on("error", () => {});
  } catch {
    // The directory does not exist, or the inotify limit is reached. The caller's rescan handles both cases.
  }
}

/**
 * Calls `check` now and after each possible change of `directory`, and returns its first defined result. Returns
 * undefined if `signal` aborts first.
 */
export async function waitForDirectoryCondition<T>(
  directory: string,
  check: () => T | undefined | Promise<T | undefined>,
  { signal, rescanMs = RESCAN_INTERVAL_MS }: { signal?: AbortSignal; rescanMs?: number } = {},
): Promise<T | undefined> {
  using cleanup = new DisposableStack();
  const finished = new AbortController();
  cleanup.defer(() => finished.abort());
  let changed = Promise.withResolvers<void>();
  const notifyChange = (): void => changed.resolve();
  cleanup.adopt(setInterval(notifyChange, rescanMs), clearInterval);
  watchDirectory(directory, notifyChange, finished.signal);
  signal?.addEventListener("abort", notifyChange, { signal: finished.signal });
  while (!signal?.aborted) {
    const result = await check();
    if (result !== undefined) return result;
    await changed.promise;
    changed = Promise.withResolvers();
  }
  return undefined;
}
