// A copy must test itself and not the checkout. So the checkout's path becomes the copy's in text and in the environment.

import { globSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { parsePrograms } from "../../process/parse-command.ts";
import { isPathInside } from "../../util/paths.ts";

/** These variables locate pi and this package's state, which no copy contains. */
const UNCHANGED_VARIABLES = /^(HOME|PI_\w+|NIGHTJAR_\w+|_)$/;
const EDITABLE_INSTALLS = "lib/python*/site-packages/{*.pth,*.egg-link,__editable__*.py}";
/** A path must not continue another path, but it can follow a flag such as -I. */
const PATH_START = String.raw`(?:(?<![\w.@~)}\]-])|(?<=(?:^|\s)-[A-Za-z]+))`;

const escapePattern = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

export class PathRewriter {
  readonly from: string;
  readonly to: string;
  /** The absolute path `from`, and its forms that start with the home directory. */
  readonly spellings: string[];
  readonly #pattern: RegExp;

  constructor(from: string, to: string) {
    this.from = from;
    this.to = to;
    const home = homedir();
    const homeNames = from !== home && isPathInside(from, home) ? ["~", "$HOME", "$" + "{HOME}"] : [];
    this.spellings = [from, ...homeNames.map((name) => `${name}/${relative(home, from)}`)];
    this.#pattern = new RegExp(`${PATH_START}(?:${this.spellings.map(escapePattern).join("|")})(?![\\w.-])`, "g");
  }

  rewriteText(text: string): string {
    return this.from === this.to ? text : text.replace(this.#pattern, () => this.to);
  }

  /** `command` is what will run in the environment. It can name a Python interpreter by its path. */
  rewriteEnv(env: NodeJS.ProcessEnv, command: string): NodeJS.ProcessEnv {
    // If the checkout contains the home directory, the tools below it are not the project's.
    if (this.from === this.to || isPathInside(homedir(), this.from)) return env;
    const entries = Object.entries(env).map(([name, value]) => [
      name,
      value && !UNCHANGED_VARIABLES.test(name) ? this.rewriteText(value) : value,
    ]);
    const rewritten: NodeJS.ProcessEnv = Object.fromEntries(entries);
    const imports = [...this.#listEditableInstalls(env, command), ...(rewritten.PYTHONPATH?.split(delimiter) ?? [])];
    return imports.length > 0 ? { ...rewritten, PYTHONPATH: [...new Set(imports)].join(delimiter) } : rewritten;
  }

  /** A Python outside the checkout can have the checkout installed as editable. PYTHONPATH takes precedence over that. */
  #listEditableInstalls(env: NodeJS.ProcessEnv, command: string): string[] {
    const namedDirectories = parsePrograms(command).programs.filter(isAbsolute).map(dirname);
    const binDirectories = [...(env.PATH?.split(delimiter) ?? []), ...namedDirectories, join(homedir(), ".local/bin")];
    const prefixes = [...new Set(binDirectories.map(dirname))].filter(
      (prefix) => isAbsolute(prefix) && !isPathInside(prefix, this.from),
    );
    const packageName = String.raw`(?:['"]([\w.]+)['"]: ['"])?`;
    const mention = new RegExp(`${packageName}(${escapePattern(this.from)}(?:/[^'"\\n]*)?)(?=['"\\n]|$)`, "g");
    return prefixes
      .flatMap((cwd) => globSync(EDITABLE_INSTALLS, { cwd }).map((file) => readFileSync(join(cwd, file), "utf8")))
      .flatMap((text) => [...text.matchAll(mention)])
      .map(([, mappedPackage, path = ""]) => this.rewriteText(mappedPackage ? dirname(path) : path));
  }
}
