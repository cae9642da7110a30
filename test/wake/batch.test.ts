import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { getAcknowledgedDirectory } from "../../src/wake/mailbox.ts";
import { createThrottleSession, useFakeClock } from "./support.ts";

// Fake timers would advance while a real asynchronous readdir is in progress.
vi.mock("node:fs/promises", () => ({ readdir: async (path) => readdirSync(path) }));

beforeEach(useFakeClock);

test("merges identical wakes into one text with a count", async () => {
  const { pi, post, runNextTurn } = createThrottleSession();
  for (let n = 0; n < 12; n++) post("disk error");
  await runNextTurn();
  expect(pi.entries[0].content).toBe("disk error\n(Received 12 times.)");
});

test("delivers 100 throttled wakes in one turn, with the first, the latest and the directory of the others", async () => {
  const { directory, pi, post, runNextTurn, measureDelays } = createThrottleSession();
  await measureDelays(2, (n) => [`${"-".repeat(1000)} line ${n}`]);
  for (let n = 100; n < 200; n++) post(`${"-".repeat(1000)} line ${n}`);
  await runNextTurn();
  const { content, details } = pi.entries.at(-1);
  expect(content).toMatch(/line 100\n\n\(Omitted: 80 .*line 181\n.*line 199\n.*occurred 100 times/s);
  expect([details.wakeIds.length, content.includes(getAcknowledgedDirectory(directory))]).toEqual([100, true]);
  await expect.poll(() => readFileSync(join(getAcknowledgedDirectory(directory), "w50"), "utf8")).toContain("line 147");
});
