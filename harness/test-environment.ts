// A temporary home directory, git repository and scripted model for running the real pi with the built package.
import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { signalIfAlive, systemTable } from "../src/process/identity.ts";
import { type Api, type Script, type ScriptedModel, startScriptedModel } from "./model.ts";
import { RpcPi } from "./rpc.ts";
import { waitUntil } from "./wait.ts";

export const PACKAGE_ROOT = resolve(import.meta.dirname, "..");

/** The directory that contains the `pi` executable. Set PI_BIN_DIR to test another version. */
const PI_BIN_DIR = process.env.PI_BIN_DIR ?? join(PACKAGE_ROOT, "node_modules/.bin");

export interface TestEnvironmentOptions {
  script?: Script;
  /** The API that pi uses for the scripted model. The default is OpenAI chat completions. */
  api?: Api;
  /** The packages that pi loads. The default is this package. */
  packages?: string[];
  /** pi's user settings. */
  settings?: object;
  /** Files of the repository's first commit. */
  files?: Record<string, string>;
  /** Source code of additional extensions, keyed by name. */
  extensions?: Record<string, string>;
}

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Uint8Array;
}

export interface RunResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

export class TestEnvironment {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "nightjar-")));
  // These paths contain spaces so that every test exercises quoting.
  readonly home = join(this.root, "my home");
  readonly repo = join(this.root, "my project");
  readonly agentDir = join(this.home, ".pi/agent");
  readonly env: NodeJS.ProcessEnv = {
    HOME: this.home,
    PATH: [dirname(process.execPath), PI_BIN_DIR, process.env.PATH].join(":"),
    LANG: "C.UTF-8",
    PI_OFFLINE: "1",
    // Without this, npm asks its registry for a newer version of itself.
    npm_config_update_notifier: "false",
    TEST_ROOT: this.root,
    // The sandbox keeps the runtime directory writable, so a task's commands can leave files beside the project.
    XDG_RUNTIME_DIR: this.root,
  };
  readonly model: ScriptedModel;

  static async create(options: TestEnvironmentOptions = {}): Promise<TestEnvironment> {
    return new TestEnvironment(await startScriptedModel(options.script ?? (() => undefined)), options);
  }

  private constructor(model: ScriptedModel, options: TestEnvironmentOptions) {
    const { api = "openai-completions", packages = [PACKAGE_ROOT], settings, files, extensions } = options;
    this.model = model;
    // Prices are in dollars per million tokens.
    const cost = { input: 1, output: 1, cacheRead: 0.1, cacheWrite: 0 };
    const models = [{ id: "scripted", cost }, { id: "second", cost, reasoning: true }, { id: "unpriced" }];
    const local = { baseUrl: model.url, api, apiKey: "unused", models };
    this.writeFile(join(this.agentDir, "models.json"), { providers: { local } });
    const defaults = { defaultProvider: "local", defaultModel: "scripted", packages };
    this.writeFile(join(this.agentDir, "settings.json"), { ...defaults, ...settings });
    for (const [name, source] of Object.entries(extensions ?? {})) {
      this.writeFile(join(this.agentDir, "extensions", `${name}.js`), source);
    }
    const gitConfig = "[user]\nname = scratch\nemail = scratch@example.invalid\n[init]\ndefaultBranch = main\n";
    this.writeFile(join(this.home, ".gitconfig"), gitConfig);
    for (const [path, text] of Object.entries({ "README.md": "A project.\n", ...files })) this.writeFile(path, text);
    this.runShell("git init -q && git add -A && git commit -qm start");
  }

  /** Resolves `path` against the repository. An object is written as JSON. */
  writeFile(path: string, content: string | Uint8Array | object): void {
    const target = resolve(this.repo, path);
    mkdirSync(dirname(target), { recursive: true });
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    writeFileSync(target, isRaw ? content : JSON.stringify(content));
  }

  readFile(path: string): string {
    return readFileSync(resolve(this.repo, path), "utf8");
  }

  /** Runs `script` synchronously, which blocks the scripted model. Use `run` for commands that send model requests. */
  runShell(script: string, cwd = this.repo): string {
    return execFileSync("sh", ["-c", script], { cwd, env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  spawn(file: string, args: string[], { cwd = this.repo, env = this.env }: RunOptions = {}) {
    return spawn(file, args, { cwd, env: { ...env, TEST_ROOT: this.root } });
  }

  run(file: string, args: string[], options: RunOptions = {}): Promise<RunResult> {
    const child = this.spawn(file, args, options);
    child.stdin.on("error", () => {}).end(options.input);
    return collectResult(child);
  }

  /** Runs one of this package's executables. */
  runBin(name: string, args: string[], options?: RunOptions): Promise<RunResult> {
    return this.run(process.execPath, [getBinPath(name), ...args], options);
  }

  startPi(...args: string[]): RpcPi {
    return new RpcPi(this.spawn("pi", ["--mode", "rpc", ...args]));
  }

  /** Lists the running processes that were started in this environment. */
  async listProcesses() {
    const rows = await systemTable.list();
    return rows
      .filter(({ environment }) => environment.includes(`TEST_ROOT=${this.root}`))
      .map((row) => ({ ...row, command: systemTable.getCommandLine(row.pid) }));
  }

  /** Simulates a power failure. All processes receive SIGSTOP before SIGKILL, so none can react to another's exit. */
  async killAll(): Promise<void> {
    await waitUntil(async () => {
      const rows = await this.listProcesses();
      for (const signal of ["SIGSTOP", "SIGKILL"] as const) for (const row of rows) signalIfAlive(row, signal);
      return rows.length === 0;
    });
  }

  async close(): Promise<void> {
    await this.killAll();
    this.model.close();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}

export function getBinPath(name: string): string {
  return join(PACKAGE_ROOT, `dist/bin/${name}.cjs`);
}

export function collectResult(child: ChildProcessWithoutNullStreams): Promise<RunResult> {
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code) => resolve({ code, ...output }));
  });
}
