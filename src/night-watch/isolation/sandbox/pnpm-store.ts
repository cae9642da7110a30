// pnpm chooses a store that it can hard-link from. No link crosses a bind mount, so in the sandbox it would create a
// store inside the project and reject the existing node_modules. With an explicit store, it copies files instead.

import { globSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { ignoreErrors } from "../../../util/errors.ts";
import { expandHome, isPathInside } from "../../../util/paths.ts";

const LOCKFILE_PATTERN = "{.,*,*/*}/pnpm-lock.yaml";
const PROJECT_FILES = ["node_modules/.modules.yaml", "pnpm-workspace.yaml", ".npmrc"];
/** Matches the setting in an rc file, in YAML and in JSON. The value excludes the store's version directory. */
const STORE_SETTING = /^\s*"?(?:store-dir|storeDir)"?\s*[:=]\s*["']?(.+?)(?:\/v\d+)?["']?,?\s*$/m;

export interface PnpmStore {
  directory: string;
  /** The environment variables that select `directory`. */
  variables: NodeJS.ProcessEnv;
}

/** Returns the store that pnpm uses for `checkout` outside the sandbox, or undefined if it is inside the project. */
export function findPnpmStore(checkout: string, env: NodeJS.ProcessEnv): PnpmStore | undefined {
  const projects = globSync(LOCKFILE_PATTERN, { cwd: checkout, exclude: ["node_modules"] })
    .map((lockfile) => join(checkout, dirname(lockfile)))
    .toSorted();
  const directory = expandHome(readConfiguredStore(projects, env) ?? getDefaultStore(env));
  if (!isAbsolute(directory) || isPathInside(directory, checkout)) return undefined;
  // pnpm 10 reads only npm's variable, about which npm warns. It needs it only for a project in a subdirectory.
  const hasNestedProject = projects.some((project) => project !== checkout);
  const legacyVariables = hasNestedProject ? { npm_config_store_dir: directory } : {};
  return { directory, variables: { pnpm_config_store_dir: directory, ...legacyVariables } };
}

function readConfiguredStore(projects: string[], env: NodeJS.ProcessEnv): string | undefined {
  const configDirectory = join(env.XDG_CONFIG_HOME || join(homedir(), ".config"), "pnpm");
  const files = [
    ...projects.flatMap((project) => PROJECT_FILES.map((name) => join(project, name))),
    join(configDirectory, "config.yaml"),
    join(configDirectory, "rc"),
    join(homedir(), ".npmrc"),
  ];
  const settings = files.map((file) => ignoreErrors(() => STORE_SETTING.exec(readFileSync(file, "utf8"))?.[1]));
  return [env.pnpm_config_store_dir, env.npm_config_store_dir, ...settings].find(Boolean);
}

function getDefaultStore(env: NodeJS.ProcessEnv): string {
  const dataDirectory = env.XDG_DATA_HOME || join(homedir(), ".local/share");
  return join(env.PNPM_HOME || join(dataDirectory, "pnpm"), "store");
}
