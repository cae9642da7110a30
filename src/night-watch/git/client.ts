// Runs git commands in one repository.

import { realpathSync } from "node:fs";
import { findExecutable } from "../../process/executables.ts";
import { formatExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import { runCommand } from "../../process/run-command.ts";
import { createLineSplitter } from "../../text/lines.ts";
import { createTailCollector } from "../../text/tail.ts";
import { getErrorMessage } from "../../util/errors.ts";
import type { Checkout } from "../state/manifest.ts";
import { decodeRawPath, type RawPath } from "./paths.ts";

const MINIMUM_VERSION = { major: 2, minor: 38 };

/** A git hook sets these variables, and they would point every git command at the hook's repository. */
export const NO_GIT_LOCATION = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };

/**
 * Settings under which git's plumbing starts no program of the user's. `core.hooksPath` does not disable the hooks that
 * newer versions of git take from the config, so their events are disabled by name.
 */
export const NO_HOOKS_CONFIG = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "hook.post-index-change.enabled=false",
  "hook.reference-transaction.enabled=false",
];

export interface GitOptions {
  input?: string | Uint8Array;
  /** Receives the output in chunks. The returned text is then empty. */
  onStdout?: (chunk: Buffer) => void;
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Exit code 1 is a result and not an error, as for `git grep` and `git merge-tree`. */
  allowsExitCode1?: boolean;
}

export interface GitHead {
  commit: string;
  /** Undefined if HEAD is detached. */
  branch?: string;
}

export class Git {
  readonly root: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(root: string, env: NodeJS.ProcessEnv = {}) {
    this.root = root;
    this.#env = env;
  }

  /** The same client with further environment variables, and optionally another working directory. */
  withEnv(env: NodeJS.ProcessEnv, root: string = this.root): Git {
    return new Git(root, { ...this.#env, ...env });
  }

  /** Returns the output without trailing whitespace. Throws with git's error output if the command fails. */
  async run(args: string[], options: GitOptions = {}): Promise<string> {
    return (await this.readBytes(args, options)).toString().trimEnd();
  }

  async readBytes(args: string[], options: GitOptions = {}): Promise<Buffer> {
    const { input, signal, timeoutMs, allowsExitCode1 } = options;
    const chunks: Buffer[] = [];
    const stderr = createTailCollector({ lines: 20, chars: 2000 });
    const onStdout = options.onStdout ?? ((chunk: Buffer) => chunks.push(chunk));
    const status = await runCommand(
      { file: "git", args, env: { ...process.env, ...NO_GIT_LOCATION, ...this.#env } },
      {
        cwd: this.root,
        graceMs: 1000,
        leaveChildren: true,
        signal,
        timeoutMs,
        input,
        onStdout,
        onStderr: stderr.write,
      },
    );
    const isAllowedFailure = allowsExitCode1 && status.kind === "exited" && status.code === 1;
    if (isSuccessfulExit(status) || isAllowedFailure || signal?.aborted) return Buffer.concat(chunks);
    const subcommand = args.find((word) => /^[a-z][a-z-]*$/.test(word));
    throw new Error(`git ${subcommand} in ${this.root} ${formatExitStatus(status)}. ${stderr.getText()}`.trim());
  }

  /** Returns the output, or undefined if git fails. */
  tryRun(args: string[]): Promise<string | undefined> {
    return this.run(args).catch(() => undefined);
  }

  async succeeds(args: string[]): Promise<boolean> {
    return (await this.tryRun(args)) !== undefined;
  }

  /** Returns undefined before the first commit. */
  async readHead(): Promise<GitHead | undefined> {
    const output = await this.tryRun(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]);
    const [commit, ref = ""] = output?.split("\n") ?? [];
    return commit ? { commit, branch: /^refs\/heads\/(.+)/.exec(ref)?.[1] } : undefined;
  }

  isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return this.succeeds(["merge-base", "--is-ancestor", ancestor, commit]);
  }

  /** Returns the fields of a `-z` listing, decoded as UTF-8. */
  async listPaths(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.listFields(args, options)).map(decodeRawPath);
  }

  /** Returns the fields of a `-z` listing, with their bytes preserved. */
  async listFields(args: string[], options: GitOptions = {}): Promise<RawPath[]> {
    const fields: RawPath[] = [];
    const format = { maxBytes: Number.POSITIVE_INFINITY, separator: 0, encoding: "latin1" } as const;
    await this.run(args, { ...options, onStdout: createLineSplitter((field) => fields.push(field), format) });
    return fields;
  }

  /** Runs `git update-index` with `flags` on each of `paths`. */
  async updateIndex(flags: string[], paths: RawPath[]): Promise<void> {
    if (paths.length > 0) await this.run(["update-index", "-z", ...flags, "--stdin"], { input: joinFields(paths) });
  }
}

/** Returns the environment variable that applies `settings`, each of the form `key=value`, as `git -c` does. */
export function buildConfigEnv(settings: string[]): NodeJS.ProcessEnv {
  return { GIT_CONFIG_PARAMETERS: settings.map((setting) => `'${setting}'`).join(" ") };
}

/** Returns a client for a copy of the project. Its commands run outside the sandbox, so they run no hook. */
export function openWithoutHooks(root: string, env: NodeJS.ProcessEnv = {}): Git {
  return new Git(root, { ...env, ...buildConfigEnv(NO_HOOKS_CONFIG) });
}

/** Encodes the input of a git command that takes `-z`. */
export function joinFields(fields: RawPath[]): Buffer {
  return Buffer.from(fields.map((field) => `${field}\0`).join(""), "latin1");
}

/**
 * Finds the checkout that contains `directory`. A repository that ignores `directory`, such as one for the home
 * directory's dotfiles, does not count: the project is then outside git.
 */
export async function findCheckout(directory: string): Promise<Checkout> {
  const git = new Git(directory, { LC_ALL: "C" });
  const [output, isIgnored] = await Promise.all([
    git.run(["rev-parse", "--show-toplevel", "--absolute-git-dir"]).catch((error) => {
      // git explains any other failure itself, such as a repository that belongs to another user.
      if (/not a git repository/.test(getErrorMessage(error))) return "";
      throw error;
    }),
    git.succeeds(["check-ignore", "--quiet", directory]),
  ]);
  const [root, gitDir] = output.split("\n");
  if (!root || !gitDir || (isIgnored && root !== directory)) return { root: directory };
  return { root: realpathSync(root), gitDir };
}

/** Returns git's version line. Throws if git is missing or older than `MINIMUM_VERSION`. */
export async function checkGit(cwd: string): Promise<string> {
  if (!findExecutable("git")) throw new Error("git is not on PATH. Install it: a task uses git to record changes.");
  const version = await new Git(cwd).run(["--version"]);
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major > MINIMUM_VERSION.major || (major === MINIMUM_VERSION.major && minor >= MINIMUM_VERSION.minor)) {
    return version;
  }
  throw new Error(`A task needs git ${MINIMUM_VERSION.major}.${MINIMUM_VERSION.minor} or newer, but found ${version}.`);
}
