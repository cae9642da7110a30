// Starts simulated tasks whose runs of the criteria are counted, and resets their workspaces between cases.
import { homedir } from "node:os";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../../harness/test-environment.ts";
import { createSimulation } from "../simulate-task.ts";

export const RESET_WORKSPACE = "git reset -q --hard && git clean -qfd";

/** These variables make the installed runners work from a temporary home directory. */
export const RUNNER_VARIABLES = [
  `NODE_PATH='${join(PACKAGE_ROOT, "node_modules")}'`,
  `PYTHONUSERBASE='${process.env.PYTHONUSERBASE ?? join(homedir(), ".local")}' PYTEST_DISABLE_PLUGIN_AUTOLOAD=1`,
].join(" ");

/**
 * `countRuns` returns the number of runs of the criteria since its previous call, or since the start. The sandbox is
 * off, because the criteria write to a state directory and to build caches outside their copy.
 */
export async function startCountedTask({ files, criteria, before = ":", flags = [], config }) {
  const { testEnv, start } = await createSimulation({ files, config: { sandbox: "off", ...config } });
  testEnv.runShell(before);
  testEnv.writeFile("../state/runs", "");
  const stateDirectory = join(testEnv.root, "state");
  const task = await start("--criteria", `STATE='${stateDirectory}'; echo >> "$STATE/runs"; ${criteria}`, ...flags);
  const countRuns = () => {
    const runCount = testEnv.readFile("../state/runs").length;
    testEnv.writeFile("../state/runs", "");
    return runCount;
  };
  return { ...task, testEnv, countRuns };
}
