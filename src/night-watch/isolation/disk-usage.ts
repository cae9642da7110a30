// How much disk space a task takes.

import { lstatSync, readdirSync } from "node:fs";
import { ignoreErrors } from "../../util/errors.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { Manifest } from "../state/manifest.ts";
import { getMirrorPath } from "../state/mirror.ts";
import { getTemplateDirectory, getVerificationRoot } from "./sibling-path.ts";

const BLOCK_BYTES = 512;

/** Returns the bytes that `clean` would free. */
export function measureDiskUsage(task: TaskDirectory, manifest: Manifest): number {
  const copies = [manifest.workspaceRoot, getVerificationRoot(manifest), getTemplateDirectory(manifest)];
  const directories = [task.path, getMirrorPath(task), ...(manifest.config.inPlace ? [] : copies)];
  return directories.reduce((bytes, directory) => bytes + measurePath(directory), 0);
}

function measurePath(path: string): number {
  const stats = ignoreErrors(() => lstatSync(path));
  if (!stats) return 0;
  // A git object that is linked to the user's takes no space of its own.
  if (!stats.isDirectory()) return stats.nlink > 1 ? 0 : stats.blocks * BLOCK_BYTES;
  const names = ignoreErrors(() => readdirSync(path)) ?? [];
  return names.reduce((bytes, name) => bytes + measurePath(`${path}/${name}`), stats.blocks * BLOCK_BYTES);
}
