// A package's executables are not on PATH. `<agent dir>/bin` is, for pi's bash tool and for jobs, so shims go there.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { getNodePath } from "../process/executables.ts";
import { quoteShellArgument } from "../process/shell.ts";
import { ignoreNotFound } from "../util/errors.ts";
import { createDirectory, writeAtomic } from "../util/files.ts";
import { getAgentDirectory, getDistPath } from "../util/paths.ts";

const EXECUTABLE_NAMES = ["night-watch", "pi-jobs", "pi-wake"];

export function getShimPath(name: string): string {
  return join(getAgentDirectory(), "bin", name);
}

export function registerShims(pi: ExtensionAPI): void {
  pi.on("session_start", () => {
    for (const name of EXECUTABLE_NAMES) {
      const script = buildShimScript(name);
      if (ignoreNotFound(() => readFileSync(getShimPath(name), "utf8")) === script) continue;
      createDirectory(dirname(getShimPath(name)));
      writeAtomic(getShimPath(name), script, { mode: 0o700 });
    }
  });
}

/** The script falls back to `node` on PATH, because an upgrade can remove the current Node executable. */
function buildShimScript(name: string): string {
  return `#!/bin/sh
node=${quoteShellArgument(getNodePath())}
[ -x "$node" ] || node=node
exec "$node" ${quoteShellArgument(getDistPath(`bin/${name}.cjs`))} "$@"
`;
}
