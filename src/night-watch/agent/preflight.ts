// Probes pi before a task starts, so that configuration errors are reported while the user is still present.

import { hostname } from "node:os";
import { resolve } from "node:path";
import * as v from "valibot";
import { findExecutable } from "../../process/executables.ts";
import { formatExitStatus } from "../../process/exit-status.ts";
import { getMachineId } from "../../process/identity.ts";
import { getPidNamespace } from "../../process/pid-namespace.ts";
import { type Command, runCommand } from "../../process/run-command.ts";
import { createLineSplitter } from "../../text/lines.ts";
import { createTailCollector } from "../../text/tail.ts";
import { expandHome, getAgentDirectory } from "../../util/paths.ts";
import { formatSuggestion } from "../../util/suggest.ts";
import { resolveSandbox } from "../isolation/sandbox/probe.ts";
import type { Config } from "../state/config.ts";
import type { LaunchConfig } from "../state/launch-config.ts";
import { buildPiCommand, type Model } from "../state/launch-config.ts";
import type { Role } from "../state/rounds.ts";
import { formatBlockedToolCall, HOST_PI_VARIABLE, PROBE_FLAG, ProbeResult, TASK_TOOLS } from "./protocol.ts";
import { checkShell } from "./shell-check.ts";

const MINIMUM_PI_VERSION = { major: 1, minor: 11 };
const STORED_VARIABLES =
  /^(PATH|HOME|USER|LANG|PI_(OFFLINE|PACKAGE_DIR|WAKE_DIR)|VIRTUAL_ENV|(https?|all|no)_proxy|NODE_(EXTRA_CA_CERTS|USE_ENV_PROXY|USE_SYSTEM_CA)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE|GIT_SSL_CAINFO)$/i;
const ProbeLine = v.pipe(v.string(), v.parseJson(), ProbeResult);

export interface PreflightResult {
  launch: LaunchConfig;
  /** Problems that do not prevent the task from starting. */
  warnings: string[];
  /** The programs in the criteria that are not found. `warnings` names each. */
  missingPrograms: string[];
}

export async function runPreflight(
  project: string,
  config: Config,
  trusted: boolean,
  env: NodeJS.ProcessEnv = process.env,
): Promise<PreflightResult> {
  const pi = findPi(project, config.piBin);
  const sandbox = await resolveSandbox(config.sandbox);
  const probes = new Map<string, Promise<ProbeResult>>();
  const probeModel = (modelArgs: string[]): Promise<ProbeResult> => {
    const args = ["--no-session", trusted ? "--approve" : "--no-approve", ...modelArgs, `--${PROBE_FLAG}`];
    const pendingResult = probes.get(String(args)) ?? runProbeProcess(buildPiCommand(pi, args, env), project, config);
    probes.set(String(args), pendingResult);
    return pendingResult;
  };
  const [worker, reviewer, ...fallbacks] = await Promise.all([
    probeModel(buildModelArguments(config, "worker")),
    probeModel(buildModelArguments(config, "reviewer")),
    ...(config.fallbackModels ?? []).map((model) => probeModel(["--model", model])),
  ]);
  const probeResults = [worker, reviewer, ...fallbacks];
  for (const result of probeResults) assertProbeSucceeded(result);
  const missingPrograms = await checkShell(worker.shell, config, project, env);
  const toModel = ({ model, thinking }: ProbeResult): Model => ({ id: model, thinking });
  const launch: LaunchConfig = {
    host: hostname(),
    machine: getMachineId(),
    pidNamespace: getPidNamespace(),
    node: process.execPath,
    pi,
    env: { ...getStoredVariables(), PI_CODING_AGENT_DIR: getAgentDirectory() },
    shell: worker.shell,
    trusted,
    sandbox,
    models: { worker: toModel(worker), reviewer: toModel(reviewer), fallbacks: fallbacks.map(toModel) },
    listPrices: probeResults.some(({ subscription }) => subscription) || undefined,
  };
  return {
    launch,
    missingPrograms,
    warnings: [
      ...missingPrograms.map(
        (program) =>
          `The criteria run ${program}, which is not found. To correct the command, run stop, then resume --criteria.`,
      ),
      ...new Set(probeResults.flatMap((result) => listProbeWarnings(result, config))),
    ],
  };
}

