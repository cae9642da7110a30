// Defines the flags that `start` and `resume` share, and the flags that override config keys.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import * as v from "valibot";
import { ConfigKeys } from "../../night-watch/state/config.ts";
import { expandHome } from "../../util/paths.ts";
import { MINUTE_MS } from "../../util/timers.ts";

/** A flag that overrides a config key. Its value is validated with that key's schema. */
class ConfigFlag extends Option {
  readonly #key: keyof ConfigKeys;

  constructor(key: keyof ConfigKeys, flags: string, description: string, parseValue: ValueParser = parseText) {
    super(flags, description);
    this.#key = key;
    this.argParser<unknown>((value, previous) => {
      const parsed = v.safeParse(ConfigKeys.entries[key], parseValue(value, previous as never));
      if (!parsed.success) throw new InvalidArgumentError(`It ${parsed.issues[0].message}.`);
      return parsed.output;
    });
  }

  override attributeName(): string {
    return this.#key;
  }
}

/** commander would store `--no-criteria` as a value of `--criteria`, so that the two could not conflict. */
export class NoCriteriaFlag extends Option {
  constructor() {
    super("--no-criteria", "use no criteria, not even the project's test command");
    this.conflicts("criteria");
  }

  override attributeName(): string {
    return "usesCriteria";
  }
}

type ValueParser = (value: string, previous: never) => unknown;

const parseNumber = (value: string): number => (value.trim() === "" ? Number.NaN : Number(value));
const parseMinutes = (value: string): number => parseNumber(value) * MINUTE_MS;
const appendValue = (value: string, previous: string[] = []): string[] => [...previous, parseText(value)];

/**
 * Rejects a repeated flag, and a value that is empty or looks like a flag. commander would use the next flag as a
 * missing value, and would silently keep only the last of repeated values.
 */
export function parseText(value: string, previous?: string): string {
  if (previous !== undefined) throw new InvalidArgumentError("The flag is given twice. Combine the two values.");
  if (value.trim() === "" || /^--[a-z-]*$/.test(value)) throw new InvalidArgumentError("It needs a value.");
  return value;
}

function appendExistingPath(value: string, previous: string[] = []): string[] {
  const path = resolve(expandHome(parseText(value)));
  if (!existsSync(path)) throw new InvalidArgumentError(`${path} does not exist. Create it, or name its directory.`);
  return [...previous, path];
}

export function parseGlobList(list: string, previous: string[] = []): string[] {
  // A comma inside braces is part of a glob, not a separator.
  const patterns = parseText(list).split(/,(?![^{]*})/);
  return [...previous, ...patterns.map((pattern) => pattern.trim()).filter(Boolean)];
}

export interface SharedFlags extends ConfigKeys {
  criteriaFiles?: string[];
  wait?: boolean;
}

export function addSharedFlags(command: Command): Command {
  const flags = [
    new ConfigFlag(
      "criteria",
      "--criteria <command>",
      "a shell command that must exit 0 (default: the project's tests)",
    ),
    new Option("--criteria-files <globs>", "files that the worker must not change, comma-separated").argParser(
      parseGlobList,
    ),
    new ConfigFlag(
      "criteriaTimeoutMs",
      "--criteria-timeout <minutes>",
      "timeout for one run of the criteria (default: 5)",
      parseMinutes,
    ),
    new ConfigFlag("maxRounds", "--max-rounds <n>", "maximum number of rounds (default: 10)", parseNumber),
    new ConfigFlag(
      "roundDeadlineMin",
      "--round-deadline <minutes>",
      "time limit for one round (default: 30)",
      parseNumber,
    ),
    new ConfigFlag("maxCostUsd", "--max-cost <usd>", "total cost budget, including reviews", parseNumber),
    new ConfigFlag("maxTokens", "--max-tokens <n>", "total token budget, including reviews", parseNumber),
    new ConfigFlag("maxHours", "--max-hours <hours>", "total running time limit", parseNumber),
    new ConfigFlag("workerModel", "--worker-model <model>", "as pi's --model, such as sonnet:high"),
    new ConfigFlag("reviewerModel", "--reviewer-model <model>", "as pi's --model"),
    new ConfigFlag(
      "fallbackModels",
      "--fallback-model <model>",
      "used when a model is rate-limited or unavailable; repeatable",
      appendValue,
    ),
    new ConfigFlag("worktreeSetup", "--setup <command>", "runs in each copy of the project, such as npm ci"),
    new Option("--no-proof", "run the criteria only once per submission, in the workspace"),
    new Option("--allow-push", "let the worker push to the project's remotes"),
    new ConfigFlag("sandbox", "--sandbox <mode>", "make your other files read-only: auto (default), require or off"),
    new ConfigFlag("writablePaths", "--writable <path>", "writable inside the sandbox; repeatable", appendExistingPath),
    new Option("--wait", "block until the task ends, and exit with its code"),
  ];
  return flags.reduce((command, flag) => command.addOption(flag), command);
}

export function addMetricFlags(command: Command): Command {
  const minimizeDescription = "keep only rounds that lower the last number it prints; implies --worktree";
  return command
    .addOption(new ConfigFlag("minimize", "--minimize <command>", minimizeDescription))
    .addOption(new ConfigFlag("maximize", "--maximize <command>", "like --minimize, but higher is better"))
    .addOption(new ConfigFlag("target", "--target <n>", "the task is DONE once the metric reaches this", parseNumber));
}

/**
 * Returns the flags that override config keys. commander sets `proof` to true unless --no-proof is given; that default
 * is omitted, so that it does not override the config.
 */
export function getConfigOverrides(flags: ConfigKeys): ConfigKeys {
  return Object.fromEntries(
    Object.entries(flags).filter(([key, value]) => key in ConfigKeys.entries && !(key === "proof" && value)),
  );
}
