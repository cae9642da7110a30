// `--reporter` would replace the configured reporters, so this module adds a reporter to the running Vitest instance.
import { pathToFileURL } from "node:url";
import { beginRun, formatError, ignoreFailure, writeRecord } from "./recorder.ts";

interface Task {
  name: string;
  tasks?: Task[];
  result?: { state: string; errors?: unknown[] };
}

interface Vitest {
  reporters: object[];
  state: { getFiles(): (Task & { filepath: string; projectName?: string })[] };
}

type Exports = Record<string, { prototype?: Record<string, unknown> } | undefined>;

let isReporterAdded = false;

function recordTask({ tasks, result }: Task, file: string, titles: string[]): void {
  const output = (result?.errors ?? []).map(formatError).join("\n");
  if (tasks) {
    if (output) writeRecord({ type: "loadError", file, output });
    for (const task of tasks) recordTask(task, file, [...titles, task.name]);
    return;
  }
  const status = ({ pass: "passed", fail: "failed" } as const)[result?.state as "pass" | "fail"] ?? "skipped";
  writeRecord({ type: "test", file, titles, status, output });
}

function addReporter(vitest: Vitest): void {
  if (isReporterAdded) return;
  const recordFiles = (): void =>
    ignoreFailure(() => {
      for (const file of vitest.state.getFiles()) recordTask(file, file.filepath, [file.projectName ?? ""]);
    });
  // vitest 4 replaced `onFinished` with `onTestRunEnd`. vitest 3 calls both, and the report merges the duplicates.
  vitest.reporters.push({ onFinished: recordFiles, onTestRunEnd: recordFiles });
  isReporterAdded = true;
}

/** Wraps `methodName` in every exported class, to obtain the instance from its first argument or from `this.ctx`. */
function interceptMethod(exports: Exports, methodName: "onInit" | "sort"): void {
  for (const exported of Object.values(exports)) {
    const prototype = exported?.prototype;
    const method = prototype && Object.getOwnPropertyDescriptor(prototype, methodName)?.value;
    if (!prototype || typeof method !== "function") continue;
    prototype[methodName] = function (this: { ctx: Vitest }, ...args: unknown[]): unknown {
      ignoreFailure(() => addReporter(methodName === "onInit" ? (args[0] as Vitest) : this.ctx));
      return method.apply(this, args);
    };
  }
}

/** The instance is not exported, but the built-in reporters and the default sequencer receive it. */
export async function instrumentVitest(packageDirectory: string): Promise<void> {
  if (!beginRun("vitest")) return;
  const importExports = (name: string): Promise<Exports> =>
    import(pathToFileURL(`${packageDirectory}/dist/${name}.js`).href);
  const nodeExports = await importExports("node");
  interceptMethod(nodeExports, "sort");
  interceptMethod(nodeExports.DefaultReporter ? nodeExports : await importExports("reporters"), "onInit");
}
