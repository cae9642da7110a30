// Makes `npm test | tail` fail when `npm test` does. `pipefail` would also break `| head` and `| grep -q`.
import { posix } from "node:path";

import { removeQuotes, type ShellToken, tokenizeShellScript } from "./shell-tokens.ts";

interface Pipeline {
  start: number;
  end: number;
  stageCount: number;
  /** The program of the last stage so far. */
  program?: string;
}

/** The top level of the script, or the body of a compound command. */
interface Scope {
  closer?: string;
  pipeline?: Pipeline;
  position: "command" | "argument" | "pattern" | "condition";
}

const OUTPUT_PROGRAMS = new Set(["tail", "tee", "cat"]);
const COMPOUND_CLOSERS = new Map([
  ["(", ")"],
  ["{", "}"],
  ["[[", "]]"],
  ["if", "fi"],
  ["case", "esac"],
  ...["for", "select", "while", "until"].map((keyword) => [keyword, "done"] as const),
]);
const PIPELINE_PREFIXES = new Set(["then", "elif", "else", "do", "!", "time"]);
const PROGRAM_PREFIX = /^(\w+=|(command|env|exec|stdbuf)$|-)/;

/** Returns the last nonzero argument other than 141, which is the status of a process that SIGPIPE killed. */
const CHECK_FUNCTION =
  '__check_stages() { local stage_status result=0; for stage_status in "$@"; do ' +
  'case "$stage_status" in 0|141) ;; *) result=$stage_status ;; esac; done; return "$result"; }; ';
// biome-ignore lint/suspicious/noTemplateCurlyInString: These are the shell's arrays, in bash and in zsh.
const CHECK_CALL = '__check_stages "${PIPESTATUS[@]-${pipestatus[@]}}"';

/**
 * Returns a script for bash or zsh in which a pipeline that ends in tail, tee or cat fails if any of its stages
 * fails, or undefined if `script` has no such pipeline. Line numbers do not change.
 */
export function checkPipelineStages(script: string): string | undefined {
  const tokens = tokenizeShellScript(script);
  const insertions = findPipelines(tokens)
    .filter(({ stageCount, program = "" }) => stageCount > 1 && OUTPUT_PROGRAMS.has(program))
    .filter(({ end }) => !readsPipeStatus(tokens, end))
    .flatMap(({ start, end }) => [
      { index: start, text: "{ " },
      { index: end, text: `; ${CHECK_CALL}; }` },
    ]);
  if (insertions.length === 0) return undefined;
  let result = script;
  for (const { index, text } of insertions.sort((a, b) => b.index - a.index)) {
    result = result.slice(0, index) + text + result.slice(index);
  }
  return CHECK_FUNCTION + result;
}

/** Returns whether the command after `offset` reads PIPESTATUS, which an inserted check would overwrite. */
function readsPipeStatus(tokens: ShellToken[], offset: number): boolean {
  let isInCommand = false;
  for (const token of tokens.filter(({ start }) => start >= offset)) {
    if (token.type === "operator" && isInCommand) break;
    if (/\$\{?pipestatus/i.test(token.text)) return true;
    isInCommand = token.type !== "operator";
  }
  return false;
}

function findPipelines(tokens: ShellToken[]): Pipeline[] {
  const pipelines: Pipeline[] = [];
  const outerScopes: Scope[] = [];
  let scope: Scope = { position: "command" };

  for (const [index, token] of tokens.entries()) {
    const { text, type } = token;
    const previous = tokens[index - 1];
    const isCommandStart = scope.position === "command";

    if (text === scope.closer && (scope.position !== "argument" || text === ")")) {
      scope = outerScopes.pop() ?? scope;
      if (scope.pipeline) scope.pipeline.end = token.end;
      // The body of a function follows `name()`.
      if (previous?.text === "(") startPipeline(scope);
    } else if (scope.position === "pattern" || scope.position === "condition") {
      if (scope.position === "pattern" && text === ")") startPipeline(scope);
    } else if (text === "|" || text === "|&") {
      if (scope.pipeline)
        Object.assign(scope.pipeline, { stageCount: scope.pipeline.stageCount + 1, program: undefined });
      scope.position = "command";
    } else if (type === "operator" && text !== "(") {
      // A newline after a pipe continues the pipeline.
      if (text !== "\n" || !isCommandStart) startPipeline(scope);
      if (/^;[;&]/.test(text)) scope.position = "pattern";
    } else if (isPipelinePrefix(scope, tokens, index)) {
      startPipeline(scope);
    } else {
      if (!scope.pipeline) {
        scope.pipeline = { start: token.start, end: token.end, stageCount: 1 };
        pipelines.push(scope.pipeline);
      }
      scope.pipeline.end = token.end;
      scope.position = "argument";
      const isProgram = type !== "redirection" && previous?.type !== "redirection" && !PROGRAM_PREFIX.test(text);
      if (isProgram) scope.pipeline.program ??= posix.basename(removeQuotes(text));
      if ((isCommandStart || text === "(") && COMPOUND_CLOSERS.has(text)) {
        outerScopes.push(scope);
        scope = { closer: COMPOUND_CLOSERS.get(text), position: getInitialPosition(text) };
      }
    }
  }
  return pipelines;
}

function startPipeline(scope: Scope): void {
  scope.pipeline = undefined;
  scope.position = "command";
}

/** Returns whether the token at `index` precedes a pipeline, as `then`, `time -p` and `function name` do. */
function isPipelinePrefix(scope: Scope, tokens: ShellToken[], index: number): boolean {
  const text = tokens[index]?.text ?? "";
  const previousText = tokens[index - 1]?.text;
  // `for ((...)) do` and `for name do` need no separator.
  if (text === "do" && tokens[index - 2]?.text === "for") return true;
  if (scope.position !== "command" || scope.pipeline) return false;
  if (text === "function" || previousText === "function") return true;
  return PIPELINE_PREFIXES.has(text) || (text === "-p" && previousText === "time");
}

function getInitialPosition(keyword: string): Scope["position"] {
  if (keyword === "case") return "pattern";
  if (keyword === "[[") return "condition";
  return keyword === "for" || keyword === "select" ? "argument" : "command";
}
