// Measures the time that the write sandbox adds to the start of a process.
import { join } from "node:path";
import { probeSandbox } from "../src/night-watch/isolation/sandbox/probe.ts";
import { Sandbox } from "../src/night-watch/isolation/sandbox/sandbox.ts";
import { formatExitStatus, isSuccessfulExit } from "../src/process/exit-status.ts";
import { type Command, runCommand } from "../src/process/run-command.ts";
import { formatMs, measureElapsedMs, measureInterleaved, printRow, withTestEnvironment } from "./measure.ts";

const ENTRY_COUNTS = [20, 200, 490, 2000];
const RUN_COUNT = 11;
const COMMAND: Command = { file: "true", args: [] };

export async function benchSandbox(): Promise<void> {
  const status = await probeSandbox();
  if (status.kind !== "enabled") return console.log(`Skipped: ${JSON.stringify(status)}`);
  for (const entryCount of ENTRY_COUNTS) {
    const [plainMs = Number.NaN, sandboxedMs = Number.NaN] = await measureStarts(status.executable, entryCount);
    const label = `Added to a process start, ${entryCount} entries in the home directory`;
    printRow(label, formatMs(sandboxedMs - plainMs), `without the sandbox: ${formatMs(plainMs)} in total`);
  }
}

/** Returns the median durations without and with the sandbox. The second includes building the mount list. */
function measureStarts(executable: string, entryCount: number): Promise<number[]> {
  return withTestEnvironment({}, async (testEnv) => {
    // Each of these directories is read-only, so each needs a mount.
    for (let index = 0; index < entryCount; index++) testEnv.writeFile(join(testEnv.home, `entry-${index}/file`), "");
    using cleanup = new DisposableStack();
    cleanup.adopt(process.env.HOME, (home) => Object.assign(process.env, { HOME: home }));
    process.env.HOME = testEnv.home;
    const overridesDirectory = join(testEnv.root, "overrides");
    const checkout = testEnv.repo;
    const sandbox = new Sandbox({ executable, checkout, projectPaths: [], writablePaths: [], overridesDirectory });
    const runToCompletion = async (command: Command): Promise<void> => {
      const exitStatus = await runCommand(command, { cwd: checkout, graceMs: 0 });
      if (!isSuccessfulExit(exitStatus)) throw new Error(`${command.file} ${formatExitStatus(exitStatus)}.`);
    };
    return await measureInterleaved(RUN_COUNT, [
      () => measureElapsedMs(() => runToCompletion(COMMAND)),
      () => measureElapsedMs(() => runToCompletion(sandbox.wrapCommand(COMMAND, [checkout]))),
    ]);
  });
}
