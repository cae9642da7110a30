import { execFileSync } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { findNodeVersionError, MIN_NODE_MAJOR } from "./node-version.ts";

export function assertSupportedPlatform(): void {
  if (process.platform === "win32") throw new Error("pi-nightjar runs on Linux and macOS. On Windows, use it in WSL.");
}

/** Returns the path of the executable that a shell would run for `name`. */
export function findExecutable(name: string): string | undefined {
  const directories = name.includes("/") ? ["."] : (process.env.PATH ?? "").split(delimiter);
  return directories.map((directory) => resolve(directory, name)).find(isExecutable);
}

let nodeOnPath: string | undefined;

/**
 * Returns the Node executable that runs this package's bins. It is `node` on PATH if an upgrade has removed
 * `process.execPath`, and in pi's Bun binary, where `process.execPath` is pi itself.
 */
export function getNodePath(): string {
  if (!process.versions.bun && isExecutable(process.execPath)) return process.execPath;
  if (!nodeOnPath || !isExecutable(nodeOnPath)) nodeOnPath = findSupportedNode();
  return nodeOnPath;
}

function findSupportedNode(): string {
  const nodePath = findExecutable("node");
  if (!nodePath)
    throw new Error(
      `pi-nightjar requires Node ${MIN_NODE_MAJOR} or newer, but "node" is not on pi's PATH. If you have upgraded Node, restart pi in a new shell.`,
    );
  const version = execFileSync(nodePath, ["--version"], { encoding: "utf8" }).trim();
  const versionError = findNodeVersionError(version, nodePath);
  if (versionError) throw new Error(versionError);
  return nodePath;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
