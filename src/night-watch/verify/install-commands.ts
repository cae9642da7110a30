// Finds the commands that install changed dependencies. Cargo and Go need none, because their builds fetch them.
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join, posix } from "node:path";
import { detect, LOCKS, resolveCommand } from "package-manager-detector";
import picomatch from "picomatch";

import { quoteShellArgument } from "../../process/shell.ts";
import { ignoreErrors } from "../../util/errors.ts";
import { isPathInside } from "../../util/paths.ts";
import { isFixture, isRequirementsFile } from "./file-kinds.ts";

export interface InstallCommand {
  /** The working directory of `command`, relative to the project root, which is ".". */
  directory: string;
  command: string;
}

type TrackedPredicate = (path: string) => boolean;

/** `--inexact` keeps the extras and groups that the user installed. */
const LOCKFILE_INSTALLERS = [
  { lockfile: "uv.lock", manifest: /^pyproject\.toml$/, command: "uv sync --inexact", frozenFlag: "--locked" },
  { lockfile: "poetry.lock", manifest: /^pyproject\.toml$/, command: "poetry install --no-interaction" },
  { lockfile: "Gemfile.lock", manifest: /^Gemfile$|\.gemspec$/, command: "bundle install" },
  { lockfile: "composer.lock", manifest: /^composer\.json$/, command: "composer install --no-interaction" },
];
const PYTHON_MANIFEST = /^(pyproject\.toml|setup\.(py|cfg))$/;

/** Returns the shell commands that install the manifests and lockfiles among `changedPaths` in the copy at `root`. */
export async function findInstallCommands(
  root: string,
  changedPaths: readonly string[],
  isTracked: TrackedPredicate,
): Promise<InstallCommand[]> {
  const commands = new Map<string, InstallCommand>();
  for (const path of changedPaths.filter((changedPath) => !isFixture(changedPath))) {
    const name = posix.basename(path);
    const isNodeFile = name === "package.json" || Object.hasOwn(LOCKS, name);
    const command = isNodeFile
      ? await findNodeCommand(root, path, isTracked)
      : (findLockfileCommand(root, path, isTracked) ?? findPipCommand(root, path));
    if (command) commands.set(JSON.stringify(command), command);
  }
  return [...commands.values()];
}

async function findNodeCommand(
  root: string,
  path: string,
  isTracked: TrackedPredicate,
): Promise<InstallCommand | undefined> {
  const directory = findNodeWorkspaceRoot(root, path);
  if (directory === undefined) return undefined;
  const cwd = join(root, directory);
  const detected = await detect({
    cwd,
    stopDir: cwd,
    strategies: ["lockfile", "packageManager-field", "devEngines-field", "install-metadata"],
  });
  const { name, agent } = detected ?? ({ name: "npm", agent: "npm" } as const);
  const lockfiles = listNodeLockfiles(root, directory).filter((lockfile) => LOCKS[posix.basename(lockfile)] === name);
  const isFrozen = lockfiles.some((lockfile) => isTracked(lockfile));

  const flags: string[] = [];
  // Without CI, pnpm prompts before it recreates node_modules. With CI, it defaults to a frozen lockfile.
  const prefix = name === "pnpm" ? ["CI=true"] : [];
  if (name === "pnpm" && !isFrozen) flags.push("--no-frozen-lockfile");
  if (agent === "yarn@berry" && !isFrozen) flags.push("--no-immutable");
  if (name === "npm" && lockfiles.length === 0) flags.push("--no-package-lock");
  const resolved = resolveCommand(agent, isFrozen ? "frozen" : "install", flags);
  return resolved ? { directory, command: [...prefix, resolved.command, ...resolved.args].join(" ") } : undefined;
}

/** Returns the nearest directory that has a lockfile and includes the package of `path`, or else that package. */
function findNodeWorkspaceRoot(root: string, path: string): string | undefined {
  const packageDirectory = posix.dirname(path);
  const workspaceRoot = listParentDirectories(path).find((directory) => {
    if (existsSync(join(root, directory, "pnpm-workspace.yaml"))) return true;
    if (directory === packageDirectory) return listNodeLockfiles(root, directory).length > 0;
    return picomatch.isMatch(posix.relative(directory, packageDirectory), readWorkspaceGlobs(join(root, directory)));
  });
  if (workspaceRoot !== undefined) return workspaceRoot;
  // A nested package.json without dependencies only marks a module type.
  const manifest = readPackageJson(join(root, packageDirectory));
  const hasDependencies = Object.keys(manifest ?? {}).some((key) => /dependencies$|^workspaces$/i.test(key));
  return hasDependencies ? packageDirectory : undefined;
}

