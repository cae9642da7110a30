import { EventEmitter } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTestEnvironment } from "../temp-environment.ts";

// macOS reports no readable event during a blocking write. This socket reports none at all.
vi.mock("node:net", () => ({
  Socket: class extends EventEmitter {
    destroyed = false;
    resume = () => this;
    destroy() {
      this.destroyed = true;
      this.emit("close");
    }
  },
}));

test("on macOS, a large blocking write is logged without a readable event or the rescan interval", async () => {
  const testEnv = await createTestEnvironment();
  const platformSpy = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  const { LogCollector } = await import("../../src/jobs/log-collector.ts");
  platformSpy.mockRestore();
  mkdirSync(join(testEnv.repo, "jobs"));
  testEnv.runShell("mkdir live; mkfifo live/j1.output");
  const writer = testEnv.spawn("sh", [
    "-c",
    "exec 3<>live/j1.output; echo; exec dd if=/dev/zero bs=4000000 count=1 >&3",
  ]);
  await new Promise((resolve) => writer.stdout.once("data", resolve));
  const timerSpy = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timerSpy.mockRestore());
  await new LogCollector({ sessionDirectory: testEnv.repo, id: "j1", maxLogBytes: 16_000_000 }).closed;
  const pollIntervals = timerSpy.mock.calls.filter(([callback]) => callback.name === "poll").map(([, ms]) => ms);
  expect(readFileSync(join(testEnv.repo, "jobs/j1.log")).length).toBe(4_000_000);
  expect(pollIntervals.slice(0, 2)).toEqual([100, 1]);
  expect(Math.max(...pollIntervals)).toBe(100);
});
