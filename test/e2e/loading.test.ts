import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../harness/test-environment.ts";
import { createTestEnvironment } from "../temp-environment.ts";

test("of two copies of the package, only the one passed with -e is active", async () => {
  const testEnv = await createTestEnvironment();
  const copy = join(testEnv.root, "copy");
  for (const name of ["dist", "package.json"]) cpSync(join(PACKAGE_ROOT, name), join(copy, name), { recursive: true });
  const pi = testEnv.startPi("-e", copy);
  await pi.prompt("hello");
  expect(pi.stderr).toBe("");
  expect(testEnv.readFile(join(testEnv.agentDir, "bin/night-watch"))).toContain(copy);
});
