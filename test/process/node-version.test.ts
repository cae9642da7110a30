import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../harness/test-environment.ts";
import { findNodeVersionError, MIN_NODE_MAJOR } from "../../src/process/node-version.ts";
import { createTestEnvironment } from "../temp-environment.ts";

const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));
const VERSION_ERROR = /pi-nightjar requires Node 26 or newer, but .+ is v24\.1\.0\./;

/** Creates a test environment in which every Node process reports the version v24.1.0. */
async function createOldNodeEnvironment() {
  const testEnv = await createTestEnvironment();
  testEnv.writeFile("../old-node.cjs", 'Object.defineProperty(process, "version", { value: "v24.1.0" });');
  testEnv.env.NODE_OPTIONS = `--require ${testEnv.root}/old-node.cjs`;
  return testEnv;
}

test("the minimum Node version equals engines.node", () => {
  expect(manifest.engines.node).toBe(`>=${MIN_NODE_MAJOR}`);
});

test.each([
  ["v8.17.0", false],
  ["v25.9.0", false],
  ["v26.0.0", true],
  ["v100.0.0", true],
])("Node %s is supported: %s", (version, isSupported) => {
  expect(findNodeVersionError(version, "node") === undefined).toBe(isSupported);
});

test.each(Object.values(manifest.bin))("%s prints one line and exits with code 1 on an old Node", async (path) => {
  const testEnv = await createOldNodeEnvironment();
  const { code, stdout, stderr } = await testEnv.run(process.execPath, [join(PACKAGE_ROOT, path), "--help"]);
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr.trimEnd().split("\n")).toEqual([expect.stringMatching(VERSION_ERROR)]);
});

test("pi reports the required version when it loads the extension on an old Node", async () => {
  const testEnv = await createOldNodeEnvironment();
  const { stderr } = await testEnv.run("pi", ["-p", "hello"]);
  expect(stderr).toMatch(VERSION_ERROR);
});
