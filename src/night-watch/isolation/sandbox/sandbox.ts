// Reads the paths that the sandbox's policy needs from this system, and wraps a task's commands in bubblewrap.

import { readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import type { Command } from "../../../process/run-command.ts";
import { ignoreErrors } from "../../../util/errors.ts";
import { createDirectory } from "../../../util/files.ts";
import { getAgentDirectory, getWakeRoot } from "../../../util/paths.ts";
import { getStateDirectory } from "../../state/discovery.ts";
import { buildSandboxCommand, type FileOverride } from "./command.ts";
import { buildMounts, type HomeEntry } from "./mounts.ts";
import { findPnpmStore, type PnpmStore } from "./pnpm-store.ts";
import { copySshIncludes } from "./ssh-config.ts";

const TEMP_VARIABLES = ["TMPDIR", "XDG_RUNTIME_DIR"];
const TOOL_VARIABLES = [
  ...["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"],
  ...["npm_config_cache", "NPM_CONFIG_CACHE", "PNPM_HOME", "COREPACK_HOME", "YARN_CACHE_FOLDER", "DENO_DIR"],
  ...["CARGO_HOME", "CARGO_TARGET_DIR", "RUSTUP_HOME", "GOPATH", "GOCACHE", "GOMODCACHE", "GOTMPDIR"],
  ...["PIP_CACHE_DIR", "UV_CACHE_DIR", "GRADLE_USER_HOME", "CCACHE_DIR", "SCCACHE_DIR", "GNUPGHOME"],
];

/** The rest of pi's agent directory is writable, because pi stores a rotated OAuth token and its lock files there. */
const PI_READ_ONLY_ENTRIES = [
  ...["settings.json", "models.json", "mcp.json", "trust.json", "keybindings.json", "nightjar.json", "nightjar"],
  ...["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "SYSTEM.md", "APPEND_SYSTEM.md"],
  ...["extensions", "skills", "prompts", "themes", "npm", "git"],
];

export interface SandboxOptions {
  /** The path of `bwrap`. */
  executable: string;
  checkout: string;
  /** These are read-only wherever they are, except for a process that is given one of them to write. */
  projectPaths: string[];
  writablePaths: string[];
  /** A private directory for the files that the sandbox mounts over system files. */
  overridesDirectory: string;
}

export class Sandbox {
  readonly #options: SandboxOptions;
  /** Listed once, so that an entry which the task creates stays writable for its later processes. */
  readonly #homeEntryNames: string[];
  readonly #overrides: FileOverride[];
  readonly #pnpmStore: PnpmStore | undefined;

  constructor(options: SandboxOptions) {
    this.#options = options;
    this.#homeEntryNames = ignoreErrors(() => readdirSync(homedir())) ?? [];
    this.#overrides = process.getuid?.() === 0 ? [] : copySshIncludes(options.overridesDirectory);
    this.#pnpmStore = findPnpmStore(options.checkout, process.env);
    // Only an existing path can be mounted.
    for (const path of [getWakeRoot(), join(getAgentDirectory(), "extensions")]) {
      ignoreErrors(() => createDirectory(path));
    }
  }

  /** Returns a command that runs `command` in the sandbox, with write access to the existing paths `processPaths`. */
  wrapCommand(command: Command, processPaths: string[]): Command {
    const { executable, checkout, projectPaths, writablePaths } = this.#options;
    const env = { ...(command.env ?? process.env), ...this.#pnpmStore?.variables };
    const readPaths = (names: string[]): string[] => names.flatMap((name) => env[name]?.split(delimiter) ?? []);
    const piEntries = PI_READ_ONLY_ENTRIES.map((name) => join(getAgentDirectory(), name));
    const mounts = buildMounts({
      home: resolveRealPath(homedir()) ?? "/",
      homeEntries: this.#homeEntryNames.flatMap((name) => readHomeEntry(name) ?? []),
      tempDirectories: resolveRealPaths([
        "/tmp",
        "/var/tmp",
        `/run/user/${process.getuid?.()}`,
        ...readPaths(TEMP_VARIABLES),
      ]),
      toolDirectories: resolveRealPaths([...readPaths(TOOL_VARIABLES), this.#pnpmStore?.directory ?? ""]),
      checkout: resolveRealPath(checkout) ?? checkout,
      projectPaths: resolveRealPaths(projectPaths),
      piDirectories: resolveRealPaths([getAgentDirectory(), getWakeRoot()]),
      piReadOnlyPaths: resolveRealPaths([...piEntries, getStateDirectory()]),
      writablePaths: resolveRealPaths(writablePaths),
      processPaths: resolveRealPaths(processPaths),
    });
    return buildSandboxCommand(executable, { ...command, env }, mounts, this.#overrides);
  }
}

function readHomeEntry(name: string): HomeEntry | undefined {
  const path = resolveRealPath(join(homedir(), name));
  const stats = path === undefined ? undefined : ignoreErrors(() => statSync(path));
  return path !== undefined && stats ? { name, path, isDirectory: stats.isDirectory() } : undefined;
}

/** Returns undefined for a path that is relative, missing or inaccessible. */
function resolveRealPath(path: string): string | undefined {
  return isAbsolute(path) ? ignoreErrors(() => realpathSync.native(path)) : undefined;
}

function resolveRealPaths(paths: string[]): string[] {
  return paths.flatMap((path) => resolveRealPath(path) ?? []);
}
