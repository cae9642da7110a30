import { join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../harness/test-environment.ts";
import { getLockHolder, tryAcquireLock } from "../../src/process/lock.ts";
import { createTempDirectory, createTestEnvironment } from "../temp-environment.ts";

test("a lock has one holder until it is released", () => {
  const directory = createTempDirectory();
  const lock = tryAcquireLock(directory);
  expect(getLockHolder(directory)?.pid).toBe(process.pid);
  expect(tryAcquireLock(directory)).toBeUndefined();
  lock.release();
  expect(getLockHolder(directory)).toBeUndefined();
  expect(tryAcquireLock(directory)).toBeDefined();
});

test("concurrent processes never hold the lock at the same time, although each exits while holding it", async () => {
  const testEnv = await createTestEnvironment();
  const contenderScript = `
    import { appendFileSync } from "node:fs";
    import { tryAcquireLock } from ${JSON.stringify(join(PACKAGE_ROOT, "src/process/lock.ts"))};
    for (let acquisitionCount = 0; acquisitionCount < 50; ) {
      const lock = tryAcquireLock("lock");
      if (!lock) continue;
      appendFileSync("log", "(");
      appendFileSync("log", ")");
      if (++acquisitionCount < 50) lock.release();
    }`;
  await Promise.all(Array.from({ length: 4 }, () => testEnv.run(process.execPath, ["-e", contenderScript])));
  expect(testEnv.readFile("log")).toBe("()".repeat(200));
});