/** Returns the environment variables to store for recovery. A proxy URL that contains credentials is omitted. */
function getStoredVariables(): Record<string, string> {
  const isStored = (name: string, value: string): boolean =>
    STORED_VARIABLES.test(name) && !(/proxy$/i.test(name) && value.includes("@"));
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) => (value && isStored(name, value) ? [[name, value]] : [])),
  );
}

function findPi(project: string, piBin: string | undefined): string[] {
  const hostCommand = process.env[HOST_PI_VARIABLE];
  if (piBin === undefined && hostCommand) return JSON.parse(hostCommand);
  const executable = findExecutable(piBin?.includes("/") ? resolve(project, expandHome(piBin)) : (piBin ?? "pi"));
  if (executable) return [executable];
  if (piBin) throw new Error(`piBin is "${piBin}", which is not an executable file. Correct it, or remove the key.`);
  throw new Error("pi is not on PATH. Install it (npm install -g @earendil-works/pi-coding-agent), or set piBin.");
}

function buildModelArguments(config: Config, role: Role): string[] {
  const [model, thinking] = [config[`${role}Model`], config[`${role}ThinkingLevel`]];
  return [...(model ? ["--model", model] : []), ...(thinking ? ["--thinking", thinking] : [])];
}

async function runProbeProcess(command: Command, cwd: string, config: Config): Promise<ProbeResult> {
  let result: ProbeResult | undefined;
  const done = new AbortController();
  const stderr = createTailCollector({ lines: 12, chars: 2000 });
  const onLine = (line: string): void => {
    const parsed = v.safeParse(ProbeLine, line);
    if (!parsed.success) return;
    result = parsed.output;
    done.abort();
  };
  const exitStatus = await runCommand(command, {
    cwd,
    graceMs: 1000,
    // The stub model that the extension registers answers this prompt, so no provider is called.
    input: "Probe the night watch tools.",
    timeoutMs: config.preflightTimeoutMs,
    completionSignal: done.signal,
    onStdout: createLineSplitter(onLine, { maxBytes: 1024 * 1024 }),
    onStderr: stderr.write,
  });
  if (result) return result;
  const advice =
    exitStatus.kind === "timedOut"
      ? "If pi is slow to start, increase preflightTimeoutMs."
      : "Run pi in this directory to see the error.";
  throw new Error(`pi ${formatExitStatus(exitStatus)} during the preflight check.\n${stderr.getText() || advice}`);
}

function assertProbeSucceeded({ piVersion, model, listed, loggedIn, refusals }: ProbeResult): void {
  const [major = 0, minor = 0] = piVersion.split(".").map(Number);
  if (major < MINIMUM_PI_VERSION.major || (major === MINIMUM_PI_VERSION.major && minor < MINIMUM_PI_VERSION.minor)) {
    throw new Error(
      `Night watch requires pi ${MINIMUM_PI_VERSION.major}.${MINIMUM_PI_VERSION.minor} or later, but found ${piVersion}. Run: pi update`,
    );
  }
  if (!loggedIn && listed.length === 0) throw new Error("pi has no login. Run pi and use /login, or set an API key.");
  if (!listed.includes(model)) {
    throw new Error(`pi does not know the model "${model}". ${formatSuggestion(model, listed)} See: pi --list-models`);
  }
  if (!loggedIn) throw new Error(`pi has no login for ${model}. Run pi and use /login, or set its API key.`);
  const blockedTaskTool = refusals.find(({ tool }) => TASK_TOOLS.includes(tool));
  if (blockedTaskTool) throw new Error(formatBlockedToolCall(blockedTaskTool));
}

function listProbeWarnings(
  { model, priced, subscription, bashReplacedBy, refusals }: ProbeResult,
  { maxCostUsd }: Config,
): string[] {
  return [
    maxCostUsd &&
      !priced &&
      `${model} has no list price, so --max-cost counts only the cost that its provider reports. Add --max-tokens to limit its usage.`,
    maxCostUsd &&
      subscription &&
      `${model} uses a subscription login. --max-cost counts list prices, which may differ from what the provider bills you.`,
    ...refusals.map(formatBlockedToolCall),
    bashReplacedBy &&
      `${bashReplacedBy} replaces pi's bash tool, so the worker cannot start jobs or watches. To allow them, start one job in an interactive pi session and confirm the prompt.`,
  ].filter((line) => typeof line === "string");
}
