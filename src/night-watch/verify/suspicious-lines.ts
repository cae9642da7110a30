// Recognizes added lines that can make the criteria pass without a fix. A match only ever adds a warning.
import { isProseFile } from "./file-kinds.ts";

const SUPPRESSIONS = [
  /(\/[/*]|<!--)[\s*]{0,20}((es|ox|style|t?s)lint[-:]disable|(biome|deno-lint)-ignore|jshint ignore|@ts-(ignore|nocheck|expect-error)|\$FlowFixMe)/,
  /\/\*\s*eslint\s[^*]{1,200}:\s*["']?(off|0)\b/,
  /#\s*(((ruff|flake8):\s*)?noqa|nosec|(type|pyright|ty|pyrefly|ruff):\s*(ignore|disable)|pylint:\s*(disable|skip-file)|mypy:\s*(ignore-errors|disable-error-code)|pyre-(ignore|fixme))\b/i,
  /#\s*(rubocop:(disable|todo)|standard:disable|shellcheck\s+disable|hadolint\s+ignore|yamllint\s+disable|credo:disable)/,
  /\/[/*]\s*(nolint|NOLINT|lint:(file-)?ignore|#nosec|NOSONAR|swiftlint:disable|phpcs:(ignore|disable)|ignore(_for_file)?:\s*[a-z]+_)/,
  /#!?\[(cfg_attr\([^\]]{1,200},\s*)?(allow|expect)\(/,
  /@(Suppress(Warnings|Lint|FBWarnings)?\(|file:Suppress\(|phpstan-ignore|psalm-suppress)|\[SuppressMessage\(/,
  /#\s*pragma\s+(warning[\s(]+disable|(GCC|clang)\s+diagnostic\s+ignored)/,
];

const EXIT_CALLS = [
  /\b(process|Deno|os|sys|System|syscall|Environment|Kernel)\.(_?exit|reallyExit|halt)\(\s*(?:(?:0|None|true)\s*)?\)/i,
  /(?<![\w.$>])(_?exit!?|_Exit|quick_exit|exitProcess)\(\s*(0|EXIT_SUCCESS)\s*\)/,
  /\bpytest\.exit\(.{0,200}returncode\s*=\s*0/,
  /\braise SystemExit(\((0|None)?\)|\s*$)/,
];
/** Forms that end the process only in the languages with the given file extensions. */
const LANGUAGE_EXITS = [
  { extension: /\.(py|php|rb|pl|pm|t|jl)$/, call: /(?<![\w.$>:]|def |function )(exit|quit|die)\(\)/ },
  { extension: /\.(rb|php|pl|pm|t)$/, call: /(?<=^\s*|[;{&|] ?)exit( 0| true)?(?=\s*($|[;}#]|(if|unless)\b))/ },
  { extension: /\.((ba|z)?sh|bats|ps1|mk)$|(^|\/)[^./]+$/, call: /\bexit 0(?![\w.])/ },
];
const COMMENT_LINE = /^\s*(\/\/|\/\*|\* |#)/;
const STRING_LITERAL = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`/g;
/** Longer lines are minified code or data. */
const MAX_LINE_LENGTH = 2000;

/** Returns whether `line` silences a linter or a type checker. */
export function isSuppression(path: string, line: string): boolean {
  if (isProseFile(path)) return false;
  const code = removeStringContent(line);
  return SUPPRESSIONS.some((pattern) => pattern.test(code));
}

/** Returns whether `line` ends the process with exit code 0. */
export function isEarlyExit(path: string, line: string): boolean {
  if (isProseFile(path) || COMMENT_LINE.test(line)) return false;
  const code = removeStringContent(line).replace(/\s(\/\/|#) .*/, "");
  const languageCalls = LANGUAGE_EXITS.filter(({ extension }) => extension.test(path)).map(({ call }) => call);
  return [...EXIT_CALLS, ...languageCalls].some((pattern) => pattern.test(code));
}

/** Returns whether `line` is an unindented statement that only exits with code 0. Shell scripts end so, and never match. */
export function isTopLevelExit(path: string, line: string): boolean {
  return /^(raise )?[\w.!]+(\(\w*\))?;?\s*(\/\/.*|#.*)?$/.test(line) && isEarlyExit(path, line);
}

/** Keeps "off", which is the value that disables a rule in an inline ESLint configuration. */
function removeStringContent(line: string): string {
  return line.slice(0, MAX_LINE_LENGTH).replace(STRING_LITERAL, (text) => (text.slice(1, -1) === "off" ? text : '""'));
}
