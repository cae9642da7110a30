// A project in which two changes can merge cleanly and still fail together: every name in `calls/` must be defined.
import { mergeTasks } from "../../../../src/night-watch/commands/merge/queue.ts";
import { addMergeStatuses } from "../../../../src/night-watch/report/merge-status.ts";
import { readTaskView } from "../../../../src/night-watch/report/task-view.ts";
import { createSimulation } from "../../simulate-task.ts";

const FILES = {
  functions: "parse\n",
  "calls/main": "parse\n",
  title: "Old title\n",
  "test.sh": "for name in $(cat calls/*); do grep -qx $name functions || { echo undefined: $name; exit 1; }; done\n",
};
export const RENAME_FUNCTION = "echo read > functions; echo read > calls/main";
export const CALL_OLD_NAME = "echo parse > calls/extra";

export async function createMergeSimulation({ files, config } = {}) {
  const simulation = await createSimulation({ files: { ...FILES, ...files }, config });
  const { testEnv, start } = simulation;
  const git = (args) => testEnv.runShell(`git ${args}`);

  /** Runs a task to DONE. Its criteria fail without `script`, and run `onMerge` only in the merge's copy. */
  const finishTask = async (slug, script = ":", { flags = [], onMerge = ":", ...roundOptions } = {}) => {
    const criteria = `case $PWD in *--merge*) ${onMerge};; esac; sh test.sh && cat ${slug}.txt`;
    const run = await start("--slug", slug, "--worktree", "--criteria", criteria, ...flags);
    const summary = `Implement ${slug}`;
    const status = await run.runRound(`echo ${slug} > ${slug}.txt; ${script}`, { summary, ...roundOptions });
    return { ...run, ...status };
  };

  /** Returns the outcomes by slug. `results` has the reason code of a skipped task, and the outcome's kind otherwise. */
  const merge = async (runs, options = {}) => {
    const outcomes = {};
    const onOutcome = ({ task }, outcome) => Object.assign(outcomes, { [task.slug]: outcome });
    const defaults = { all: false, squash: false, signal: new AbortController().signal, onVerify() {}, onOutcome };
    await mergeTasks(
      runs.map(({ task }) => task),
      { ...defaults, ...options },
    );
    const results = Object.entries(outcomes).map(([slug, { kind, reasonCode }]) => `${slug}: ${reasonCode ?? kind}`);
    return { ...outcomes, results };
  };

  const readMergeStatuses = async (...runs) => {
    const views = runs.map(({ task }) => readTaskView(task));
    await addMergeStatuses(views);
    return views.map(({ mergeStatus }) => mergeStatus);
  };
  const commit = (script, cwd) => testEnv.runShell(`${script}; git add -A; git commit -qm 'Change by a person'`, cwd);
  const installHook = (name, script) => {
    testEnv.writeFile(`.git/hooks/${name}`, `#!/bin/sh\n${script}\n`);
    testEnv.runShell(`chmod +x .git/hooks/${name}`);
  };
  return { ...simulation, git, finishTask, merge, readMergeStatuses, commit, installHook };
}
