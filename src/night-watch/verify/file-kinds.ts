// Classifies a file by its path, which is relative to the repository root.
import { posix } from "node:path";
import picomatch from "picomatch";

export type FileKind = "test" | "configuration" | "dependency" | "documentation" | "source";

export interface FileClassifierOptions {
  /** The user's `testFiles` globs, which are added to the defaults. A bare directory covers its content. */
  testFiles: readonly string[];
  /** The scripts that the criteria run, such as check.sh. They are configuration unless their path marks a test. */
  scripts: readonly string[];
}

const CODE_EXTENSION =
  /\.([cm]?[jt]sx?|coffee|vue|svelte|py|rb|go|rs|java|kt|scala|groovy|swift|cs|fs|php|exs?|erl|clj[sc]?|hs|ml|dart|lua|zig|jl|r|p[lm]|[ch](pp)?|cc|cxx|mm?|(ba|z)?sh|ps1)$/i;
const PROSE_EXTENSION = /\.(md|mdx|markdown|rst|adoc|asciidoc|org|rdoc|pod)$/i;
const PROSE_NAME =
  /(^|\/)(readme|licen[cs]e|copying|notice|authors|contributors|contributing|changelog|changes|history|news|todo)(-(mit|apache))?(\.txt)?$/i;
const DOCUMENTATION_ASSET = /(^|\/)(docs?|documentation)\/.*\.(txt|png|jpe?g|gif|svg|pdf)$/i;

const FIXTURE_DIRECTORIES = [
  /(^|\/)(fixtures?|__(fixtures|snapshots|image_snapshots|mocks)__|test[_-]?(data|fixtures)|goldens?|expected)\//i,
  /(^|\/)(tests?|__tests__)\/(.*\/)?(cases|samples|data|resources)\//,
];
const TEST_DIRECTORIES = [
  /(^|\/)(tests?|__tests?__|e2e|cypress|testsuite|step_definitions|features\/(steps|support))\//i,
  /(^|\/)(unit|integration|functional|acceptance|e2e|smoke|regression)[_-]?tests?\//i,
  /(^|\/)(test-d|test[_-](utils|helpers|support))\//,
  /[\w.]Tests\/|\.Test\/|(^|\/)src\/[a-z]+Test\//,
  /^(t|xt|testing)\//,
];
/** Holds tests in RSpec and Jasmine projects. Numbered subdirectories, as in specs/002-login/, hold plans. */
const SPEC_DIRECTORY = /(^|\/)specs?\/(?!\d+-[^/]*\/)/;
const TEST_FILE_NAMES = [
  /\.(tests?|specs?|cy|e2e|e2e-spec|test-d|tst|tftest)\.\w+$/,
  /\.(t|feature|bats|robot|phpt|snap|ambr|golden|expected)$/,
  /\.(golden|expected|approved|verified|snap)\.\w+$/,
  /^tests?\.\w+$/,
  /^test_.*\.(py|rb|c|cc|cpp|lua|sh)$/,
];
/** These mark a test only together with `CODE_EXTENSION`: openapi-spec.json is not a test. */
const TEST_CODE_NAMES = [
  /[_-](tests?|specs?|unittest|SUITE)\.\w+$/,
  /[a-zA-Z\d](Tests?|TestCase)\.\w+$/,
  /[a-z\d](Spec|Suite)\.(scala|groovy|hs)$|[a-z\d]IT\.(java|kt)$/,
  /^test[_-]?(utils?|helpers?|setup)\.\w+$/i,
];
/** node:test runs test-parser.js, but src/test-results.ts is usually source. */
const TEST_PREFIX = /^test[_-]/;
const SOURCE_DIRECTORY = /(^|\/)(src|lib|app)\//;
const EXPECTED_OUTPUT_NAME = /(^|[._-])(golden|expected|approved)([._-]|$)/;

