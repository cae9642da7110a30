import { existsSync } from "node:fs";
import { join, normalize } from "node:path";
import * as v from "valibot";
import { SHARED_DAEMONS } from "../../process/tree.ts";
import { readConfigFile, readGlobalSettings, readSettings } from "../../util/config-files.ts";
import { UsageError } from "../../util/errors.ts";
import { createMinimumSchema, FiniteNumber, PositiveInteger, PositiveNumber } from "../../util/number-schemas.ts";
import { listAncestorDirectories } from "../../util/paths.ts";
import { SANDBOX_MODES, type SandboxMode } from "./sandbox-status.ts";

const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;

const Delay = createMinimumSchema(0);
const PlainText = v.pipe(v.string("must be text"), v.regex(/^\s*[^\s\p{Cc}][\P{Cc}\t\n]*$/u, "must be plain text"));
const RelativePath = v.pipe(
  PlainText,
  v.transform((path) => normalize(path).replace(/\/$/, "")),
  v.regex(/^(?!\/|\.\.?(\/|$))./, "must be a path inside the project, relative to its root"),
);
const BooleanOption = v.boolean("must be true or false");
const ThinkingLevel = v.picklist(THINKING_LEVELS, `must be one of ${THINKING_LEVELS.join(", ")}`);

/** The keys of `config.json`, and of `tasks` in the user's settings. */
export const ConfigKeys = v.partial(
  v.object({
    workerModel: PlainText,
    reviewerModel: PlainText,
    workerThinkingLevel: ThinkingLevel,
    reviewerThinkingLevel: ThinkingLevel,
    fallbackModels: v.array(PlainText, "must be a list of models"),
    criteria: PlainText,
    proof: BooleanOption,
    inPlace: BooleanOption,
    allowPush: BooleanOption,
    sandbox: v.picklist(SANDBOX_MODES, `must be one of ${SANDBOX_MODES.join(", ")}`),
    writablePaths: v.array(PlainText, "must be a list of paths"),
    maxCopyMb: createMinimumSchema(0),
    linkPaths: v.array(RelativePath, "must be a list of paths"),
    testFiles: v.array(PlainText, "must be a list of globs"),
    minimize: PlainText,
    maximize: PlainText,
    target: FiniteNumber,
    criteriaTimeoutMs: PositiveNumber,
    maxRounds: PositiveInteger,
    maxItemRounds: PositiveInteger,
    maxReviewsPerRound: PositiveInteger,
    maxCostUsd: PositiveNumber,
    maxTokens: PositiveInteger,
    maxHours: PositiveNumber,
    maxOutageMin: Delay,
    roundDeadlineMin: PositiveNumber,
    reviewerDeadlineMin: PositiveNumber,
    stagnantRounds: PositiveInteger,
    idleRoundDelayMin: Delay,
    killGraceSec: Delay,
    preflightTimeoutMs: PositiveNumber,
    pollJitterMs: Delay,
    piBin: PlainText,
    worktreeSetup: PlainText,
    sweepKeep: v.array(PlainText, "must be a list of program names"),
    keepAwake: BooleanOption,
    // Accepted and ignored, so that a pi-night-watch config file is valid.
    timeoutBin: v.unknown(),
    lockGraceMs: v.unknown(),
  }),
);
export type ConfigKeys = v.InferOutput<typeof ConfigKeys>;

const USER_KEYS = { ...ConfigKeys.entries, notify: v.optional(PlainText) };

const DEFAULTS = {
  criteriaTimeoutMs: 300_000,
  proof: true,
  inPlace: false,
  allowPush: false,
  sandbox: "auto" as SandboxMode,
  writablePaths: [] as string[],
  maxCopyMb: 4096,
  linkPaths: [] as string[],
  testFiles: [] as string[],
  maxRounds: 10,
  maxItemRounds: 2,
  maxReviewsPerRound: 3,
  maxOutageMin: 360,
  roundDeadlineMin: 30,
  reviewerDeadlineMin: 15,
  stagnantRounds: 2,
  idleRoundDelayMin: 5,
  killGraceSec: 10,
  preflightTimeoutMs: 15_000,
  pollJitterMs: 5000,
  sweepKeep: [...SHARED_DAEMONS],
  keepAwake: true,
};

export const Config = v.pipe(
  ConfigKeys,
  v.transform((keys) => ({ ...DEFAULTS, ...keys })),
);
export type Config = v.InferOutput<typeof Config>;

const CONFIG_FILE = ".pi/night-watch/config.json";
/** These keys name a command or weaken the isolation, so the config of an untrusted project must not change them. */
const TRUSTED_KEYS = [
  "piBin",
  "criteria",
  "worktreeSetup",
  "minimize",
  "maximize",
  "proof",
  "inPlace",
  "allowPush",
  "linkPaths",
  "sandbox",
  "writablePaths",
] as const;

/** Finds the nearest config file between `project` and the repository root. */
function findConfigPath(project: string): string {
  const directories = listAncestorDirectories(project);
  const rootIndex = directories.findIndex((directory) => existsSync(join(directory, ".git")));
  const paths = directories.slice(0, rootIndex + 1).map((directory) => join(directory, CONFIG_FILE));
  return paths.find((path) => existsSync(path)) ?? join(project, CONFIG_FILE);
}

/** Flags override the project's config, which overrides the user's settings. */
export async function loadConfig(project: string, trusted: boolean, flags: ConfigKeys = {}): Promise<Config> {
  const path = findConfigPath(project);
  const projectKeys = await readConfigFile(path, ConfigKeys.entries);
  // "auto" would weaken a user's setting of "require".
  const safeValues: ConfigKeys = { ...DEFAULTS, sandbox: "require" };
  const isOverridden = (key: keyof ConfigKeys): boolean => key !== "writablePaths" && flags[key] !== undefined;
  const trustedKey = TRUSTED_KEYS.find(
    (key) => projectKeys[key] !== undefined && projectKeys[key] !== safeValues[key] && !isOverridden(key),
  );
  if (trustedKey && !trusted) {
    throw new Error(
      `${path} sets ${trustedKey}, but pi does not trust this project. Use /trust in pi, or remove the key.`,
    );
  }
  const { notify: _, ...userKeys } = await readSettings("tasks", USER_KEYS);
  // `minimize` and `maximize` are one setting: the source with the highest precedence supplies both.
  const { minimize, maximize } = [flags, projectKeys, userKeys].find((keys) => keys.minimize ?? keys.maximize) ?? {};
  if (minimize && maximize)
    throw new UsageError("minimize and maximize are mutually exclusive, because a task has one metric.");
  if (flags.target !== undefined && !minimize && !maximize) {
    throw new UsageError("--target requires a metric. Add --minimize or --maximize with a command that prints it.");
  }
  const config = { ...DEFAULTS, ...userKeys, ...projectKeys, ...flags, minimize, maximize };
  const writablePaths = mergeWritablePaths(userKeys, projectKeys, flags);
  return { ...config, writablePaths, proof: config.proof && !config.inPlace };
}

/** Unlike the other keys, `writablePaths` accumulates, so that --writable adds a path and removes none. */
export function mergeWritablePaths(...sources: ConfigKeys[]): string[] {
  return [...new Set(sources.flatMap(({ writablePaths = [] }) => writablePaths))];
}

/** The command is read on demand and never stored, because it may contain a webhook secret. */
export async function readNotifyCommand(): Promise<string | undefined> {
  return (await readSettings("tasks", USER_KEYS)).notify ?? (await readGlobalSettings()).notify;
}
