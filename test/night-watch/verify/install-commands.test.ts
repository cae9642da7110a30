import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findInstallCommands } from "../../../src/night-watch/verify/install-commands.ts";

const PACKAGE = '{"dependencies":{"a":"1"}}';
const VIRTUAL_ENVIRONMENT = { ".venv/pyvenv.cfg": "", ".venv/bin/pip": "" };

/** The parent of the returned root holds a lockfile and a virtual environment, which must not be used. */
function createProject(files) {
  const parent = mkdtempSync(join(tmpdir(), "install-commands-"));
  onTestFinished(() => rmSync(parent, { recursive: true }));
  const root = join(parent, "project");
  for (const [path, text] of Object.entries({ ...files, "../yarn.lock": "", "../.venv/pyvenv.cfg": "" })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

test.each([
  [{ "package.json": PACKAGE, "package-lock.json": "" }, true, [".: npm ci"]],
  [{ "package.json": PACKAGE, "package-lock.json": "" }, false, [".: npm i"]],
  [{ "package.json": PACKAGE }, true, [".: npm i --no-package-lock"]],
  [
    { "package.json": '{"workspaces":["./p/*"]}', "p/a/package.json": PACKAGE, "yarn.lock": "" },
    true,
    [".: yarn install --frozen-lockfile"],
  ],
  [
    { "pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "p/package.json": PACKAGE },
    true,
    [".: CI=true pnpm i --frozen-lockfile"],
  ],
  [{ "pnpm-lock.yaml": "" }, false, [".: CI=true pnpm i --no-frozen-lockfile"]],
  [{ "a/package-lock.json": "", "b/bun.lock": "" }, true, ["a: npm ci", "b: bun install --frozen-lockfile"]],
  [{ "esm/package.json": '{"type":"module"}', "test/fixtures/package.json": PACKAGE }, true, []],
  [{ "uv.lock": "", "p/pyproject.toml": "" }, true, [".: uv sync --inexact --locked"]],
  [{ "poetry.lock": "", "pyproject.toml": "" }, true, [".: poetry install --no-interaction"]],
  [{ "Gemfile.lock": "", Gemfile: "" }, true, [".: bundle install"]],
  [{ "api/composer.lock": "" }, true, ["api: composer install --no-interaction"]],
  [
    { ...VIRTUAL_ENVIRONMENT, "a b/requirements.txt": "" },
    true,
    [".: ./.venv/bin/python -m pip install -r './a b/requirements.txt'"],
  ],
  [{ ...VIRTUAL_ENVIRONMENT, "pyproject.toml": "[project]" }, true, [".: ./.venv/bin/python -m pip install -e ./"]],
  [{ ...VIRTUAL_ENVIRONMENT, "pyproject.toml": "[tool.ruff]" }, true, []],
  [{ "env/pyvenv.cfg": "", "setup.py": "" }, true, [".: uv pip install --python ./env/bin/python -e ./"]],
  [{ "requirements.txt": "" }, true, []],
  [{ "Cargo.toml": "", "Cargo.lock": "", "go.mod": "" }, true, []],
])("changing %j (tracked: %s) needs %j", async (files, isTracked, expected) => {
  const commands = await findInstallCommands(createProject(files), Object.keys(files), () => isTracked);
  expect(commands.map(({ directory, command }) => `${directory}: ${command}`)).toEqual(expected);
});

test("pip does not install through a link to a virtual environment outside the root", async () => {
  const root = createProject({ "requirements.txt": "" });
  symlinkSync("../.venv", join(root, ".venv"));
  expect(await findInstallCommands(root, ["requirements.txt"], () => true)).toEqual([]);
});
