// This file runs before the bundles are parsed, so it must work on old versions of Node and import nothing.

export const MIN_NODE_MAJOR = 26;

/** Returns an error message if `version`, as in `process.version`, of the Node at `nodePath` is too old. */
export function findNodeVersionError(version: string, nodePath: string): string | undefined {
  if (Number.parseInt(version.slice(1), 10) >= MIN_NODE_MAJOR) return undefined;
  return `pi-nightjar requires Node ${MIN_NODE_MAJOR} or newer, but ${nodePath} is ${version}. Install a newer Node and put it first on PATH.`;
}
