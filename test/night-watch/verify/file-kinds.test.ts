import { expect, test } from "vitest";
import { createFileClassifier, isGeneratedFile } from "../../../src/night-watch/verify/file-kinds.ts";

const PATHS_BY_KIND = {
  test: `test.js tests/a.py tests/README.md t/add.t features/login.feature cli.bats src/App.cy.tsx pkg/a_test.go
    pkg/test_a.py src/tests.rs src/FooTest.java App.Tests/Foo.cs index.test-d.ts src/a.test.ts src/a.spec.mjs
    spec/support/user.rb src/__snapshots__/a.ts.snap out.golden expected_output.txt test-parser.js run-tests.sh
    pkg/testdata/go.mod test/fixtures/app/package.json test/cases/a/yarn.lock app/src/androidTest/A.kt src/test-utils.ts`,
  configuration: `Makefile lib/CMakeLists.txt tests/conftest.py .mocharc.json vitest.config.ts jest.e2e.config.js tox.ini
    eslint-suppressions.json .eslintignore phpstan-baseline.neon .rubocop_todo.yml tsconfig.build.json scripts/verify.sh`,
  dependency: `package-lock.json pnpm-lock.yaml bun.lockb Cargo.lock uv.lock go.mod go.sum requirements-dev.txt
    requirements/test.txt tests/requirements.txt Gemfile package.json pyproject.toml patches/a+1.0.patch`,
  documentation: "README.md LICENSE spec.md specs/002-x/tasks.md specs/plan.md docs/test-plan.md docs/guide.txt",
  source: `src/contest.js src/latest.ts latest/a.ts src/check.js src/test-results.ts src/snap.ts src/expected.ts
    src/spec.rs src/Contest.java src/file-lock.ts openapi-spec.json specs/002-x/api.yaml .github/workflows/test.yml
    src/history.ts src/words.txt src/features/cart.ts`,
};

const classifyFile = createFileClassifier({ testFiles: [], scripts: [] });

test.each(Object.entries(PATHS_BY_KIND).flatMap(([kind, paths]) => paths.split(/\s+/).map((path) => [path, kind])))(
  "%s is classified as %s",
  (path, expected) => {
    expect(classifyFile(path)).toBe(expected);
  },
);

test.each([
  ["qa/.hidden/a.txt", "test"],
  ["checks/a.md", "test"],
  ["src/a.check.js", "test"],
  ["qa-tools/a.js", "source"],
  ["test/a.js", "test"],
  ["test.js", "test"],
  ["gate.sh", "configuration"],
  ["pkg/gate.sh", "source"],
])("with testFiles and scripts, %s is classified as %s", (path, expected) => {
  const options = { testFiles: ["qa", "./checks/", "**/*.check.js"], scripts: ["./gate.sh", "test.js"] };
  expect(createFileClassifier(options)(path)).toBe(expected);
});

test.each([
  ["yarn.lock", true],
  ["dist/index.js", true],
  ["api/a.pb.go", true],
  ["src/build.ts", false],
])("isGeneratedFile(%s) is %s", (path, expected) => {
  expect(isGeneratedFile(path)).toBe(expected);
});