function readPackageJson(directory: string): Record<string, unknown> | undefined {
  return ignoreErrors(() => JSON.parse(readFileSync(join(directory, "package.json"), "utf8")));
}

function readWorkspaceGlobs(directory: string): string[] {
  const workspaces = readPackageJson(directory)?.workspaces;
  const globs = Array.isArray(workspaces) ? workspaces : (workspaces as { packages?: unknown } | undefined)?.packages;
  if (!Array.isArray(globs)) return [];
  return globs
    .filter((glob) => typeof glob === "string" && !glob.startsWith("!"))
    .map((glob) => posix.normalize(glob).replace(/\/$/, ""));
}

function listNodeLockfiles(root: string, directory: string): string[] {
  return Object.keys(LOCKS)
    .filter((name) => !name.endsWith("-workspace.yaml"))
    .map((name) => posix.join(directory, name))
    .filter((path) => existsSync(join(root, path)));
}

function findLockfileCommand(root: string, path: string, isTracked: TrackedPredicate): InstallCommand | undefined {
  const name = posix.basename(path);
  const installers = LOCKFILE_INSTALLERS.filter(({ lockfile, manifest }) => name === lockfile || manifest.test(name));
  for (const directory of listParentDirectories(path)) {
    const installer = installers.find(({ lockfile }) => existsSync(join(root, directory, lockfile)));
    if (!installer) continue;
    const { command, frozenFlag, lockfile } = installer;
    const isFrozen = frozenFlag !== undefined && isTracked(posix.join(directory, lockfile));
    return { directory, command: isFrozen ? `${command} ${frozenFlag}` : command };
  }
  return undefined;
}

function findPipCommand(root: string, path: string): InstallCommand | undefined {
  const isRequirements = isRequirementsFile(path) && /requirements.*\.txt$/.test(path);
  if (!isRequirements && !PYTHON_MANIFEST.test(posix.basename(path))) return undefined;
  if (!isRequirements && !isPythonPackage(join(root, posix.dirname(path)))) return undefined;
  if (!existsSync(join(root, path))) return undefined;

  for (const directory of listParentDirectories(path)) {
    const environment = findVirtualEnvironment(root, directory);
    if (environment === undefined) continue;
    const python = quoteShellArgument(`./${environment}/bin/python`);
    // A virtual environment that uv created has no pip.
    const hasPip = existsSync(join(root, directory, environment, "bin/pip"));
    const installer = hasPip ? `${python} -m pip install` : `uv pip install --python ${python}`;
    const target = posix.relative(directory, isRequirements ? path : posix.dirname(path));
    return { directory, command: `${installer} ${isRequirements ? "-r" : "-e"} ${quoteShellArgument(`./${target}`)}` };
  }
  return undefined;
}

/** A pyproject.toml that only configures tools cannot be installed. */
function isPythonPackage(directory: string): boolean {
  const pyproject = ignoreErrors(() => readFileSync(join(directory, "pyproject.toml"), "utf8")) ?? "";
  return existsSync(join(directory, "setup.py")) || /^\[(project|build-system)\]/m.test(pyproject);
}

/** Returns the name of a virtual environment in `directory`. A link to one outside `root` does not count. */
function findVirtualEnvironment(root: string, directory: string): string | undefined {
  return readdirSync(join(root, directory))
    .sort()
    .find((name) => {
      const path = join(root, directory, name);
      return existsSync(join(path, "pyvenv.cfg")) && isPathInside(realpathSync(path), realpathSync(root));
    });
}

/** Returns the directories that contain the relative `path`, from the nearest to ".". */
function listParentDirectories(path: string): string[] {
  const directory = posix.dirname(path);
  return directory === path ? [] : [directory, ...listParentDirectories(directory)];
}
