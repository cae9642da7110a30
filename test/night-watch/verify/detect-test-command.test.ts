import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { detectTestCommand } from "../../../src/night-watch/verify/detect-test-command.ts";
import { createTempDirectory } from "../../temp-environment.ts";

const PACKAGE = { "package.json": '{"scripts":{"test":"vitest"}}' };

test.each([
  [PACKAGE, "npm test"],
  [{ ...PACKAGE, "pnpm-lock.yaml": "" }, "pnpm test"],
  [{ ...PACKAGE, "bun.lock": "" }, "bun run test"],
  [{ "package.json": '\uFEFF{"packageManager":"yarn@4.0.0","scripts":{"test":"jest"}}', "yarn.lock": "" }, "yarn test"],
  [{ "package.json": '{"scripts":{"test":"echo \\"Error: no test specified\\" && exit 1"}}' }, undefined],
  [{ "package.json": "{", "Cargo.toml": "" }, "cargo test"],
  [{ "go.mod": "", Makefile: "test:\n" }, "go test ./..."],
  [{ "pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": "" }, "uv run pytest"],
  [{ "tests/unit/test_a.py": "", "poetry.lock": "" }, "poetry run pytest"],
  [{ "pytest.ini": "", ".venv/bin/python": "" }, ".venv/bin/python -m pytest"],
  [{ "pyproject.toml": "[project]", Makefile: "check: all\ntest: all\n" }, "make test"],
  [{ Makefile: "test := 1\ncheck:\n" }, "make check"],
  [{ Makefile: "all:\n" }, undefined],
])("the test command of %j is %s", async (files, expected) => {
  const directory = createTempDirectory();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
  expect(await detectTestCommand(directory)).toBe(expected);
});
