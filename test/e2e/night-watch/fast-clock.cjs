// Preloaded into every Node process of a test environment. While the file `fast` exists, the task supervisor runs its
// timers in order without waiting, and appends the total skipped time to the file `skipped-minutes`.
// The deadline warning deletes `fast` if it is empty. Otherwise the supervisor's first SIGTERM deletes it.
const fs = require("node:fs");

if (process.argv[1]?.endsWith("task-supervisor.cjs")) {
  const flagFile = `${process.env.TEST_ROOT}/fast`;
  const skippedMinutesFile = `${process.env.TEST_ROOT}/skipped-minutes`;
  const { setTimeout: originalSetTimeout, clearTimeout: originalClearTimeout } = globalThis;
  const originalNow = performance.now.bind(performance);
  const { kill: originalKill } = process;
  const { linkSync: originalLinkSync } = fs;
  const timers = new Map();
  let skippedMs = 0;
  performance.now = () => originalNow() + skippedMs;
  globalThis.clearTimeout = (timer) => {
    timers.delete(timer);
    originalClearTimeout(timer);
  };
  globalThis.setTimeout = (callback, delayMs) => {
    const runTimer = () => {
      clearTimeout(timer);
      callback();
    };
    const timer = originalSetTimeout(runTimer, delayMs);
    timers.set(timer, { dueAt: performance.now() + delayMs, runTimer });
    return timer;
  };
  setInterval(() => {
    for (let skipCount = 0; skipCount < 20 && timers.size > 0 && fs.existsSync(flagFile); skipCount++) {
      const [{ dueAt, runTimer }] = [...timers.values()].sort((a, b) => a.dueAt - b.dueAt);
      skippedMs += Math.max(0, dueAt - performance.now());
      fs.appendFileSync(skippedMinutesFile, `${Math.floor(skippedMs / 60_000)}\n`);
      runTimer();
    }
  }, 10).unref();
  fs.linkSync = (source, target) => {
    const isDeadlineWarning = target.endsWith("wrap-up");
    if (isDeadlineWarning && fs.statSync(flagFile, { throwIfNoEntry: false })?.size === 0) fs.rmSync(flagFile);
    originalLinkSync(source, target);
  };
  process.kill = (pid, signal) => {
    if (signal === "SIGTERM") fs.rmSync(flagFile, { force: true });
    return originalKill(pid, signal);
  };
}
