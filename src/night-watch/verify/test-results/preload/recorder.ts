import fs from "node:fs";
import { join } from "node:path";
import {
  type InstrumentationSettings,
  MAX_OUTPUT_CHARS,
  type PrintedLineRecord,
  RESULTS_FILE,
  type ResultRecord,
  SETTINGS_FILE,
} from "../protocol.ts";

// These references are taken before a test can replace the functions with mocks.
const { openSync, readFileSync, writeSync } = fs;
const { stringify } = JSON;
const REPORT_DIRECTORY = import.meta.dirname;
/** Matches the lines that the output parsers use as `firstTestLine`: those of TAP, go and cargo. */
const TEST_LINES = /^(?:(?:not )?ok \d|=== RUN |test \S.* \.\.\. ).*/gm;

let settings: InstrumentationSettings | undefined;
let activeRunner: unknown;
let resultsDescriptor: number | undefined;
let unwrittenText = "";

/** Runs `operation` and discards any error, because instrumentation must not change the outcome of a run. */
export function ignoreFailure(operation: () => void): void {
  try {
    operation();
  } catch {}
}

function getSettings(): InstrumentationSettings {
  settings ??= JSON.parse(readFileSync(join(REPORT_DIRECTORY, SETTINGS_FILE), "utf8")) as InstrumentationSettings;
  return settings;
}

/** Returns false in a runner's child process or thread that loads this module only through inherited `execArgv`. */
export function isInstrumented(): boolean {
  const option = getSettings().appendedValues.NODE_OPTIONS ?? "";
  // Package managers and frameworks may quote the option again, so only the directory's last segment is compared.
  return (process.env.NODE_OPTIONS ?? "").includes(option.split("/").slice(-2).join("/").replace(/"$/, ""));
}

export function isNestedRun(): boolean {
  return getSettings().nestedRunVariables.some((name) => name in process.env);
}

/** The `node` shim has removed itself from PATH, but the scripts that a package manager runs need it. */
export function restoreNodeShim(): void {
  const { pathPrefix } = getSettings();
  const path = process.env.PATH;
  if (pathPrefix && path && !path.includes(pathPrefix)) process.env.PATH = pathPrefix + path;
}

/** Restores the original environment, so that tests and the processes that they spawn are not instrumented. */
export function removeInstrumentation(): void {
  const { pathPrefix } = getSettings();
  if (pathPrefix && process.env.PATH) process.env.PATH = process.env.PATH.replace(pathPrefix, "");
  for (const [name, suffix] of Object.entries(getSettings().appendedValues)) {
    const value = process.env[name];
    if (!value?.includes(suffix)) continue;
    if (value === suffix) delete process.env[name];
    else process.env[name] = value.replace(suffix, "");
  }
}

/** Appends `record` to the results file. If a mock file system rejects the write, the next call repeats it. */
export function writeRecord(record: ResultRecord | PrintedLineRecord): void {
  // The collector applies the exact limit after it has removed escape sequences.
  const output = "output" in record ? record.output?.slice(0, 4 * MAX_OUTPUT_CHARS) : undefined;
  unwrittenText += `${stringify({ ...record, output })}\n`;
  flushRecords();
}

function flushRecords(): void {
  ignoreFailure(() => {
    if (resultsDescriptor === undefined) return;
    writeSync(resultsDescriptor, unwrittenText);
    unwrittenText = "";
  });
}

function recordPrintedLines(stream: NodeJS.WriteStream): void {
  const write = stream.write;
  stream.write = function (this: NodeJS.WriteStream, ...args: unknown[]): boolean {
    ignoreFailure(() => {
      for (const line of String(args[0]).match(TEST_LINES) ?? []) writeRecord({ type: "printedLine", line });
    });
    return Reflect.apply(write, this, args);
  };
}

/** Returns whether to record the results of `runner`. One that starts while another is active is nested in a test. */
export function beginRun(runner: unknown): boolean {
  activeRunner ??= runner;
  if (resultsDescriptor === undefined) {
    ignoreFailure(() => {
      removeInstrumentation();
      resultsDescriptor = openSync(join(REPORT_DIRECTORY, RESULTS_FILE), "a");
      recordPrintedLines(process.stdout);
      recordPrintedLines(process.stderr);
    });
  }
  return activeRunner === runner;
}

export function endRun(runner: unknown): void {
  if (activeRunner !== runner) return;
  activeRunner = undefined;
  flushRecords();
}

/** Returns the message of `error`, which may be any thrown value. */
export function formatError(error: unknown): string {
  const { name, message } = Object(error) as { name?: unknown; message?: unknown };
  if (typeof message !== "string") return String(error);
  return typeof name === "string" ? `${name}: ${message}` : message;
}
