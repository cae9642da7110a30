// In a user namespace, root's files appear to belong to "nobody", and ssh exits if its configuration includes such a
// file. The sandbox therefore replaces each included file with a copy that belongs to the user.

import { globSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ignoreErrors } from "../../../util/errors.ts";
import { createDirectory, writeAtomic } from "../../../util/files.ts";
import type { FileOverride } from "./command.ts";

const SYSTEM_CONFIG_FILE = "/etc/ssh/ssh_config";
const INCLUDE_DIRECTIVE = /^[ \t]*Include[ \t=]+(.+)$/gim;

/** Copies the files that `configFile` includes, directly or indirectly, to `outputDirectory`. */
export function copySshIncludes(outputDirectory: string, configFile: string = SYSTEM_CONFIG_FILE): FileOverride[] {
  const overrides: FileOverride[] = [];
  const files = new Set([configFile]);
  // The iteration also visits the files that it adds.
  for (const file of files) {
    const text = ignoreErrors(() => readFileSync(file, "utf8"));
    if (text === undefined) continue;
    for (const includedFile of listIncludedFiles(text, dirname(configFile))) files.add(includedFile);
    if (file === configFile) continue;
    const source = join(outputDirectory, String(overrides.length));
    createDirectory(outputDirectory);
    writeAtomic(source, text);
    overrides.push({ source, target: file });
  }
  return overrides;
}

function listIncludedFiles(configText: string, baseDirectory: string): string[] {
  const patterns = Array.from(configText.matchAll(INCLUDE_DIRECTIVE), ([, list = ""]) => list.trim().split(/\s+/));
  const paths = globSync(patterns.flat().map((pattern) => resolve(baseDirectory, pattern.replaceAll('"', ""))));
  return paths.flatMap((path) => ignoreErrors(() => realpathSync(path)) ?? []);
}
