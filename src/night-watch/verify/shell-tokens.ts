// Splits a bash or zsh script into words and operators. Comments and here-document bodies yield no token.

export interface ShellToken {
  /** A word includes its quotes and substitutions. A newline is an operator. */
  type: "word" | "operator" | "redirection";
  text: string;
  start: number;
  end: number;
}

const IGNORED_TEXT = /[ \t]+|\\\n|#[^\n]*/y;
const REDIRECTION = /\d*(<<<|<<-?|<[&>]|>[>&|]|[<>](?!\())|&>>?/y;
const OPERATOR = /&&|\|\||\|&|;;&?|;&|[;&|)\n]|\((?!\()/y;
const SINGLE_QUOTED = /'[^']*'?|\$'(\\.|[^'\\])*'?/sy;
const ESCAPE_OR_BACKTICKS = /\\.|`(\\.|[^`\\])*`?/sy;
const WORD_DELIMITER = /[ \t\n;&|()<>]/;

export function tokenizeShellScript(script: string): ShellToken[] {
  return scanCommands(script, 0, false).tokens;
}

export function removeQuotes(word: string): string {
  return word.replace(/["'\\]/g, "");
}

/** In a command substitution, scanning ends after the parenthesis that closes it. */
function scanCommands(script: string, start: number, isSubstitution: boolean): { tokens: ShellToken[]; end: number } {
  const tokens: ShellToken[] = [];
  const hereDocuments: { delimiter: string; stripsTabs: boolean }[] = [];
  let parenthesisDepth = 0;
  let caseDepth = 0;
  let index = start;
  while (index < script.length) {
    const ignoredEnd = findMatchEnd(IGNORED_TEXT, script, index);
    if (ignoredEnd !== undefined) {
      index = ignoredEnd;
      continue;
    }
    const token = scanToken(script, index);
    const previous = tokens.at(-1);
    index = token.end;
    if (token.text === "in" && tokens.at(-2)?.text === "case") caseDepth++;
    if (token.text === "esac" && caseDepth > 0) caseDepth--;
    if (token.text === "(") parenthesisDepth++;
    if (token.text === ")" && parenthesisDepth > 0) parenthesisDepth--;
    else if (token.text === ")" && isSubstitution && caseDepth === 0) break;
    tokens.push(token);

    if (previous?.type === "redirection" && /^\d*<<-?$/.test(previous.text)) {
      hereDocuments.push({ delimiter: removeQuotes(token.text), stripsTabs: previous.text.endsWith("-") });
    }
    if (token.text !== "\n") continue;
    for (const { delimiter, stripsTabs } of hereDocuments.splice(0)) {
      const terminator = new RegExp(`^${stripsTabs ? "\t*" : ""}${RegExp.escape(delimiter)}$\n?`, "gm");
      index = findMatchEnd(terminator, script, index) ?? script.length;
    }
  }
  return { tokens, end: index };
}

function scanToken(script: string, start: number): ShellToken {
  const createToken = (type: ShellToken["type"], end: number): ShellToken => ({
    type,
    text: script.slice(start, end),
    start,
    end,
  });
  const redirectionEnd = findMatchEnd(REDIRECTION, script, start);
  if (redirectionEnd !== undefined) return createToken("redirection", redirectionEnd);
  const operatorEnd = findMatchEnd(OPERATOR, script, start);
  if (operatorEnd !== undefined) return createToken("operator", operatorEnd);
  if (script.startsWith("((", start)) return createToken("word", skipBrackets(script, start, "(", ")"));
  return createToken("word", skipWord(script, start));
}

function skipWord(script: string, start: number): number {
  let index = start;
  while (index < script.length) {
    const pair = script.slice(index, index + 2);
    if (/^[<>]\(/.test(pair)) index = scanCommands(script, index + 2, true).end;
    // An array assignment or an extended glob.
    else if (/^[=@?*+]\(/.test(pair)) index = skipBrackets(script, index + 1, "(", ")");
    else if (WORD_DELIMITER.test(script.charAt(index))) break;
    else index = skipWordPart(script, index);
  }
  return Math.min(index, script.length);
}

/** Returns the index after the quoted string, the expansion or the single character at `start`. */
function skipWordPart(script: string, start: number): number {
  if (script[start] !== '"') return findMatchEnd(SINGLE_QUOTED, script, start) ?? skipExpansion(script, start);
  let index = start + 1;
  while (index < script.length && script[index] !== '"') index = skipExpansion(script, index);
  return index + 1;
}

function skipExpansion(script: string, start: number): number {
  if (script.startsWith("$((", start)) return skipBrackets(script, start + 1, "(", ")");
  if (script.startsWith("$(", start)) return scanCommands(script, start + 2, true).end;
  if (script.startsWith("${", start)) return skipBrackets(script, start + 1, "{", "}");
  return findMatchEnd(ESCAPE_OR_BACKTICKS, script, start) ?? start + 1;
}

function skipBrackets(script: string, start: number, open: string, close: string): number {
  let depth = 0;
  let index = start;
  do {
    if (script[index] === open) depth++;
    if (script[index] === close) depth--;
    index = skipWordPart(script, index);
  } while (depth > 0 && index < script.length);
  return index;
}

function findMatchEnd(pattern: RegExp, script: string, index: number): number | undefined {
  pattern.lastIndex = index;
  return pattern.test(script) ? pattern.lastIndex : undefined;
}
