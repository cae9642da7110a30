import { readdirSync } from "node:fs";
import { beforeEach, expect, test, vi } from "vitest";
import { SimulatedPi } from "./simulated-pi.ts";
import { createSession, runUntilIdle, useFakeClock } from "./support.ts";

// Fake timers would advance while a real asynchronous readdir is in progress.
vi.mock("node:fs/promises", () => ({ readdir: async (path) => readdirSync(path) }));

beforeEach(useFakeClock);

test("a second dispatcher delivers wakes only after the first releases the session lock", async () => {
  const { directory, post, pi } = createSession();
  const second = new SimulatedPi(directory);
  post("once");
  await second.dispatcher.poll();
  expect(second.state).toBe("idle");
  pi.quit();
  await vi.advanceTimersByTimeAsync(2000);
  await runUntilIdle(second);
  expect(second.listRecordedIds()).toEqual(["once"]);
});
