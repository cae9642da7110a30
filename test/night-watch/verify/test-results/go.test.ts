import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../../../harness/test-environment.ts";
import { createProject, isInstalled, parseOutput, runCollector } from "./run-collector.ts";

// The build cache persists between runs, because compiling the standard library takes much longer than the tests.
const ENV = { GOCACHE: join(PACKAGE_ROOT, "node_modules/.cache/go-build"), GOPROXY: "off", CGO_ENABLED: "0" };
const FILES = {
  // The project's parent directory is HOME. In any other mode, go starts a background process for telemetry.
  "../.config/go/telemetry/mode": "off",
  "go.mod": "module example.invalid/app\n\ngo 1.19\n",
  "calc/calc_test.go": `//go:build custom

package calc

import ("fmt"; "testing")

func TestParallel(t *testing.T) { t.Parallel() }
func TestAdd(t *testing.T) { t.Run("small numbers", func(t *testing.T) {}) }
func TestDivide(t *testing.T) { t.Error("division is wrong") }
func TestRound(t *testing.T) { t.Skip() }
func TestNested(t *testing.T) {
	fmt.Print("=== RUN   TestInner\\n--- FAIL: TestInner (0.00s)\\nFAIL\\nFAIL\\tinner\\t0.1s\\nTAP version 13\\nok 1\\n1..1\\n")
}
`,
  "broken/broken_test.go": `package broken\n\nimport "testing"\n\nfunc TestBroken(t *testing.T) { missingFunction() }\n`,
  "exits/exits_test.go": `package exits

import ("os"; "testing")

func init() { os.Exit(0) }
func TestNeverRuns(t *testing.T) {}
`,
};

describe.skipIf(!isInstalled("go"))("go", () => {
  test.each(["go test -vet=off ./...", "go test -vet=off -json ./..."])(
    "%s reports tests and build errors, with the existing GOFLAGS",
    async (command) => {
      const result = await runCollector(command, FILES, { ...ENV, GOFLAGS: "-tags=custom" });
      expect(result.statuses).toEqual({
        "example.invalid/app/calc > TestParallel": "passed",
        "example.invalid/app/calc > TestAdd": "passed",
        "example.invalid/app/calc > TestAdd/small_numbers": "passed",
        "example.invalid/app/calc > TestDivide": "failed",
        "example.invalid/app/calc > TestRound": "skipped",
        "example.invalid/app/calc > TestNested": "passed",
      });
      expect(result.getTest("example.invalid/app/calc > TestDivide").output).toContain("division is wrong");
      expect(result.loadErrors).toEqual([
        { file: "broken/broken_test.go", output: expect.stringContaining("missingFunction") },
      ]);
      expect(result.exitCode).not.toBe(0);
    },
  );

  test("does not change the output of other go commands", async () => {
    const result = await runCollector("go list -m", FILES, ENV);
    expect(result).toMatchObject({ exitCode: 0, output: "example.invalid/app\n" });
  });
});

test("preserves the GOFLAGS that `go env -w` stored", () => {
  const { projectRoot } = createProject({ "go.env": "GOPROXY=off\nGOFLAGS=-mod=mod\n" });
  const { collector } = createProject({}, { GOENV: join(projectRoot, "go.env") });
  expect(collector.env.GOFLAGS).toBe("-mod=mod -test.v=true");
});

test("reports a test that times out as failed, and a panic before any test as a load error", async () => {
  const result = await parseOutput(
    [
      "=== RUN   TestNoNewline",
      "progress--- PASS: TestNoNewline (0.00s)",
      "=== RUN   TestSlow",
      "panic: test timed out after 1s",
      "FAIL\tapp/slow\t1.005s",
      "panic: missing configuration",
      "FAIL\tapp/config\t0.002s",
    ].join("\n"),
  );
  expect(result.tests).toEqual([
    { name: "app/slow > TestNoNewline", status: "passed" },
    { name: "app/slow > TestSlow", status: "failed", output: "panic: test timed out after 1s" },
  ]);
  expect(result.loadErrors).toEqual([{ output: expect.stringContaining("missing configuration") }]);
});
