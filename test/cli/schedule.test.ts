import { expect, test } from "vitest";
import { createTestEnvironment } from "../temp-environment.ts";

test("the launchd entry exempts the supervisors from throttling", async () => {
  const testEnv = await createTestEnvironment();
  const { stdout } = await testEnv.runBin("night-watch", ["schedule", "launchd"]);
  expect(stdout).toContain("<key>ProcessType</key><string>Interactive</string>");
});
