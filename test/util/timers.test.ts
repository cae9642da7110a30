import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { afterEach, describe, expect, test, vi } from "vitest";
import { collectResult, PACKAGE_ROOT } from "../../harness/test-environment.ts";
import { waitUntil } from "../../harness/wait.ts";
import { getAwakeTimeMs, PausableTimer } from "../../src/util/timers.ts";
import { createTestEnvironment } from "../temp-environment.ts";

describe("PausableTimer", () => {
  afterEach(() => vi.useRealTimers());

  test("fires once after its duration, regardless of wall-clock changes and pauses", () => {
    vi.useFakeTimers();
    const callback = vi.fn();
    const timer = new PausableTimer(60_000, callback);
    vi.advanceTimersByTime(20_000);
    vi.setSystemTime(Date.now() + 3_600_000);
    timer.pause();
    vi.advanceTimersByTime(3_600_000);
    timer.resume();
    timer.resume();
    vi.advanceTimersByTime(39_999);
    expect([timer.remainingMs, callback.mock.calls.length]).toEqual([1, 0]);
    vi.advanceTimersByTime(1);
    expect(callback).toHaveBeenCalledOnce();
    timer.resume();
    expect(vi.getTimerCount()).toBe(0);
  });

  test("cannot be resumed once its signal has aborted", () => {
    vi.useFakeTimers();
    const stop = new AbortController();
    const timer = new PausableTimer(1000, () => {}, stop.signal);
    stop.abort();
    timer.resume();
    expect(vi.getTimerCount()).toBe(0);
  });

  test("counts time in which the event loop is blocked", () => {
    const timer = new PausableTimer(400, () => {});
    const startedAt = getAwakeTimeMs();
    const before = process.cpuUsage();
    while (process.cpuUsage(before).user < 500_000) Array.from({ length: 1000 }, Math.random);
    timer.pause();
    expect(timer.remainingMs).toBe(0);
    expect(getAwakeTimeMs() - startedAt).toBeGreaterThan(400);
  });
});

test("awake time excludes time in which the process is stopped by SIGSTOP", async () => {
  const testEnv = await createTestEnvironment();
  const script = `
    import { PausableTimer, getAwakeTimeMs } from ${JSON.stringify(join(PACKAGE_ROOT, "src/util/timers.ts"))};
    const timer = new PausableTimer(2000, () => {});
    getAwakeTimeMs();
    process.kill(process.pid, "SIGSTOP");
    console.log(JSON.stringify({ remainingMs: timer.remainingMs, awakeMs: getAwakeTimeMs() }));
    timer.pause();`;
  const child = testEnv.spawn(process.execPath, ["-e", script]);
  await waitUntil(() => testEnv.runShell(`ps -o stat= -p ${child.pid}`).startsWith("T"));
  await delay(2100);
  child.kill("SIGCONT");
  const { remainingMs, awakeMs } = JSON.parse((await collectResult(child)).stdout);
  expect(remainingMs).toBeGreaterThan(1200);
  expect(awakeMs).toBeLessThan(1600);
});
