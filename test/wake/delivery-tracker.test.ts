import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { listPendingWakeIds } from "../../src/wake/mailbox.ts";
import { createSession, runUntilIdle, useFakeClock } from "./support.ts";

// Fake timers would advance while a real asynchronous readdir is in progress.
vi.mock("node:fs/promises", () => ({ readdir: async (path) => readdirSync(path) }));

beforeEach(useFakeClock);

test("reports a corrupt wake file, leaves it in place and delivers the other wakes", async () => {
  const { directory, post, pi } = createSession();
  writeFileSync(join(directory, "wakes/corrupt"), '{"version":1,"id');
  post("valid");
  await pi.dispatcher.poll();
  await runUntilIdle(pi);
  expect(pi.listRecordedIds()).toEqual(["valid"]);
  expect(String(pi.errors[0])).toContain("wakes/corrupt");
  expect(listPendingWakeIds(directory)).toEqual(["corrupt"]);
});
