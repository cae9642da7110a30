import { setTimeout as delay } from "node:timers/promises";

/** Polls `predicate` and returns its first truthy result. Throws after `timeoutMs`. */
export async function waitUntil<T>(predicate: () => T | Promise<T>, timeoutMs = 45_000): Promise<NonNullable<T>> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const result = await predicate();
    if (result) return result;
    if (performance.now() > deadline) throw new Error(`The condition was not met within ${timeoutMs} ms: ${predicate}`);
    await delay(15);
  }
}
