import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PACKAGE_ROOT } from "../../../../harness/test-environment.ts";
import { createTestResultCollector } from "../../../../src/night-watch/verify/test-results/index.ts";
import { createTempDirectory } from "../../../temp-environment.ts";

export function isInstalled(program) {
  return spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;
}

/** Creates a project with `files`, and a collector for it. The spaces in the paths test the quoting of options. */
export function createProject(files = {}, env = {}, command = "") {
  const root = createTempDirectory();
  const projectRoot = join(root, "my project");
  const reportDirectory = join(root, "my reports");
  mkdirSync(projectRoot);
  mkdirSync(reportDirectory);
  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(root, "node_modules"));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(projectRoot, path)), { recursive: true });
    writeFileSync(join(projectRoot, path), content);
  }
  const originalEnv = {
    HOME: root,
    TMPDIR: root,
    PATH: [dirname(process.execPath), join(PACKAGE_ROOT, "node_modules/.bin"), process.env.PATH].join(":"),
    npm_config_update_notifier: "false",
    ...env,
  };
  const collector = createTestResultCollector({ command, env: originalEnv, projectRoot, reportDirectory });
  return { projectRoot, collector };
}

async function finishReport(collector) {
  const report = await collector.finish();
  return {
    ...report,
    statuses: Object.fromEntries(report.tests.map(({ name, status }) => [name, status])),
    getTest: (name) => report.tests.find((test) => test.name === name),
  };
}

/** Runs `command` in a new project with `files`, and returns its report, exit code and output. */
export async function runCollector(command, files, env = {}) {
  const { projectRoot, collector } = createProject(files, env, command);
  const child = spawn("sh", ["-c", `exec 2>&1; ${command}`], {
    cwd: projectRoot,
    env: collector.env,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const chunks = [];
  child.stdout.on("data", (chunk) => {
    chunks.push(chunk);
    collector.write(chunk);
  });
  const [exitCode] = await once(child, "close");
  return { ...(await finishReport(collector)), exitCode, projectRoot, output: Buffer.concat(chunks).toString() };
}

/** Passes `output` to a collector in chunks that split its lines, and returns the report. */
export function parseOutput(output, files = {}) {
  const { collector } = createProject(files);
  const bytes = Buffer.from(output);
  for (let offset = 0; offset < bytes.length; offset += 7) collector.write(bytes.subarray(offset, offset + 7));
  return finishReport(collector);
}
