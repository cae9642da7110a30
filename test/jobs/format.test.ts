import { expect, test } from "vitest";
import { formatJobStatus } from "../../src/jobs/format.ts";
import { createJobEnvironment } from "./support.ts";

test.each([
  ["trap 'echo bye; exit 4' TERM; kill 0", "exited with code 4 after"],
  ["kill -9 -- -$$", "exited with code 137 (the code of SIGKILL) after"],
])("formats the exit of %j as %j", async (command, expectedText) => {
  const { start, waitForEnd } = await createJobEnvironment();
  expect(formatJobStatus(await waitForEnd(start(command)))).toContain(expectedText);
});
