import { expect, onTestFinished, vi } from "vitest";
import { openSessionDirectory } from "../../src/session/directory.ts";
import { postWake, type Wake } from "../../src/wake/mailbox.ts";
import { createTempDirectory } from "../temp-environment.ts";
import { SimulatedPi } from "./simulated-pi.ts";

export function useFakeClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
}

/** Creates a session with a simulated pi. By default, `post` uses the id of a wake as its content. */
export function createSession() {
  const directory = createTempDirectory();
  openSessionDirectory(directory, null);
  const post = (id: string, urgency: Wake["urgency"] = "afterTools", content = id) =>
    postWake(directory, { id, customType: "test", content, urgency });
  return { directory, post, pi: new SimulatedPi(directory) };
}

/** Completes every turn that the dispatcher starts, until no wake requires another. */
export async function runUntilIdle(pi: SimulatedPi) {
  if (pi.state === "compacting") pi.toggleCompaction();
  do {
    if (pi.state === "starting") await pi.startRun();
    await pi.settle(false);
    await vi.advanceTimersByTimeAsync(1100);
  } while (
    pi.state !== "idle" ||
    pi.dispatcher.getThrottleDeadline() ||
    pi.dispatcher.getNextTurnDelayMs() !== undefined
  );
}

/** Creates a session with generated wake ids, and helpers that measure the delay before each turn. */
export function createThrottleSession() {
  const { directory, pi } = createSession();
  let serial = 0;
  const post = (content: string, overrides: Partial<Wake> = {}) =>
    postWake(directory, { id: `w${++serial}`, customType: "test", content, urgency: "afterTools", ...overrides });
  /** Waits for the next turn and completes it. Returns the wait in whole seconds. */
  const runNextTurn = async () => {
    const startedAt = performance.now();
    await pi.dispatcher.poll();
    while (pi.state === "idle" && vi.getTimerCount() > 0) await vi.advanceTimersToNextTimerAsync();
    const seconds = Math.floor((performance.now() - startedAt) / 1000);
    expect(pi.state).toBe("starting");
    await pi.startRun();
    await pi.settle(false);
    await vi.advanceTimersByTimeAsync(1000);
    return seconds;
  };
  const deliver = (content: string, overrides?: Partial<Wake>) => post(content, overrides) ?? runNextTurn();
  const measureDelays = async (count: number, getWakeArgs: (index: number) => Parameters<typeof post>) => {
    const seconds = [];
    for (let index = 0; index < count; index++) seconds.push(await deliver(...getWakeArgs(index)));
    return seconds;
  };
  return { directory, pi, post, runNextTurn, deliver, measureDelays };
}
