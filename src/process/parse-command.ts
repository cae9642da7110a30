// An approximate parser for shell commands. Its results only add a check or a warning, so it need not be exact.

import { ignoreErrors } from "../util/errors.ts";

const INTERPRETER = /(^|\/)((ba|z|da)?sh|\.|source|node|tsx|deno|bun|python[\d.]*|ruby|perl|php|Rscript)$/;
const COMMAND_PREFIX = /^(\w+=.*|[!{]|if|then|else|elif|do|while|until|time|env|exec|command)$/;
const LAUNCHER = /^(npx|uv|poetry|pipenv|run)$/;
const TOKEN = /(?:"[^"]*"|'[^']*'|[^\s"';&|()])+|[;&|()\n]/g;
const PACKAGE_SCRIPT = /\b(?:npm|pnpm|yarn|bun)(?: +-[\w=-]+)*(?: +run(?:-script)?)?(?: +-[\w=-]+)* +([\w:.-]+)/g;
const MAKE_TARGETS = /\bmake((?: +[\w=.-]+)*)/g;
const MAKE_RULE = /^([\w.-]+) *:(?!=)(.*)\n((?:\t.*\n?)*)/gm;

export interface ParsedCommand {
  /** The first word of each simple command. */
  programs: string[];
  /** The programs, and the file that each interpreter among them is given. */
  scripts: string[];
}

export function parsePrograms(command: string): ParsedCommand {
  const parsed: ParsedCommand = { programs: [], scripts: [] };
  const tokens = command.replace(/\d*[<>]&[\d-]+|&>/g, "").match(TOKEN) ?? [];
  const simpleCommands: string[][] = [[]];
  for (const token of tokens) {
    // The words after a closing parenthesis continue an outer command.
    if (/^[;&|()\n]$/.test(token)) simpleCommands.push(token === ")" ? [""] : []);
    else if (!token.startsWith("-")) simpleCommands.at(-1)?.push(token.replace(/["']/g, ""));
  }
  for (const words of simpleCommands.map((words) => skipLeadingWords(words, COMMAND_PREFIX))) {
    const [program = "", argument] = skipLeadingWords(words, LAUNCHER);
    if (words[0]) parsed.programs.push(words[0]);
    if (program) parsed.scripts.push(program);
    if (argument && INTERPRETER.test(program)) parsed.scripts.push(argument);
  }
  return parsed;
}

function skipLeadingWords(words: string[], pattern: RegExp): string[] {
  const index = words.findIndex((word) => !pattern.test(word));
  return index === -1 ? [] : words.slice(index);
}

/** Appends to `command` the package scripts and make recipes that it runs. `readFile` reads from its directory. */
export function expandRecipes(command: string, readFile: (name: string) => string | undefined): string {
  const scripts: Record<string, unknown> = ignoreErrors(() => JSON.parse(readFile("package.json") ?? "").scripts) ?? {};
  const rules = [...(readFile("Makefile") ?? "").matchAll(MAKE_RULE)];
  const commands = new Set([command]);
  for (const text of commands) {
    for (const [, name] of text.matchAll(PACKAGE_SCRIPT)) {
      for (const script of ["pre", "", "post"].map((prefix) => scripts[prefix + name])) {
        if (typeof script === "string") commands.add(script);
      }
    }
    const targets = [...text.matchAll(MAKE_TARGETS)].flatMap(([, words = ""]) => words.split(" "));
    for (const [, target = "", prerequisites, recipe = ""] of rules) {
      if (targets.includes(target)) commands.add(`make ${prerequisites}`).add(recipe.replace(/^\t[@-]*/gm, ""));
    }
  }
  return [...commands].join("\n");
}
