import { linkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { linkObjects } from "../../../src/night-watch/git/objects.ts";
import { createTestEnvironment } from "../../temp-environment.ts";

vi.mock("node:fs", async (importOriginal) => {
  const fs = await importOriginal();
  return { ...fs, linkSync: vi.fn(fs.linkSync) };
});

test("links every object although git gc packs them after they were listed", async () => {
  const testEnv = await createTestEnvironment();
  const target = join(testEnv.root, "target.git");
  testEnv.runShell("git init -q --bare ../target.git");
  vi.mocked(linkSync).mockImplementationOnce((source, destination) => {
    testEnv.runShell("git gc --quiet");
    linkSync(source, destination);
  });
  linkObjects(join(testEnv.repo, ".git"), target);
  const commit = testEnv.runShell("git rev-parse HEAD");
  expect(testEnv.runShell(`git show ${commit}:README.md`, target)).toBe("A project.");
});
