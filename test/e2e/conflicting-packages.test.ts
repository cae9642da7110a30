import { join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../harness/test-environment.ts";
import { createTestEnvironment } from "../temp-environment.ts";

const buildToolExtension = (name) => `export default (pi) => pi.registerTool({
  name: "${name}", label: "", description: "", parameters: { type: "object" }, execute: () => ({ content: [] }),
});`;

function writePackage(testEnv, directory, name, source) {
  testEnv.writeFile(join(directory, "package.json"), { name, version: "1.0.0", pi: { extensions: ["./index.js"] } });
  testEnv.writeFile(join(directory, "index.js"), source);
}

test("prints a working removal command when pi exits on a tool conflict", async () => {
  const testEnv = await createTestEnvironment({ packages: ["../../old checkout", PACKAGE_ROOT] });
  writePackage(testEnv, join(testEnv.home, "old checkout"), "pi-awaken", buildToolExtension("job_start"));
  const failedStart = await testEnv.run("pi", ["-p", "hello"]);
  expect(failedStart.code).toBe(1);
  const [, command] = /pi-nightjar replaces pi-awaken.*Remove it with: (.*)/.exec(failedStart.stderr);
  testEnv.runShell(command);
  expect(await testEnv.run("pi", ["-p", "hello"])).toEqual({ code: 0, stdout: "ok\n", stderr: "" });
});

test("detects npm and git sources in user and project settings, but not similar names or disabled packages", async () => {
  const replacedSources = ["npm:@leo_aifirst/pi-until@1.0.0", "git:example.invalid/someone/pi-until.git@v1"];
  const unrelatedSources = ["npm:pi-until-dawn", "npm:not-pi-awaken", { source: "npm:pi-awaken", extensions: [] }];
  const testEnv = await createTestEnvironment({
    packages: [PACKAGE_ROOT, ...replacedSources, ...unrelatedSources],
    extensions: { "pi-night-watch": "export default () => {};" },
  });
  testEnv.writeFile(".pi/settings.json", { packages: ["npm:pi-night-watch"] });
  const pi = testEnv.startPi("--approve");
  await pi.prompt("hello");
  const [warning] = pi.getNotifications().filter((notice) => notice.includes("replaces"));
  expect(warning.split("\n").map((line) => line.replace(/.*conflict\. |'/g, ""))).toEqual([
    ...replacedSources.map((source) => `Remove it with: pi remove ${source}`),
    `Move ${testEnv.agentDir}/extensions/pi-night-watch.js out of that directory.`,
    "Remove it with: pi remove -l npm:pi-night-watch",
  ]);
});
