import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { TestEnvironment, type TestEnvironmentOptions } from "../harness/test-environment.ts";

/** Creates a test environment that is closed, with all of its processes, when the test finishes. */
export async function createTestEnvironment(options?: TestEnvironmentOptions) {
  const testEnv = await TestEnvironment.create(options);
  onTestFinished(() => testEnv.close());
  return testEnv;
}

export function createTempDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "nightjar-")));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}
