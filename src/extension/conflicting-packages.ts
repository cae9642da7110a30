// The packages that pi-nightjar replaces register the same tools and commands. pi's conflict error names no fix, so
// this module prints the command that removes each of them.
import { readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { quoteShellArgument } from "../process/shell.ts";
import { formatSingleLine } from "../text/sanitize.ts";
import { ignoreErrors } from "../util/errors.ts";
import { listDirectory } from "../util/files.ts";
import { expandHome, getAgentDirectory } from "../util/paths.ts";
import { showText } from "./ui/commands.ts";

/** Matches a replaced package at the end of an npm name, git URL or path, with an optional version or ref. */
const REPLACED_PACKAGE_PATTERN = /(?:^|[:/])(pi-night-watch|pi-awaken|pi-until)(?:-joe)?(?:\.git)?\/?(?:[@#][^@#]*)?$/;
const REMOTE_SOURCE_PATTERN = /^[a-z]+:/;
const MAX_LINE_CHARS = 1000;

const PackageEntry = v.union([
  v.pipe(
    v.string(),
    v.transform((source) => ({ source, extensions: undefined })),
  ),
  v.object({ source: v.string(), extensions: v.optional(v.array(v.string())) }),
]);
const PiSettings = v.object({ packages: v.array(PackageEntry) });
const PackageJson = v.object({ name: v.string() });

export function registerConflictWarning(pi: ExtensionAPI): void {
  // On a tool conflict pi exits after loading every extension, and before any event.
  const warnOnExit = (code: number): void => {
    const warning = code === 1 && formatConflictWarning(process.cwd());
    if (warning) console.error(warning);
  };
  process.once("exit", warnOnExit);
  pi.on("session_start", (_, ctx) => {
    process.off("exit", warnOnExit);
    const warning = formatConflictWarning(ctx.isProjectTrusted() ? ctx.cwd : undefined);
    if (warning) showText(ctx, warning, "warning");
  });
}

function formatConflictWarning(projectDirectory: string | undefined): string {
  const lines = [
    ...listConflicts(getAgentDirectory(), "pi remove"),
    ...(projectDirectory ? listConflicts(join(projectDirectory, ".pi"), "pi remove -l") : []),
  ];
  return lines.map((line) => formatSingleLine(line, MAX_LINE_CHARS)).join("\n");
}

/** Returns a warning line for each replaced package in the `settings.json` or `extensions/` of `configDirectory`. */
function listConflicts(configDirectory: string, removeCommand: string): string[] {
  const packages = tryReadJson(join(configDirectory, "settings.json"), PiSettings)?.packages ?? [];
  const installed = packages
    .filter(({ extensions }) => extensions?.length !== 0)
    .map(({ source }) => (REMOTE_SOURCE_PATTERN.test(source) ? source : resolve(configDirectory, expandHome(source))))
    .map((source) => ({ source, fix: `Remove it with: ${removeCommand} ${quoteShellArgument(source)}` }));
  const copied = listDirectory(join(configDirectory, "extensions"))
    .map((name) => join(configDirectory, "extensions", name))
    .map((source) => ({ source, fix: `Move ${source} out of that directory.` }));
  return [...installed, ...copied].flatMap(({ source, fix }) => {
    const name = REPLACED_PACKAGE_PATTERN.exec(getPackageName(source))?.[1];
    return name ? `pi-nightjar replaces ${name}, and the two conflict. ${fix}` : [];
  });
}

/** For a local path, prefers the name in `package.json`, because the directory can have any name. */
function getPackageName(source: string): string {
  if (REMOTE_SOURCE_PATTERN.test(source)) return source;
  return tryReadJson(join(source, "package.json"), PackageJson)?.name ?? basename(source).replace(/\.[jt]s$/, "");
}

/** Returns undefined for a missing or invalid file. pi reads the same files and reports their errors. */
function tryReadJson<T>(path: string, schema: v.GenericSchema<unknown, T>): T | undefined {
  return ignoreErrors(() => v.parse(schema, JSON.parse(readFileSync(path, "utf8").trim())));
}
