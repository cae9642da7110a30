// A project whose test passes if the file `sum` contains "right", and a task on it.
import { createSimulation } from "../simulate-task.ts";

const PROJECT = {
  sum: "wrong\n",
  "test.sh": "grep -q right sum\n",
  ".gitignore": "node_modules\ndist\ndata/\n.env\n*.db\n",
};
export const FIX = "echo right > sum";

/** Starts the task `t` with `flags`. Other options are those of `createSimulation`. */
export async function startSumTask({ flags = [], criteria = "sh test.sh", files, ...options } = {}) {
  const simulation = await createSimulation({ files: { ...PROJECT, ...files }, ...options });
  const command = typeof criteria === "function" ? criteria(simulation.testEnv) : criteria;
  const task = await simulation.start(...(command ? ["--criteria", command] : []), ...flags);
  const { testEnv } = simulation;
  const runInWorkspace = (script) => testEnv.runShell(script, task.workspace);
  return { ...simulation, ...task, runInWorkspace };
}

/** Describes every file of the checkout and every ref, config entry and index entry of its repository. */
export function describeCheckout(testEnv) {
  return testEnv.runShell(`find . -name .git -prune -o -name .pi -prune -o ! -type d -print0 | sort -z | xargs -0 cksum
    git for-each-ref | grep -v refs/heads/night-watch/; git stash list; git ls-files --stage; git config --local --list`);
}
