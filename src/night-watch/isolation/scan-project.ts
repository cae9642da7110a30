// Surveys the checkout once, for all the copies that are made of it.

import { closeSync, type Dirent, existsSync, lstatSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { ignoreErrors } from "../../util/errors.ts";
import { mapInSlices } from "../../util/timers.ts";
import { Git } from "../git/client.ts";
import { getExcludeOptions, listStateDirectories } from "../git/ignore-rules.ts";
import type { ObjectStore } from "../git/object-store.ts";
import { LINKS_DIRECTORY } from "../state/mirror.ts";

/** Installed packages do not name the checkout. These files of the installers do. */
const PACKAGE_FILE = /(^|\/)(node_modules|site-packages|__pycache__)\//;
const INSTALLER_FILE =
  /\.(pth|egg-link)$|\/(__editable__[^/]*|direct_url\.json)$|(^|\/)node_modules\/\.(?!pnpm\/)|\/\.bin\/[^/]+$/;
const CHUNK_BYTES = 1024 * 1024;

export interface ProjectScan {
  /** The size of each outermost ignored file or directory. */
  ignoredBytes: Map<string, number>;
  /** Ignored files that may contain the checkout's path. */
  ignoredFiles: string[];
  links: { path: string; isIgnored: boolean }[];
  /** The directories with a repository of their own that git does not ignore. The root is the empty string. */
  repositories: string[];
  /** This package's own state, which no copy gets. */
  statePaths: string[];
  fileCount: number;
}

export async function scanProject(store: ObjectStore, root: string): Promise<ProjectScan> {
  const statePaths = listStateDirectories(root);
  const scan: ProjectScan = {
    ignoredBytes: new Map(),
    ignoredFiles: [],
    links: [],
    repositories: [],
    statePaths,
    fileCount: 0,
  };
  const ignoredPaths = new Set<string>();
  const readEntries = (directory: string): Dirent[] =>
    ignoreErrors(() => readdirSync(`${root}/${directory}`, { withFileTypes: true })) ?? [];

  /** Returns the size in bytes. */
  const scanIgnored = (path: string, entry: Dirent): number => {
    if (entry.isDirectory()) {
      return readEntries(path).reduce((bytes, child) => bytes + scanIgnored(`${path}/${child.name}`, child), 0);
    }
    scan.fileCount++;
    if (entry.isSymbolicLink()) scan.links.push({ path, isIgnored: true });
    if (!entry.isFile()) return 0;
    if (!PACKAGE_FILE.test(path) || INSTALLER_FILE.test(path)) scan.ignoredFiles.push(path);
    return ignoreErrors(() => lstatSync(`${root}/${path}`).size) ?? 0;
  };

  const scanDirectory = async (directory: string): Promise<void> => {
    const prefix = directory && `${directory}/`;
    const entries = readEntries(directory);
    const isRepository = entries.some(({ name }) => name === ".git") && (await hasRepository(join(root, directory)));
    if (isRepository) scan.repositories.push(directory);
    if (isRepository || directory === "") {
      for (const path of await listIgnoredPaths(store, join(root, directory))) ignoredPaths.add(prefix + path);
    }
    for (const entry of entries.filter(({ name }) => name !== ".git")) {
      const path = prefix + entry.name;
      const holdsState = [...statePaths, LINKS_DIRECTORY].some((state) => `${state}/`.startsWith(`${path}/`));
      if (statePaths.includes(path)) continue;
      if (directory.endsWith(LINKS_DIRECTORY) && !entry.isFile()) statePaths.push(path);
      else if (ignoredPaths.has(path) && !holdsState) scan.ignoredBytes.set(path, scanIgnored(path, entry));
      else if (entry.isDirectory()) await scanDirectory(path);
      else if (entry.isSymbolicLink()) scan.links.push({ path, isIgnored: false });
      else scan.fileCount++;
    }
  };
  await scanDirectory("");
  return scan;
}

async function hasRepository(directory: string): Promise<boolean> {
  return (await new Git(directory).tryRun(["rev-parse", "--show-cdup"])) === "";
}

/** Lists the ignored files and directories of `root`, including dependencies and caches that it forgot to ignore. */
export async function listIgnoredPaths(store: ObjectStore, root: string): Promise<string[]> {
  using emptyIndex = store.openIndex(root);
  const git = existsSync(join(root, ".git")) ? new Git(root) : emptyIndex.git;
  const command = ["ls-files", "-z", "--others", "--ignored", "--directory", ...getExcludeOptions(root)];
  return (await git.listPaths(command)).map((path) => path.replace(/\/$/, ""));
}

/** Returns those of `paths` in `root` that contain one of `texts`. */
export async function findFilesContaining(root: string, paths: string[], texts: string[]): Promise<string[]> {
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  const needles = texts.map((text) => Buffer.from(text));
  const overlap = Math.max(...needles.map(({ length }) => length));
  const containsText = (path: string): boolean => {
    const descriptor = openSync(`${root}/${path}`, "r");
    try {
      for (let position = 0; ; position += CHUNK_BYTES - overlap) {
        const chunk = buffer.subarray(0, readSync(descriptor, buffer, 0, CHUNK_BYTES, position));
        if (needles.some((needle) => chunk.includes(needle))) return true;
        if (chunk.length < CHUNK_BYTES) return false;
      }
    } finally {
      closeSync(descriptor);
    }
  };
  const matches = await mapInSlices(paths, (path) => ignoreErrors(() => containsText(path)));
  return paths.filter((_, index) => matches[index]);
}
