// The project's own pi extensions and settings, through which a worker could influence its reviewer.

import { globSync } from "node:fs";
import { join, resolve } from "node:path";
import { readPiJson } from "../../util/config-files.ts";
import { findChangedHashes, type Hashes, hashFiles, listFiles } from "./hashes.ts";

const PI_RESOURCES = ["extensions", "settings.json", "mcp.json", "SYSTEM.md", "APPEND_SYSTEM.md"];

/**
 * Returns the pi flags that keep a reviewer from loading what the worker wrote. If any project resource has changed,
 * the reviewer loads only the extensions that are unchanged.
 */
export async function getReviewerTrustArgs(originalHashes: Hashes, workspace: string): Promise<string[]> {
  const changed = findChangedHashes(originalHashes, await hashPiResources(workspace));
  if (changed.length === 0) return ["--approve"];
  const isIntact = (entry: string): boolean => !changed.some((path) => path === entry || path.startsWith(`${entry}/`));
  const entries = globSync([".pi/extensions/*.{js,ts}", ".pi/extensions/*/index.{js,ts}"], { cwd: workspace });
  const intact = entries.filter((entry) => isIntact(entry.split("/", 3).join("/")));
  return ["--no-approve", ...intact.flatMap((entry) => ["-e", join(workspace, entry)])];
}

export function hashPiResources(workspace: string): Promise<Hashes> {
  const paths = [...PI_RESOURCES, ...listPathsInSettings(workspace)].map((path) => resolve(workspace, ".pi", path));
  return hashFiles(
    workspace,
    paths.flatMap((path) => listFiles(workspace, path)),
  );
}

function listPathsInSettings(workspace: string): string[] {
  try {
    const { extensions, packages } = readPiJson(join(workspace, ".pi/settings.json"));
    const sources = [extensions, packages].flat().map((entry) => (entry as { source?: unknown })?.source ?? entry);
    return sources.filter((source) => typeof source === "string");
  } catch {
    // pi loads nothing from settings that it cannot read either.
    return [];
  }
}
