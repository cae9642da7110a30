// Reads the files that users edit: goals, configs and settings.

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { getErrorMessage, ignoreNotFound } from "./errors.ts";
import { createLimitError, LIMITS } from "./limits.ts";
import { getAgentDirectory } from "./paths.ts";
import { formatSuggestion } from "./suggest.ts";

const COMMENTS = /\/\/[^\r\n]*|\/\*.*?\*\//gs;

/** Decodes UTF-8, with or without a byte order mark. Throws an error that names `source` for any other encoding. */
export function decodeText(bytes: Uint8Array, source: string): string {
  try {
    // UTF-16 without a byte order mark can be valid UTF-8, but contains NUL bytes.
    if (!bytes.includes(0)) return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {}
  throw new Error(`${source} is not UTF-8 text. Save it as UTF-8.`);
}

/** Parses JSON with comments and trailing commas. Returns {} if the file is missing, blank or only comments. */
async function readJsonWithComments(path: string): Promise<unknown> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return {};
  if (!stats.isFile()) throw new Error(`${path} is not a file.`);
  if (stats.size > LIMITS.configBytes) throw createLimitError(path, LIMITS.configBytes, "bytes");
  const text = decodeText(readFileSync(path), path);
  const { default: json5 } = await import("json5");
  try {
    return text.replace(COMMENTS, "").trim() === "" ? {} : json5.parse(text);
  } catch (error) {
    throw new Error(`${path} is not valid JSON: ${getErrorMessage(error).replace("JSON5: ", "")}`);
  }
}

type ParsedKeys<Entries extends v.ObjectEntries> = v.InferOutput<v.ObjectSchema<Entries, undefined>>;

/** Validates `input` against `entries`. Null and "" count as unset. An unknown key throws with a suggestion. */
function parseConfigKeys<Entries extends v.ObjectEntries>(
  input: unknown,
  entries: Entries,
  source: string,
): ParsedKeys<Entries> {
  if (typeof input !== "object" || input === null || Array.isArray(input)) {
    throw new Error(`${source} must hold an object, such as {}.`);
  }
  const knownKeys = Object.keys(entries);
  const unknownKey = Object.keys(input).find((key) => !knownKeys.includes(key));
  if (unknownKey !== undefined) {
    throw new Error(`${source}: unknown key ${JSON.stringify(unknownKey)}. ${formatSuggestion(unknownKey, knownKeys)}`);
  }
  const specified = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null && value !== ""));
  const result = v.safeParse(v.object(entries), specified);
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new Error(`${source}: ${v.getDotPath(issue)} ${issue.message}, not ${issue.received}.`);
}

/** Reads and validates a config file. Each schema message must complete "<key> ...", as in "must be a number". */
export async function readConfigFile<Entries extends v.ObjectEntries>(
  path: string,
  entries: Entries,
): Promise<ParsedKeys<Entries>> {
  return parseConfigKeys(await readJsonWithComments(path), entries, path);
}

const Section = v.optional(v.unknown(), {});
const SECTIONS = { tasks: Section, jobs: Section, watches: Section };
const TOP_LEVEL_KEYS = { ...SECTIONS, notify: v.optional(v.string("must be a command")) };

const getSettingsPath = (): string => join(getAgentDirectory(), "nightjar.json");

export function readGlobalSettings(): Promise<ParsedKeys<typeof TOP_LEVEL_KEYS>> {
  return readConfigFile(getSettingsPath(), TOP_LEVEL_KEYS);
}

/** Reads and validates the section `name` of the user's `nightjar.json`. */
export async function readSettings<Entries extends v.ObjectEntries>(
  name: keyof typeof SECTIONS,
  entries: Entries,
): Promise<ParsedKeys<Entries>> {
  return parseConfigKeys((await readGlobalSettings())[name], entries, `${getSettingsPath()}, under "${name}"`);
}

/** Reads one of pi's JSON files. A missing file is an empty object. */
export function readPiJson(path: string): Record<string, unknown> {
  try {
    return { ...ignoreNotFound(() => JSON.parse(decodeText(readFileSync(path), path))) };
  } catch (error) {
    throw new Error(`Cannot read ${path}: ${getErrorMessage(error)}`);
  }
}
