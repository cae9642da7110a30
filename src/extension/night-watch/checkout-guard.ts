// Keeps a task's agents out of the user's checkout. A model tends to go there if the goal or an instruction names its path.

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { PathRewriter } from "../../night-watch/isolation/rewrite-paths.ts";
import { getVerificationRoot } from "../../night-watch/isolation/sibling-path.ts";
import type { Manifest } from "../../night-watch/state/manifest.ts";
import { expandHome, isPathInside, listAncestorDirectories } from "../../util/paths.ts";

interface ToolInput {
  path?: string;
  cwd?: string;
  command?: string;
}

export function guardCheckout(pi: ExtensionAPI, manifest: Manifest): void {
  const checkout = manifest.checkout.root;
  // If the checkout contains the home directory, the guard would block writes to unrelated files.
  if (manifest.config.inPlace || isPathInside(homedir(), checkout)) return;
  const copies = [getVerificationRoot(manifest), manifest.workspaceRoot];
  const rewriters = [checkout, `../${basename(checkout)}`].map(
    (path) => new PathRewriter(path, manifest.workspaceRoot),
  );
  const warnedCommands = new Set<string>();

  const isInCheckout = (path: string, cwd: string): boolean => {
    const requestedPath = resolve(cwd, expandHome(path.replace(/^@/, "")));
    const realPath = realpathSync(listAncestorDirectories(requestedPath).find(existsSync) ?? requestedPath);
    return isPathInside(realPath, checkout) && !copies.some((root) => isPathInside(realPath, root));
  };

  pi.on("tool_call", ({ toolName, input }, { cwd }) => {
    const { path, cwd: directory, command } = input as ToolInput;
    const copy = copies.find((root) => isPathInside(cwd, root)) ?? manifest.workspaceRoot;
    const advice = `${checkout} is the user's checkout and must not be modified. Your copy of it is ${copy}.`;
    const target = { edit: path, write: path, job_start: directory, until: directory }[toolName];
    if (typeof target === "string" && isInCheckout(target, cwd)) return { block: true, reason: advice };
    if (toolName !== "bash" || typeof command !== "string" || warnedCommands.has(command)) return undefined;
    const unquotedCommand = command.replace(/["'\\]/g, "");
    if (rewriters.every((rewriter) => rewriter.rewriteText(unquotedCommand) === unquotedCommand)) return undefined;
    warnedCommands.add(command);
    return { block: true, reason: `Not run. ${advice} If this command only reads from the checkout, send it again.` };
  });
}
