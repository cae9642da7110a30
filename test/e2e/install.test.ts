// The working tree, installed the ways that users install it. Nothing here touches the checkout's dist/.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, createReadStream, existsSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { demoScript, JOB_PROMPT } from "../../demo/script.ts";
import { callBash, gateCall, scriptAgents } from "../../harness/task-replies.ts";
import { PACKAGE_ROOT, TestEnvironment } from "../../harness/test-environment.ts";

const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));
const runInCheckout = (file, ...args) =>
  execFileSync(file, args, { cwd: PACKAGE_ROOT, encoding: "utf8", stdio: "pipe" });
const NETWORK_SETTINGS = /^(NODE_EXTRA_CA_CERTS|(HTTPS?|NO)_PROXY|npm_config_(registry|cafile|(https_)?proxy))$/i;

// Three installs and two whole tasks run at once, and a cold npm cache adds downloads.
vi.setConfig({ testTimeout: 300_000 });

const script = scriptAgents({ session: demoScript, worker: [[callBash("echo done > work"), gateCall]] });
const testEnvs = [];
let npmEnv;
let server;
let gitUrl;
let tarball;

/** Creates an environment without installed packages, which uses the user's npm registry settings. */
async function createEmptyEnvironment() {
  const testEnv = await TestEnvironment.create({ script, packages: [] });
  testEnvs.push(testEnv);
  Object.assign(testEnv.env, npmEnv);
  cpSync(join(PACKAGE_ROOT, "demo/project"), testEnv.repo, { recursive: true });
  testEnv.runShell("git add -A && git commit -qm 'Add median'");
  return testEnv;
}

async function runSuccessfully(testEnv, file, args, options) {
  const { code, stdout, stderr } = await testEnv.run(file, args, options);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

beforeAll(async () => {
  const settings = runInCheckout("npm", "config", "get", "cache", "userconfig").trim().split("\n");
  npmEnv = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK_SETTINGS.test(name))),
    ...Object.fromEntries(settings.map((line) => `npm_config_${line}`.split(/=(.*)/, 2))),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  const publisher = await createEmptyEnvironment();
  const source = join(publisher.root, "source");
  for (const path of runInCheckout("git", "ls-files", "-coz", "--exclude-standard").split("\0").filter(Boolean)) {
    if (existsSync(join(PACKAGE_ROOT, path))) cpSync(join(PACKAGE_ROOT, path), join(source, path));
  }
  publisher.runShell("git init -q && git add -A && git commit -qm tree && git gc -q && git update-server-info", source);

  server = createServer(({ url }, response) => {
    const path = url.replace(/^\/example\/pi-nightjar(\.git)?|\?.*/g, "");
    createReadStream(join(source, ".git", path))
      .on("error", () => response.writeHead(404).end())
      .pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  gitUrl = `http://127.0.0.1:${server.address().port}/example/pi-nightjar.git`;

  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(source, "node_modules"));
  await runSuccessfully(publisher, "npm", ["pack", "--pack-destination", publisher.root], { cwd: source });
  tarball = join(publisher.root, `${manifest.name}-${manifest.version}.tgz`);
});

afterAll(async () => {
  server?.close();
  await Promise.all(testEnvs.map((testEnv) => testEnv.close()));
});

async function expectWorkingBins(testEnv, directory) {
  expect(await runSuccessfully(testEnv, join(directory, "pi-wake"), ["--help"])).toContain("--session");
  expect(await runSuccessfully(testEnv, join(directory, "pi-jobs"), [])).toContain("No jobs");
  expect(await runSuccessfully(testEnv, join(directory, "night-watch"), ["--version"])).toContain(manifest.version);
}

test.concurrent.each([
  ["a packed tarball", () => `npm:${manifest.name}@file:${tarball}`],
  ["a git URL", () => gitUrl],
])("pi install from %s provides the tools and executables, and a task reaches DONE", async (_, source) => {
  const testEnv = await createEmptyEnvironment();
  await runSuccessfully(testEnv, "pi", ["install", source()], { env: { ...testEnv.env, PI_OFFLINE: undefined } });
  const installed = testEnv.runShell("find . -path '*/node_modules/*' -name package.json", testEnv.agentDir);
  const isInstalled = (name) => installed.includes(`/node_modules/${name}/package.json`);
  expect(Object.keys(manifest.optionalDependencies).filter(isInstalled)).not.toEqual([]);
  expect(Object.keys(manifest.devDependencies).filter(isInstalled)).toEqual([]);

  expect(await runSuccessfully(testEnv, "pi", ["-p", JOB_PROMPT, "--stay-for-wakes"])).toContain("exited with code 1");
  const tools = ["job_start", "jobs", "job_stop", "job_wait", "job_input", "until"];
  expect(testEnv.model.requests[0].tools).toEqual(expect.arrayContaining(tools));

  const terminal = testEnv.runShell("find . -name job-terminal.cjs", testEnv.agentDir);
  testEnv.runShell("mkfifo ../keys");
  expect(await runSuccessfully(testEnv, "node", [join(testEnv.agentDir, terminal), "../keys", "tty"])).toContain(
    "/dev/",
  );

  const bins = join(testEnv.agentDir, "bin");
  await expectWorkingBins(testEnv, bins);
  expect(testEnv.readFile(join(bins, "night-watch"))).toContain(testEnv.agentDir);
  const start = ["start", "--wait", "--slug", "t", "--criteria", "test -s work", "The goal."];
  expect(await runSuccessfully(testEnv, join(bins, "night-watch"), start)).toContain("t: DONE");
  expect(testEnv.readFile("work")).toBe("done\n");
});

test.concurrent("npm install -g provides the executables in under 4 MB", async () => {
  const testEnv = await createEmptyEnvironment();
  const prefix = join(testEnv.root, "global");
  await runSuccessfully(testEnv, "npm", ["install", "--global", "--prefix", prefix, tarball]);
  await expectWorkingBins(testEnv, join(prefix, "bin"));
  expect(Number.parseInt(testEnv.runShell("du -sk .", prefix), 10)).toBeLessThan(4000);
});

test.concurrent("after a git install with ignore-scripts, pi prints a command that builds the package", {
  tags: "extended",
}, async () => {
  const testEnv = await createEmptyEnvironment();
  const env = { ...testEnv.env, PI_OFFLINE: undefined, npm_config_ignore_scripts: "true" };
  await runSuccessfully(testEnv, "pi", ["install", gitUrl], { env });
  const { stderr } = await testEnv.run("pi", ["-p", "hello"]);
  expect(stderr).toContain("pi-nightjar is not loaded");
  await runSuccessfully(testEnv, "sh", ["-c", /^cd .*/m.exec(stderr)[0]]);
  expect(await testEnv.run("pi", ["-p", "hello"])).toMatchObject({ code: 0, stderr: "" });
  expect(testEnv.model.requests.at(-1).tools).toContain("until");
});
