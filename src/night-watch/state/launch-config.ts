// The settings needed to start the same pi again, for example from cron. They contain no secrets.

import { existsSync } from "node:fs";
import { hostname } from "node:os";
import * as v from "valibot";
import { getMachineId } from "../../process/identity.ts";
import { isOtherPidNamespace } from "../../process/pid-namespace.ts";
import type { Command } from "../../process/run-command.ts";
import { getDistPath } from "../../util/paths.ts";
import type { Config } from "./config.ts";
import { SandboxStatus } from "./sandbox-status.ts";

const Model = v.object({ id: v.string(), thinking: v.string() });
export type Model = v.InferOutput<typeof Model>;

export const LaunchConfig = v.object({
  host: v.string(),
  machine: v.optional(v.string()),
  pidNamespace: v.optional(v.string()),
  node: v.string(),
  pi: v.array(v.string()),
  env: v.record(v.string(), v.string()),
  shell: v.object({ path: v.string(), prefix: v.optional(v.string()) }),
  trusted: v.boolean(),
  /** Absent in the tasks of earlier releases, until they are resumed. */
  sandbox: v.optional(SandboxStatus),
  models: v.object({ worker: Model, reviewer: Model, fallbacks: v.optional(v.array(Model), []) }),
  /** A model is paid by subscription, so reported costs are list prices and not billed amounts. */
  listPrices: v.optional(v.boolean()),
});
export type LaunchConfig = v.InferOutput<typeof LaunchConfig>;

/** Whether the task's processes can be checked from here. Another PID namespace counts as another machine. */
export function isThisMachine({ host, machine, pidNamespace }: LaunchConfig): boolean {
  if (isOtherPidNamespace(pidNamespace)) return false;
  // Either identifier suffices: a hostname can change with the network, and a container can get a new machine id.
  return host === hostname() || machine === getMachineId();
}

export function formatModelName({ id, thinking }: Model): string {
  return `${id}:${thinking}`;
}

/** Returns `config` with the models that pi resolved at the start, so later changes to pi's defaults have no effect. */
export function applyResolvedModels({ models: { worker, reviewer, fallbacks } }: LaunchConfig, config: Config): Config {
  const [workerModel, reviewerModel, ...fallbackModels] = [worker, reviewer, ...fallbacks].map(formatModelName);
  return { ...config, workerModel, reviewerModel, fallbackModels };
}

/** Builds the command for a headless pi. This copy of the extension loads first, so any other copy disables itself. */
export function buildPiCommand(pi: readonly string[], args: string[], env: NodeJS.ProcessEnv): Command {
  // Fall back to `pi` on PATH if an upgrade has removed the recorded paths.
  const [file = "pi", ...script] = pi.every(existsSync) ? pi : [];
  return { file, args: [...script, "--mode", "json", "-e", getDistPath("pi/nightjar.ts"), ...args], env };
}
