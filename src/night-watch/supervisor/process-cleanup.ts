import type { FoundProcess, KillOptions } from "../../process/tree.ts";
import { ignoreErrors } from "../../util/errors.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { Manifest } from "../state/manifest.ts";

const INFRASTRUCTURE_PROCESS = /\bnightjar-(job|keeper|restarter|terminal)\b|\bbwrap --args /;

/** Builds the options for killing a task's orphan processes. Each process found is recorded for the report. */
export function buildKillOptions(task: TaskDirectory, { config, rounds }: Manifest): KillOptions {
  const onFound = ({ command, spared }: FoundProcess): void => {
    if (INFRASTRUCTURE_PROCESS.test(command)) return;
    // A failed write, for example on a full disk, must not prevent the kill.
    ignoreErrors(() => task.incidents.add({ kind: spared ? "spared" : "swept", round: rounds.length, text: command }));
  };
  return { graceMs: config.killGraceSec * 1000, exemptPrograms: config.sweepKeep, onFound };
}
