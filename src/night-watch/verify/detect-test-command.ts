// Detects a project's test command, for a task that was given no criteria.

import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { detect } from "package-manager-detector";
import { findExecutable } from "../../process/executables.ts";
import { ignoreErrors } from "../../util/errors.ts";

/** The script that `npm init` writes. */
const PLACEHOLDER_SCRIPT = /no test specified/;
/** `bun test` and `deno test` start the built-in test runner instead of the script. */
const SCRIPT_COMMANDS: Record<string, string> = { bun: "bun run test", deno: "deno task test" };
const PYTEST_CONFIG_FILES = ["pyproject.toml", "setup.cfg", "tox.ini"];
const PYTEST_FILES = "{pytest.ini,conftest.py,test_*.py,{test,tests}/**/{test_*,*_test}.py}";

/** Returns the command of the first convention that `directory` follows. */
export async function detectTestCommand(directory: string): Promise<string | undefined> {
  const script = readPackageScripts(directory).test;
  if (script && !PLACEHOLDER_SCRIPT.test(script)) {
    const { name = "npm" } = (await detect({ cwd: directory })) ?? {};
    return SCRIPT_COMMANDS[name] ?? `${name} test`;
  }
  if (existsSync(join(directory, "Cargo.toml"))) return "cargo test";
  if (existsSync(join(directory, "go.mod"))) return "go test ./...";
  return detectPytestCommand(directory) ?? detectMakeCommand(directory);
}

export function readPackageScripts(directory: string): Record<string, string> {
  return ignoreErrors(() => JSON.parse(readProjectFile(directory, "package.json")).scripts) ?? {};
}

function detectPytestCommand(directory: string): string | undefined {
  const isConfigured = PYTEST_CONFIG_FILES.some((name) =>
    /^\[(tool[.:])?pytest/m.test(readProjectFile(directory, name)),
  );
  if (!isConfigured && globSync(PYTEST_FILES, { cwd: directory }).length === 0) return undefined;
  if (existsSync(join(directory, "uv.lock"))) return "uv run pytest";
  if (existsSync(join(directory, "poetry.lock"))) return "poetry run pytest";
  const python = [".venv/bin/python", "venv/bin/python"].find((path) => existsSync(join(directory, path)));
  return python || !findExecutable("pytest") ? `${python ?? "python3"} -m pytest` : "pytest";
}

function detectMakeCommand(directory: string): string | undefined {
  const rules = ["GNUmakefile", "makefile", "Makefile"].map((name) => readProjectFile(directory, name)).join("\n");
  const target = ["test", "check"].find((name) => new RegExp(`^${name} *:(?!=)`, "m").test(rules));
  return target && `make ${target}`;
}

function readProjectFile(directory: string, name: string): string {
  return ignoreErrors(() => new TextDecoder().decode(readFileSync(join(directory, name)))) ?? "";
}
