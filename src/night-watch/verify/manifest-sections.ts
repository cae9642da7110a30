// Splits a manifest such as package.json into runner configuration, dependencies and source.
import { posix } from "node:path";

import { ignoreErrors } from "../../util/errors.ts";
import { isFixture } from "./file-kinds.ts";

export type SectionKind = "configuration" | "dependency" | "source";

/** A top-level JSON key with its serialized value, or a TOML or INI header with its lines. */
interface Section {
  name: string;
  kind: SectionKind;
  text: string;
}

const SECTION_KINDS: readonly SectionKind[] = ["configuration", "dependency", "source"];
const MIXED_MANIFESTS = new Set(["package.json", "composer.json", "pyproject.toml", "Cargo.toml", "setup.cfg"]);

const CONFIGURATION_KEY =
  /^(scripts|wireit|jest|jest-junit|vitest|mocha|jasmine|ava|tap|tsd|c8|nyc|xo|standard|eslintConfig|eslintIgnore|jshintConfig|prettier|stylelint|babel|lint-staged|autoload-dev)$/;
const DEPENDENCY_KEY =
  /^(\w*[dD]ependencies(Meta)?|overrides|resolutions|workspaces|catalogs?|packageManager|devEngines|pnpm|require(-dev)?|repositories|conflict|replace|provide|minimum-stability|prefer-stable)$/;
const CONFIGURATION_HEADERS = [
  /^(tool[.:])?(pytest|coverage|tox|testenv|nosetests|ruff|mypy|(based)?pyright|ty|pyrefly|pylint|flake8|pycodestyle|pydocstyle|black|isort|bandit|codespell|poe|taskipy)([.:_-]|$)/,
  /^tool\.(hatch\.envs|pdm\.scripts|rye\.scripts|pixi\.tasks)(\.|$)/,
  /^(test|bench|(workspace\.)?lints|profile\.test)(\.|$)/,
  // Dotted keys under these headers can configure any runner.
  /^(tool|aliases)$/,
];

/** Matches strings, comments and brackets, so that a bracket inside a value is not taken for a header. */
const TOML_TOKEN = /"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*|[[\]{}"']/gs;
const HEADER = /^[ \t]*\[\[?([^\]\n]*)\]/;

export function isMixedManifest(path: string): boolean {
  return MIXED_MANIFESTS.has(posix.basename(path)) && !isFixture(path);
}

/** Formatting and comment lines are not changes. Text that cannot be parsed is a configuration change. */
export function listChangedSectionKinds(path: string, before: string, after: string): Set<SectionKind> {
  if (before === after) return new Set();
  const beforeSections = parseSections(path, before);
  const afterSections = parseSections(path, after);
  if (!beforeSections || !afterSections) return new Set(["configuration"]);
  return new Set(
    SECTION_KINDS.filter((kind) => normalizeSections(beforeSections, kind) !== normalizeSections(afterSections, kind)),
  );
}

/** Returns a manifest with the sections of `kindsFromAfter` from `after`, and all other sections from `before`. */
export function combineManifests(
  path: string,
  before: string,
  after: string,
  kindsFromAfter: ReadonlySet<SectionKind>,
): string {
  const changedKinds = listChangedSectionKinds(path, before, after);
  // A change of formatting alone goes with the source.
  if (changedKinds.size === 0) return kindsFromAfter.has("source") ? after : before;
  if (changedKinds.isSubsetOf(kindsFromAfter)) return after;
  if (changedKinds.isDisjointFrom(kindsFromAfter)) return before;

  // More than one kind changed, so both texts can be parsed.
  const sections = mergeSections(parseSections(path, before) ?? [], parseSections(path, after) ?? [], kindsFromAfter);
  const newline = after.includes("\r\n") ? "\r\n" : "\n";
  const text = path.endsWith(".json")
    ? formatJson(sections, after).replaceAll("\n", newline)
    : sections.map((section) => section.text.replace(/(?<=[^\n])$/, newline)).join("");
  return text.trimEnd() + after.slice(after.trimEnd().length);
}

/** Keeps the order within each kind, which TOML's arrays of tables depend on. */
function mergeSections(before: Section[], after: Section[], kindsFromAfter: ReadonlySet<SectionKind>): Section[] {
  const retained = before.filter(({ kind }) => !kindsFromAfter.has(kind));
  const merged = after.flatMap((section) => {
    if (kindsFromAfter.has(section.kind)) return [section];
    const index = retained.findIndex(({ kind }) => kind === section.kind);
    return index === -1 ? [] : retained.splice(index, 1);
  });
  return [...merged, ...retained];
}

function formatJson(sections: Section[], original: string): string {
  const indentation = /^[ \t]+(?=")/m.exec(original)?.[0];
  const entries = sections.map(({ name, text }) => [name, JSON.parse(text)]);
  return JSON.stringify(Object.fromEntries(entries), null, indentation);
}

function normalizeSections(sections: Section[], kind: SectionKind): string {
  const selected = sections.filter((section) => section.kind === kind);
  const contents = selected.map(({ name, text }) => {
    const lines = text.split("\n").map((line) => line.trimEnd());
    return [name, ...lines.filter((line) => !/^\s*([#;]|$)/.test(line))].join("\n");
  });
  return JSON.stringify(contents.sort());
}

function parseSections(path: string, text: string): Section[] | undefined {
  if (path.endsWith(".json")) return parseJsonSections(text);
  const offsets = path.endsWith(".toml") ? findTomlHeaderOffsets(text) : findIniHeaderOffsets(text);
  if (!offsets) return undefined;
  const sections = offsets.map((offset, index): Section => {
    const sectionText = text.slice(offset, offsets[index + 1]);
    const name = (HEADER.exec(sectionText)?.[1] ?? "").replace(/["'\s]/g, "");
    const isConfiguration = CONFIGURATION_HEADERS.some((pattern) => pattern.test(name));
    return { name, kind: isConfiguration ? "configuration" : "dependency", text: sectionText };
  });
  return [{ name: "", kind: "dependency", text: text.slice(0, offsets[0]) }, ...sections];
}

function parseJsonSections(text: string): Section[] | undefined {
  const manifest: unknown = ignoreErrors(() => JSON.parse(text.trim()));
  if (typeof manifest !== "object" || manifest === null || Array.isArray(manifest)) return undefined;
  return Object.entries(manifest).map(([name, value]) => ({
    name,
    kind: classifyJsonKey(name),
    text: JSON.stringify(value),
  }));
}

function classifyJsonKey(key: string): SectionKind {
  if (CONFIGURATION_KEY.test(key)) return "configuration";
  return DEPENDENCY_KEY.test(key) ? "dependency" : "source";
}

function findIniHeaderOffsets(text: string): number[] {
  return [...text.matchAll(/^\[/gm)].map((match) => match.index);
}

/** Returns undefined if a string or a bracket is not closed. */
function findTomlHeaderOffsets(text: string): number[] | undefined {
  const offsets: number[] = [];
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(TOML_TOKEN)) {
    if (token === '"' || token === "'") return undefined;
    if (token === "[" && depth === 0) {
      const lineOffset = text.lastIndexOf("\n", index) + 1;
      if (text.slice(lineOffset, index).trim() === "") offsets.push(lineOffset);
    }
    if (token === "[" || token === "{") depth++;
    if (token === "]" || token === "}") depth--;
    if (depth < 0) return undefined;
  }
  return depth === 0 ? offsets : undefined;
}