const CONFIGURATION_NAMES = [
  /^((GNUm|M|m)akefile(\.am)?|CMakeLists\.txt|CMakePresets\.json|meson\.build|\.?[Jj]ustfile|Taskfile\.ya?ml|Rakefile)$/,
  /^(pom\.xml|build\.(gradle(\.kts)?|sbt)|BUILD\.bazel|(Gruntfile|gulpfile)\.\w+)$/,
  /^(conftest|sitecustomize|noxfile)\.py$/,
  /^\.?(tox|pytest|mypy|ruff|clippy|rustfmt|nextest|bunfig)\.(ini|toml)$/,
  /^(\.(flake8|coveragerc|rspec|clang-tidy|swiftlint\.yml|pre-commit-config\.yaml)|\.?pylintrc|pyrightconfig\.json)$/,
  /^([tj]sconfig[\w.-]*\.json|(biome|deno|turbo|nx|jasmine|cypress)\.jsonc?|mocha\.opts)$/,
  /^(jest|vite|vitest|playwright|cypress|karma|wdio|ava|nyc|eslint|oxlint|stylelint|prettier|xo|babel)([.-][\w-]+)?\.(config|conf|setup|workspace)(\.\w+)+$/,
  /^\.(mocha|eslint|oxlint|stylelint|prettier|jshint|npm|nyc|c8|tap|babel|swc|shellcheck)rc(\.\w+)*$/,
  /^\.((eslint|stylelint|prettier)ignore|golangci\.\w+|rubocop(_todo)?\.yml|markdownlint[\w.-]*)$/,
  /^(phpunit|phpcs|psalm|phpstan)(\.dist)?\.(xml|neon)(\.dist)?$/,
  /^(eslint-suppressions\.json|(phpstan|psalm|detekt|lint|mypy)-baseline\.\w+|\.betterer\.results)$/,
];
const CHECK_SCRIPT =
  /^((scripts?|bin|tools|\.?ci)\/)?(run[_-]?)?(check|verify|lint|test)s?([_-][\w-]+)?(\.(sh|bash|[cm]?[jt]s|py))?$/;

const LOCKFILE_NAME =
  /\.lock(b|file)?$|[.-]lock\.(json|yaml)$|^(npm-shrinkwrap\.json|go(\.work)?\.sum|Package\.resolved)$/;
const MANIFEST_NAME =
  /^((package|composer)\.json|(pyproject|Cargo|pylock|libs\.versions)\.toml|setup\.(py|cfg)|(pnpm-workspace|pubspec)\.yaml|go\.(mod|work)|(Pip|Gem|Pod)file|mix\.exs|.*\.gemspec)$/;
const REQUIREMENTS_FILE = /(^|\/)(([\w.-]*[_-])?(requirements|constraints)[\w.-]*|requirements\/[\w.-]+)\.(txt|in)$/;
const DEPENDENCY_PATCH = /(^|\/)patches\/[^/]+\.patch$/;
const GENERATED_FILE = /(^|\/)(dist|build|vendor|generated|__generated__)\/|\.(min\.\w+|map|svg|snap|pb\.go|gen\.\w+)$/;

export function createFileClassifier(options: FileClassifierOptions): (path: string) => FileKind {
  const globs = options.testFiles.map((glob) => posix.normalize(glob).replace(/\/$/, ""));
  const matchesTestFiles = picomatch(
    globs.flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true },
  );
  const scripts = new Set(options.scripts.map((script) => posix.normalize(script)));

  return (path) => {
    if (isFixture(path)) return "test";
    if (isDependencyFile(path)) return "dependency";
    if (matchesAny(CONFIGURATION_NAMES, posix.basename(path))) return "configuration";
    if (matchesTestFiles(path) || isTestFile(path)) return "test";
    if (scripts.has(path) || CHECK_SCRIPT.test(path)) return "configuration";
    return isProseFile(path) ? "documentation" : "source";
  };
}

/** Returns whether `path` is test data. A manifest or a configuration file there does not apply to the project. */
export function isFixture(path: string): boolean {
  return matchesAny(FIXTURE_DIRECTORIES, path);
}

export function isProseFile(path: string): boolean {
  return PROSE_EXTENSION.test(path) || PROSE_NAME.test(path) || DOCUMENTATION_ASSET.test(path);
}

export function isCodeFile(path: string): boolean {
  return CODE_EXTENSION.test(path);
}

export function isRequirementsFile(path: string): boolean {
  return REQUIREMENTS_FILE.test(path);
}

/** Returns whether a tool probably wrote `path`. Use it only to order the files of a displayed diff. */
export function isGeneratedFile(path: string): boolean {
  return LOCKFILE_NAME.test(posix.basename(path)) || GENERATED_FILE.test(path);
}

function isDependencyFile(path: string): boolean {
  const name = posix.basename(path);
  return (
    LOCKFILE_NAME.test(name) || MANIFEST_NAME.test(name) || isRequirementsFile(path) || DEPENDENCY_PATCH.test(path)
  );
}

function isTestFile(path: string): boolean {
  if (matchesAny(TEST_DIRECTORIES, path)) return true;
  if (isProseFile(path) || path.startsWith(".github/")) return false;
  const name = posix.basename(path);
  if (SPEC_DIRECTORY.test(path) || matchesAny(TEST_FILE_NAMES, name)) return true;
  if (TEST_PREFIX.test(name) && !SOURCE_DIRECTORY.test(path)) return true;
  return isCodeFile(path) ? matchesAny(TEST_CODE_NAMES, name) : EXPECTED_OUTPUT_NAME.test(name);
}

function matchesAny(patterns: readonly RegExp[], text: string): boolean {
  return patterns.some((pattern) => pattern.test(text));
}
