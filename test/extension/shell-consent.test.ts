import { cpSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { expect, onTestFinished, test, vi } from "vitest";
import { requireConsent } from "../../src/extension/shell-consent.ts";
import { createTempDirectory } from "../temp-environment.ts";

const FIXTURES = join(import.meta.dirname, "../fixtures/until");

test("without a UI, a stored consent applies only to the extension that it names", async () => {
  const agentDir = createTempDirectory();
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("PI_CODING_AGENT_DIR", agentDir);
  cpSync(join(FIXTURES, "shell-consent.jsonl"), join(agentDir, "nightjar/shell-consent.jsonl"));
  const headlessContext = { hasUI: false } as ExtensionContext;
  await expect(requireConsent("/opt/pi/sandbox.ts", headlessContext)).resolves.toBeUndefined();
  await expect(requireConsent("/opt/pi/remote.ts", headlessContext)).rejects.toThrow("replaces pi's bash");
});
