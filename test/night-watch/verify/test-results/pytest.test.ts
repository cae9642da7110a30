import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isInstalled, runCollector } from "./run-collector.ts";

// A pytest installed with `pip install --user` or pipx is not found from a temporary HOME without this variable.
const ENV = { PYTHONUSERBASE: process.env.PYTHONUSERBASE ?? join(homedir(), ".local") };
const FILES = {
  "tests/test_math.py": `
import pytest

class TestMath:
    @pytest.mark.parametrize("text", ["a::b", "<1.5>"])
    def test_parses(self, text): pass

    def test_divides(self):
        print("TAP version 13\\nok 1 - nested\\n1..1")
        assert False, "division is wrong"

@pytest.mark.skip
def test_rounds(): pass
`,
  "tests/test_broken.py": "import missing_module\n",
  "tests/test_other.py": "def test_other(): pass\n",
};

describe.skipIf(!isInstalled("pytest"))("pytest", () => {
  test.each([
    ["with the plugin", "pytest"],
    ["from the JUnit report if the command replaces PYTHONPATH", "PYTHONPATH=src pytest"],
  ])("reports the results of two sessions %s", async (_title, pytest) => {
    const command = `${pytest} -q tests/test_other.py &&
      ${pytest} --continue-on-collection-errors tests/test_math.py tests/test_broken.py`;
    const result = await runCollector(command, FILES, ENV);
    expect(result.statuses).toEqual({
      "tests/test_math.py > TestMath > test_parses[a::b]": "passed",
      "tests/test_math.py > TestMath > test_parses[<1.5>]": "passed",
      "tests/test_math.py > TestMath > test_divides": "failed",
      "tests/test_math.py > test_rounds": "skipped",
      "tests/test_other.py > test_other": "passed",
    });
    expect(result.getTest("tests/test_math.py > TestMath > test_divides")).toMatchObject({
      file: "tests/test_math.py",
      output: expect.stringContaining("division is wrong"),
    });
    expect(result.loadErrors).toEqual([
      { file: "tests/test_broken.py", output: expect.stringContaining("missing_module") },
    ]);
    expect(result.exitCode).toBe(1);
  });

  test("preserves the project's --junitxml and PYTEST_ADDOPTS, and ignores a nested session", async () => {
    const files = {
      "pytest.ini": "[pytest]\naddopts = --junitxml=report.xml\n",
      "inner.py": "def test_inner(): pass\n",
      "test_outer.py": `
import os, pytest

def test_outer():
    assert os.environ["PYTEST_ADDOPTS"] == "-k 'not excluded'"
    assert "PYTHONPATH" not in os.environ
    assert pytest.main(["inner.py"]) == 0

def test_excluded(): assert False
`,
    };
    const result = await runCollector("pytest", files, { ...ENV, PYTEST_ADDOPTS: "-k 'not excluded'" });
    expect(result.statuses).toEqual({ "test_outer.py > test_outer": "passed" });
    expect(readFileSync(join(result.projectRoot, "report.xml"), "utf8")).toContain("test_outer");
    expect(result.exitCode).toBe(0);
  });
});
