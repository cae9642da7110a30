import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { checkPipelineStages } from "../../../src/night-watch/verify/pipelines.ts";

const shells = ["bash", "zsh"].filter((shell) => shell === "bash" || spawnSync(shell, ["-c", ":"]).status === 0);

describe.each(shells)("in %s", (shell) => {
  test.each([
    ["false | tail -20", 1, ""],
    ["echo a | tail -20 # comment", 0, "a\n"],
    ["(echo a; exit 3) 2>&1 | tee /dev/null | /bin/cat", 3, "a\n"],
    ["false |\n  LC_ALL=C tail >/dev/null", 1, ""],
    ["false | tail && echo a", 1, ""],
    ["false | tail || echo a", 0, "a\n"],
    ["false | tail; echo $?", 0, "1\n"],
    ["false | head || false | tail", 0, ""],
    ["set -eu; true | cat; echo a; false | cat; echo b", 1, "a\n"],
    ["! false | tail", 0, ""],
    ["yes | head -1 | cat", 0, "y\n"],
    ["if false | cat; then echo a; else echo b; fi", 0, "b\n"],
    ["{ echo a; false; } | cat", 1, "a\n"],
    ["for name in a b; do echo $name; false; done | cat", 1, "a\nb\n"],
    ["run() { false | cat; }; run", 1, ""],
    ["function run { false | cat; }; run", 1, ""],
    ["(false | cat)", 1, ""],
    ["case cat in (a) ;; tail|cat) false | tee;; esac", 1, ""],
    ["[[ a = b || a = a ]] && false | cat", 1, ""],
    ["cat <<'EOF' | tail\na | tail\nit's\nEOF\nfalse | cat", 1, "a | tail\nit's\n"],
    ['echo "$(echo ")" | cat)" ${a:-b} $((1|2)) | cat', 0, ") b 3\n"],
    ["names=(a b); echo ${#names[@]} | cat", 0, "2\n"],
  ])("%j exits with %i", (script, status, stdout) => {
    const result = spawnSync(shell, ["-c", checkPipelineStages(script)], { encoding: "utf8" });
    expect(result).toMatchObject({ status, stdout, stderr: "" });
  });
});

test.each([
  "npm test",
  "tail log || cat log",
  "false | head",
  "false | tail | grep -q a",
  "false | tailwind",
  "echo 'a | tail' \"b | tee\" c \\| cat # d | tail",
  "a=$(false | tail) b=`false | cat`",
  "a=$(case a in a) false | cat;; esac)",
  "diff <(false | cat) file",
  "cat <<-EOF\na | tail\n\tEOF",
  "echo a >| cat",
  "case a in tail|cat) ;; esac",
  "false | tee log; exit ${PIPESTATUS[1]}",
])("%j is not rewritten", (script) => {
  expect(checkPipelineStages(script)).toBeUndefined();
});
