// node:test emits its events on a readable stream, whichever reporters are selected. Observing that stream avoids
// reporter flags in NODE_OPTIONS, which conflict with a command's own flags and which older versions of Node reject.
import { EventEmitter } from "node:events";
import { readFileSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { MAX_OUTPUT_CHARS } from "../protocol.ts";
import { beginRun, endRun, formatError, ignoreFailure, writeRecord } from "./recorder.ts";

interface TestEvent {
  name: string;
  /** Node 16 omits this field. */
  nesting?: number;
  /** The file that defines the test, which may be a helper that `entryFile` imports. */
  file?: string;
  entryFile?: string;
  message?: string;
  skip?: unknown;
  todo?: unknown;
  details?: { type?: string; error?: { failureType?: string; cause?: unknown } };
}

const STREAM_CLASS_NAMES = ["TestsStream", "TapStream"];
/** The names of the running test and its ancestors, indexed by nesting level. */
const titles: string[] = [];
const stderrByFile = new Map<string, string>();

function getFilePath({ entryFile, file }: TestEvent): string | undefined {
  const location = entryFile ?? file;
  return location && (location.startsWith("file:") ? fileURLToPath(location) : resolve(location));
}

/** The runner reports a file as a test if the file fails to load or runs no test. */
function isFileEvent(event: TestEvent): boolean {
  const file = getFilePath(event);
  return !event.nesting && (file ? resolve(event.name) === file : isAbsolute(event.name));
}

function recordResult(event: TestEvent, hasFailed: boolean): void {
  const { nesting = 0, name, skip, todo, details } = event;
  const file = getFilePath(event);
  const error = details?.error;
  const output = error && formatError(error.cause ?? error);
  // A script that does not use node:test is itself the test.
  if (isFileEvent(event) && !hasFailed && file && !readFileSync(file, "utf8").includes("node:test")) {
    writeRecord({ type: "test", file, titles: [], status: "passed" });
    return;
  }
  if (isFileEvent(event) || details?.type === "suite") {
    if (!hasFailed || ["subtestsFailed", "cancelledByParent"].includes(error?.failureType ?? "")) return;
    const stderr = isFileEvent(event) ? stderrByFile.get(resolve(name)) : undefined;
    writeRecord({ type: "loadError", file, output: stderr ?? output ?? "" });
    return;
  }
  const isSkipped = [skip, todo].some((directive) => directive !== undefined && directive !== false);
  const outcome = hasFailed ? "failed" : "passed";
  const status = isSkipped ? "skipped" : outcome;
  writeRecord({ type: "test", file, titles: [...titles.slice(0, nesting), name], status, output });
}

function onStreamEvent(stream: Readable, type: string, event: TestEvent): void {
  if (type === "end") endRun(stream);
  if (!type.startsWith("test:") || !beginRun(stream)) return;
  if (type === "test:start") titles[event.nesting ?? 0] = isFileEvent(event) ? "" : event.name;
  else if (type === "test:pass" || type === "test:fail") recordResult(event, type === "test:fail");
  else if (type === "test:stderr") {
    const file = getFilePath(event) ?? "";
    stderrByFile.set(file, `${stderrByFile.get(file) ?? ""}${event.message}`.slice(-MAX_OUTPUT_CHARS));
  }
}

export function instrumentNodeTest(): void {
  function emit(this: Readable, ...args: unknown[]): boolean {
    if (STREAM_CLASS_NAMES.includes(this?.constructor?.name)) {
      ignoreFailure(() => onStreamEvent(this, args[0] as string, args[1] as TestEvent));
    }
    // The method is looked up on each call, because node:domain replaces it.
    return Reflect.apply(EventEmitter.prototype.emit, this, args);
  }
  Object.defineProperty(Readable.prototype, "emit", { value: emit, writable: true, configurable: true });
}
