import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isInstalled, parseOutput, runCollector } from "./run-collector.ts";

// If rustup provides cargo, it does not find its toolchains from a temporary HOME without this variable.
const ENV = { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"), CARGO_NET_OFFLINE: "true" };
const MANIFEST = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n';

describe.skipIf(!isInstalled("cargo"))("cargo", () => {
  test("reports unit, integration and documentation tests", async () => {
    const files = {
      "Cargo.toml": MANIFEST,
      "src/lib.rs": `
/// \`\`\`ignore
/// calc::add();
/// \`\`\`
pub fn add() {}

#[cfg(test)]
mod tests {
    #[test] fn adds() {}
    #[test] #[should_panic] fn overflows() { panic!() }
    #[test] #[ignore = "slow"] fn rounds() {}
    #[test] fn divides() {
        println!("running 1 test\\ntest inner ... ok\\n\\ntest result: ok. 1 passed; 0 failed;");
        panic!("division is wrong");
    }
}`,
      "tests/api.rs": "#[test] fn adds() {}",
    };
    const result = await runCollector("cargo test --no-fail-fast", files, ENV);
    expect(result.statuses).toEqual({
      "calc (src/lib.rs) > tests::adds": "passed",
      "calc (src/lib.rs) > tests::overflows": "passed",
      "calc (src/lib.rs) > tests::rounds": "skipped",
      "calc (src/lib.rs) > tests::divides": "failed",
      "tests/api.rs > adds": "passed",
      "calc (doc) > src/lib.rs - add": "skipped",
    });
    expect(result.getTest("calc (src/lib.rs) > tests::divides").output).toContain("division is wrong");
    expect(result.getTest("tests/api.rs > adds").file).toBe("tests/api.rs");
    expect(result.loadErrors).toEqual([]);
  });

  test("reports a compiler error as a load error", async () => {
    const files = { "Cargo.toml": MANIFEST, "src/lib.rs": "#[test] fn adds() { missing_function() }" };
    const result = await runCollector("cargo test --lib", files, ENV);
    expect(result.tests).toEqual([]);
    expect(result.loadErrors).toEqual([
      { file: "src/lib.rs", output: expect.stringContaining("missing_function"), isCompilerError: true },
    ]);
  });
});

test("reads a status that --nocapture separates from its name, and continues after a crashed binary", async () => {
  const result = await parseOutput(`
     Running tests/a.rs (target/debug/deps/a-0123456789abcdef)

running 2 tests
test prints ... first line
second line
ok
test aborts ... error: test failed, to rerun pass \`--test a\`
     Running tests/b.rs (target/debug/deps/b-0123456789abcdef)

running 1 test
test adds ... ok
`);
  expect(result.statuses).toEqual({
    "tests/a.rs > prints": "passed",
    "tests/a.rs > aborts": "failed",
    "tests/b.rs > adds": "passed",
  });
});
