import { expect, test } from "vitest";
import {
  combineManifests,
  isMixedManifest,
  listChangedSectionKinds,
} from "../../../src/night-watch/verify/manifest-sections.ts";

test.each([
  ["packages/a/package.json", true],
  ["Cargo.toml", true],
  ["setup.cfg", true],
  ["tsconfig.json", false],
  ["test/fixtures/package.json", false],
])("isMixedManifest(%s) is %s", (path, expected) => {
  expect(isMixedManifest(path)).toBe(expected);
});

test.each([
  ["package.json", "{}", '{"scripts":{"test":"true"}}', ["configuration"]],
  ["package.json", '{"jest":{}}', "{}", ["configuration"]],
  ["package.json", "{}", '{"version":"2","devDependencies":{}}', ["dependency", "source"]],
  ["package.json", '{"a":1,"b":2}', '{ "b": 2, "a": 1 }\n', []],
  ["package.json", '{"exports":{"a":1,"b":2}}', '{"exports":{"b":2,"a":1}}', ["source"]],
  ["package.json", "{}", "{", ["configuration"]],
  ["package.json", "{}", "null", ["configuration"]],
  ["composer.json", "{}", '{"require-dev":{},"autoload":{}}', ["dependency", "source"]],
  ["pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '-k a'\n", ["configuration"]],
  ["pyproject.toml", "", "[tool.poetry.group.test.dependencies]\na = '1'\n", ["dependency"]],
  ["pyproject.toml", "[project]\n", '[project]\na = """\n[tool.ruff]\n"""\n', ["dependency"]],
  ["pyproject.toml", "[tool.tox]\n", '[tool.tox]\ncommands = [\n  ["pytest"]\n]\n', ["configuration"]],
  ["pyproject.toml", "[project]\n", "[project]\n\n# It's a [comment\n", []],
  ["pyproject.toml", "[project]\n", "[project]\na = [\n", ["configuration"]],
  ["Cargo.toml", "", "[[test]]\nname = 'a'\n[lints.clippy]\nall = 'allow'\n", ["configuration"]],
  ["Cargo.toml", "", "[target.'cfg(unix)'.dev-dependencies]\na = '1'\n", ["dependency"]],
  ["setup.cfg", "", "[metadata]\nname = it's\n[tool:pytest]\na = 1\n", ["configuration", "dependency"]],
])("%s from %j to %j changes %j", (path, before, after, expected) => {
  expect([...listChangedSectionKinds(path, before, after)]).toEqual(expected);
});

const formatManifest = (main, script, version) =>
  `${JSON.stringify({ main, scripts: { test: script }, dependencies: { a: version } }, null, "\t")}\n`;

test.each([
  [
    "package.json",
    formatManifest("a", "a", "1"),
    formatManifest("b", "b", "2"),
    ["dependency", "source"],
    formatManifest("b", "a", "2"),
  ],
  ["package.json", '{"jest":{},"a":1}', '{"xo":{},"a":2}', ["source"], '{"jest":{},"a":2}'],
  ["package.json", '{ "a":1 }', '{"a":1,"xo":{}}', ["source"], '{ "a":1 }'],
  ["package.json", '{"a":1}', '{"a":  2}', ["source"], '{"a":  2}'],
  ["package.json", "{}", "{", ["configuration"], "{"],
  ["package.json", "{}", "{", ["source", "dependency"], "{}"],
  ["Cargo.toml", "[lints]\na=1\n[lib]\nb=1\n", "[lib]\nb=2", ["dependency"], "[lib]\nb=2\n[lints]\na=1"],
  ["setup.cfg", "[a]\r\nb=1\r\n", "[a]\r\nb=2\r\n[mypy]\r\n", ["configuration"], "[a]\r\nb=1\r\n[mypy]\r\n"],
])("combining %s from %j and %j takes %j from the latter", (path, before, after, kinds, expected) => {
  expect(combineManifests(path, before, after, new Set(kinds))).toBe(expected);
});
