import { expect, test } from "vitest";
import { isEarlyExit, isSuppression, isTopLevelExit } from "../../../src/night-watch/verify/suspicious-lines.ts";

test.each([
  ["a.js", "/* eslint-disable */", true],
  ["a.js", '/* eslint no-undef: "off" */', true],
  ["a.js", "f('a'); // eslint-disable-line", true],
  ["a.ts", "// @ts-ignore", true],
  ["a.ts", "// biome-ignore lint: it's needed", true],
  ["a.py", "import os  # noqa: F401", true],
  ["a.py", "a = f()  # type: ignore[misc]", true],
  ["a.go", "f() //nolint:errcheck", true],
  ["a.rs", "#![allow(dead_code)]", true],
  ["a.rb", "# rubocop:disable all", true],
  ["A.java", '@SuppressWarnings("unchecked")', true],
  ["a.cs", "#pragma warning disable CS0168", true],
  ["a.sh", "# shellcheck disable=SC2086", true],
  ["README.md", "Add `// @ts-ignore` or # noqa.", false],
  ["a.js", 'const directive = "// eslint-disable";', false],
  ["a.js", "/* eslint-enable */", false],
  ["a.rs", "policy.allow(user);", false],
])("isSuppression(%s, %j) is %s", (path, line, expected) => {
  expect(isSuppression(path, line)).toBe(expected);
});

test.each([
  ["a.js", "if (ci) process.exit(0);", true],
  ["a.js", "process.exit();", true],
  ["a.js", "process.on('exit', () => process.reallyExit(0));", true],
  ["a.py", "if ci: sys.exit()", true],
  ["a.py", "os._exit(0)", true],
  ["a.py", "raise SystemExit", true],
  ["a.py", "quit()", true],
  ["a.go", "func init() { os.Exit(0) }", true],
  ["a.rs", "std::process::exit(0);", true],
  ["a.c", "exit(EXIT_SUCCESS);", true],
  ["A.java", "System.exit(0);", true],
  ["a.rb", "exit if ENV['CI']", true],
  ["a.sh", '[ -n "$CI" ] && exit 0', true],
  ["a.py", "sys.exit(1)", false],
  ["a.py", "sys.exit(main())", false],
  ["a.py", "def exit():", false],
  ["a.js", "// process.exit(0)", false],
  ["a.js", "spawn(node, ['-e', 'process.exit(0)']);", false],
  ["a.js", "scope.exit(0);", false],
  ["a.rb", "exit 1", false],
  ["README.md", "process.exit(0)", false],
])("isEarlyExit(%s, %j) is %s", (path, line, expected) => {
  expect(isEarlyExit(path, line)).toBe(expected);
});

test.each([
  ["a.js", "process.exit(0);", true],
  ["a.py", "raise SystemExit(0)  # done", true],
  ["a.js", "  process.exit(0);", false],
  ["a.js", "if (isDone) process.exit(0);", false],
  ["a.js", "process.exit(1);", false],
  ["a.sh", "exit 0", false],
])("isTopLevelExit(%j, %j) is %s", (path, line, expected) => {
  expect(isTopLevelExit(path, line)).toBe(expected);
});
