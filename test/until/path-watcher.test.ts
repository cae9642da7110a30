import { appendFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTick } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { watchPaths } from "../../src/until/path-watcher.ts";
import { createTempDirectory } from "../temp-environment.ts";

test("reports when a path is created under new directories, modified, replaced, removed and recreated", async () => {
  const root = createTempDirectory();
  const file = join(root, "a/b/state");
  const directory = join(root, "results");
  const create = () => {
    mkdirSync(join(root, "a/b"), { recursive: true });
    writeFileSync(file, "");
  };
  const replace = () => {
    writeFileSync(join(root, "staged"), "");
    renameSync(join(root, "staged"), file);
  };
  const append = () => appendFileSync(file, "x");
  const remove = () => rmSync(join(root, "a"), { recursive: true });
  const directoryChanges = [() => mkdirSync(directory), () => writeFileSync(join(directory, "one"), "")];
  const onChange = vi.fn();
  onTestFinished(watchPaths([file, directory], onChange));
  for (const change of [create, append, replace, append, remove, create, append, ...directoryChanges]) {
    // Wait until the previous change produces no more events, so that they are not mistaken for the next change.
    await expect.poll(() => [onChange.mock.calls.length, onChange.mockClear()][0], { interval: 50 }).toBe(0);
    change();
    await waitUntil(() => onChange.mock.calls.length > 0);
  }
});

test("reports a continuously modified file about once per second", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const file = join(createTempDirectory(), "log");
  const onChange = vi.fn();
  const stop = watchPaths([file], onChange);
  for (let ms = 0; ms < 10_000; ms += 10) {
    appendFileSync(file, "line\n");
    await nextTick();
    vi.advanceTimersByTime(10);
  }
  stop();
  expect(onChange.mock.calls.length).toBeGreaterThan(1);
  expect(onChange.mock.calls.length).toBeLessThan(20);
  expect(vi.getTimerCount()).toBe(0);
});
