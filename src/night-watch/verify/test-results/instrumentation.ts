import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ignoreErrors } from "../../../util/errors.ts";
import { getDistPath } from "../../../util/paths.ts";
import { installNodeShim } from "./node-shim.ts";
import { JUNIT_FILE } from "./output/pytest.ts";
import { type InstrumentationSettings, SETTINGS_FILE } from "./protocol.ts";

const NESTED_RUN_VARIABLES = [
  "NODE_TEST_CONTEXT",
  "VITEST_WORKER_ID",
  "JEST_WORKER_ID",
  "PYTEST_CURRENT_TEST",
  // Set by node-tap, prove and cargo, respectively.
  "TAP_CHILD_ID",
  "HARNESS_ACTIVE",
  "CARGO_MANIFEST_DIR",
];

/** Quotes `value` for NODE_OPTIONS and PYTEST_ADDOPTS, which both accept double quotes and backslash escapes. */
function quoteOptionValue(value: string): string {
  return /^[\w./-]+$/.test(value) ? value : `"${value.replace(/["\\]/g, "\\$&")}"`;
}

/** Returns the path of the module for Node to preload. The module finds the report directory by its own location. */
function installNodePreload(reportDirectory: string): string {
  const path = join(reportDirectory, "preload.cjs");
  copyFileSync(getDistPath("test-results/preload.cjs"), path);
  return path;
}

/**
 * Returns the directory to add to PYTHONPATH. pytest discovers the plugin there as an entry point. With `-p` or
 * PYTEST_PLUGINS instead, a command that replaces PYTHONPATH would fail to import the plugin and exit.
 */
function installPytestPlugin(reportDirectory: string): string {
  const directory = join(reportDirectory, "python");
  const metadataDirectory = join(directory, "nightjar_results-1.dist-info");
  mkdirSync(metadataDirectory, { recursive: true });
  copyFileSync(getDistPath("test-results/pytest_plugin.py"), join(directory, "nightjar_results.py"));
  writeFileSync(join(metadataDirectory, "METADATA"), "Metadata-Version: 2.1\nName: nightjar-results\nVersion: 1\n");
  writeFileSync(join(metadataDirectory, "entry_points.txt"), "[pytest11]\nnightjar_results = nightjar_results\n");
  return directory;
}

/** Returns the GOFLAGS that `go env -w` stored, which go ignores once the environment variable is set. */
function readStoredGoFlags(env: NodeJS.ProcessEnv): string | undefined {
  const configDirectory =
    process.platform === "darwin"
      ? `${env.HOME}/Library/Application Support`
      : env.XDG_CONFIG_HOME || `${env.HOME}/.config`;
  const settings = ignoreErrors(() => readFileSync(env.GOENV || join(configDirectory, "go/env"), "utf8"));
  return settings?.match(/^GOFLAGS=(.*)$/m)?.[1];
}

/** Writes the instrumentation to `reportDirectory`, and returns a copy of `env` that activates it. */
export function installInstrumentation(
  env: NodeJS.ProcessEnv,
  reportDirectory: string,
  usesNodeShim: boolean,
): NodeJS.ProcessEnv {
  const instrumentedEnv = { ...env };
  // A variable that the command inherits does not mark a nested run.
  const nestedRunVariables = NESTED_RUN_VARIABLES.filter((name) => env[name] === undefined);
  const settings: InstrumentationSettings = { appendedValues: {}, nestedRunVariables };
  const appendValue = (name: string, value: string, separator = " "): void => {
    const suffix = env[name] ? separator + value : value;
    settings.appendedValues[name] = suffix;
    instrumentedEnv[name] = (env[name] ?? "") + suffix;
  };

  const preloadOption = `--require ${quoteOptionValue(installNodePreload(reportDirectory))}`;
  appendValue("NODE_OPTIONS", preloadOption);
  if (usesNodeShim && env.PATH) {
    settings.pathPrefix = installNodeShim(reportDirectory, preloadOption);
    instrumentedEnv.PATH = settings.pathPrefix + env.PATH;
  }
  appendValue("PYTHONPATH", installPytestPlugin(reportDirectory), delimiter);
  // This option serves a pytest that does not load the plugin. The plugin removes it from the arguments.
  if (!/--junit-?xml/.test(env.PYTEST_ADDOPTS ?? "")) {
    appendValue("PYTEST_ADDOPTS", `--junitxml=${quoteOptionValue(join(reportDirectory, JUNIT_FILE))}`);
  }
  // Only `go test` accepts -test.v, whereas -v also changes the output of `go build`, `go run` and `go vet`.
  const storedGoFlags = env.GOFLAGS ? undefined : readStoredGoFlags(env);
  appendValue("GOFLAGS", storedGoFlags ? `${storedGoFlags} -test.v=true` : "-test.v=true");

  writeFileSync(join(reportDirectory, SETTINGS_FILE), JSON.stringify(settings));
  return instrumentedEnv;
}
