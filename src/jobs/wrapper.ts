// The wrapper is a small shell that is the parent of a job's script. It creates the output pipe and stores the exit
// code.
// Neither step needs the supervisor, so a job survives the supervisor's death.
import type { ChildProcess } from "node:child_process";
import type { Readable } from "node:stream";
import { addProcessMarker } from "../process/environment-markers.ts";
import type { Command } from "../process/run-command.ts";
import { quoteShellArgument } from "../process/shell.ts";
import { buildProcessGroupScript, spawnHelperShell } from "./helper-shell.ts";
import { getJobFilePath, getRunningMarkerPath, getRuntimeFilePath, type JobRef } from "./job.ts";

/** How long the wrapper waits for a supervisor after the script exits, before it logs the unread output itself. */
const SUPERVISOR_TIMEOUT_SEC = 3;
/** The exit code that is assumed when a command's parent dies without reporting one. */
export const SIGKILL_EXIT_CODE = 137;

/** A command that is already running under another parent process. */
export interface AdoptedProcess {
  /** PID of the command, which is also its process group ID. */
  pid: number;
  /** The stream of its remaining output, and the stream on which its exit code arrives. */
  streams: [Readable, Readable];
}

export interface WrapperOptions extends JobRef {
  script: Command | AdoptedProcess;
  cwd: string;
  mark: string;
}

/** Spawns the wrapper. It waits for its stdin to close, and then runs the job only if the running marker exists. */
export function spawnWrapper(job: WrapperOptions): ChildProcess {
  const { cwd, script } = job;
  const name = `nightjar-job ${job.id}`;
  if ("streams" in script) {
    // Node sets blocking mode only on descriptors 0 to 2, so pass the streams there and duplicate them.
    const text = `exec 5<&1 6<&2 >/dev/null 2>&1\n${buildWrapperScript(job, buildAdoptionScript(job, script))}`;
    return spawnHelperShell(name, text, { cwd: "/", stdio: ["pipe", ...script.streams] });
  }
  const wrapper = buildCommandWrapper({ ...job, script });
  return spawnHelperShell(name, wrapper.script, { cwd, env: wrapper.env, stdio: ["pipe", "ignore", "ignore"] });
}

/** Returns the script and the environment of the wrapper for a new command. */
export function buildCommandWrapper(job: WrapperOptions & { script: Command }): {
  script: string;
  env: NodeJS.ProcessEnv;
} {
  const { env = process.env } = job.script;
  const markedEnv = addProcessMarker(env, job.mark);
  return {
    script: buildWrapperScript(job, buildLaunchScript(job, job.script, markedEnv.NIGHTJAR_MARKS ?? "")),
    // The wrapper does not get the job's process marker, so any marked process after the exit is an orphan.
    env: { ...markedEnv, NIGHTJAR_MARKS: env.NIGHTJAR_MARKS },
  };
}

/** `runScript` must redirect the job's output to descriptor 3, close that descriptor, and put the exit code in `$1`. */
function buildWrapperScript(job: JobRef, runScript: string): string {
  const [status, output, input, gap] = (["status", "output", "input", "gap"] as const).map((type) =>
    quoteShellArgument(getRuntimeFilePath(job, type)),
  );
  const log = quoteShellArgument(getJobFilePath(job, "log"));
  // Descriptor 3 is read-write, so a write cannot fail with EPIPE when no supervisor is reading. Descriptor 4 preserves
  // unread output.
  // The input pipe is idle after the exit, so `read -t` on it sleeps without forking. `sleep` covers shells without -t.
  return `
    read -r _
    [ -e ${quoteShellArgument(getRunningMarkerPath(job))} ] || exit
    [ -p ${output} ] && [ -p ${input} ] ||
      LC_ALL=C mkfifo -m 600 ${output} ${input} 2>>${log} || { echo unstarted >>${status}; exit; }
    exec 3<>${output} 4<${output}
    ${runScript}
    until echo exited $1 >>${status} || [ ! -d ${quoteShellArgument(job.sessionDirectory)} ]; do sleep 1; done
    read -t ${SUPERVISOR_TIMEOUT_SEC} -r _ <>${input} || [ $? -gt 128 ] || sleep ${SUPERVISOR_TIMEOUT_SEC}
    [ -e ${gap} ] && cat ${gap} >>${log} && rm ${gap} && echo gap >>${status}
    exec cat <&4 >>${log}`;
}

function buildLaunchScript(job: JobRef, command: Command, markers: string): string {
  // This script is stored in the wrapper's environment. Quoting the variable name stops a scan of that environment from
  // mistaking the assignment for a process marker.
  return `
    export "NIGHTJAR_MARKS"=${quoteShellArgument(markers)}
    ${buildProcessGroupScript(command, ">&3 2>&3 3>&- 4<&-")}
    unset NIGHTJAR_MARKS
    exec 3>&-
    echo pid $! >>${quoteShellArgument(getRuntimeFilePath(job, "status"))}
    wait $!
    set -- $?`;
}

function buildAdoptionScript(job: JobRef, { pid }: AdoptedProcess): string {
  // `cat` is detached from the job's process tree, so that it still copies what a stopped command prints during
  // cleanup.
  return `
    (set -m; exec cat <&5 >&3 3>&- 4<&- &)
    exec 3>&-
    echo pid ${pid} >>${quoteShellArgument(getRuntimeFilePath(job, "status"))}
    read -r code <&6 || code=${SIGKILL_EXIT_CODE}
    set -- $code`;
}
