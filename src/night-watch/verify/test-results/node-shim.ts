// A script such as `NODE_OPTIONS=--experimental-vm-modules jest` replaces the variable that preloads the
// instrumentation. For such a project, a `node` script at the front of PATH adds the option again.
import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { quoteShellArgument } from "../../../process/shell.ts";
import { ignoreErrors } from "../../../util/errors.ts";

/** The manifests of a project and of its workspaces. */
const MANIFEST_GLOBS = ["package.json", "*/package.json", "*/*/package.json"];

/** Returns whether `command` or a package script in `projectRoot` assigns NODE_OPTIONS. */
export function assignsNodeOptions(command: string, projectRoot: string): boolean {
  const manifests = globSync(MANIFEST_GLOBS, { cwd: projectRoot, exclude: ["**/node_modules"] });
  const texts = manifests.map((path) => ignoreErrors(() => readFileSync(join(projectRoot, path), "utf8")));
  return [command, ...texts].some((text) => text?.includes("NODE_OPTIONS="));
}

/**
 * Returns the text to prepend to PATH. The script removes that text before it runs `node`, because a version manager
 * that searches PATH would otherwise run the script again. The preloaded module restores it for child processes.
 */
export function installNodeShim(reportDirectory: string, preloadOption: string): string {
  const directory = join(reportDirectory, "bin");
  const pathPrefix = directory + delimiter;
  const script = `#!/bin/sh
prefix=${quoteShellArgument(pathPrefix)}
option=${quoteShellArgument(preloadOption)}
case $PATH in *"$prefix"*) PATH=\${PATH%%"$prefix"*}\${PATH#*"$prefix"} ;; esac
case $NODE_OPTIONS in *"$option"*) ;; *) export NODE_OPTIONS="$NODE_OPTIONS $option" ;; esac
exec node "$@"
`;
  mkdirSync(directory);
  writeFileSync(join(directory, "node"), script, { mode: 0o755 });
  return pathPrefix;
}
