/**
 * Wraps `operation` so that concurrent callers share one run. That run starts after each of their calls, so its result
 * is never stale.
 */
export function coalesceCalls<T>(operation: () => Promise<T>): () => Promise<T> {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  return () => {
    next ??= running.then(() => {
      next = undefined;
      const result = operation();
      running = result.catch(() => {});
      return result;
    });
    return next;
  };
}
