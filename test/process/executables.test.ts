import { dirname } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { getNodePath } from "../../src/process/executables.ts";

const { execPath } = process;

afterEach(() => {
  process.execPath = execPath;
  vi.unstubAllEnvs();
});

test("if the running Node executable was removed, getNodePath uses PATH or reports that it has no node", () => {
  process.execPath = "/removed/bin/node";
  vi.stubEnv("PATH", "/removed/bin");
  expect(getNodePath).toThrow(/"node" is not on pi's PATH.*restart pi/);
  vi.stubEnv("PATH", `/removed/bin:${dirname(execPath)}`);
  expect(getNodePath()).toBe(execPath);
});
