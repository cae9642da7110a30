import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { TestEnvironment } from "./test-environment.ts";
import { waitUntil } from "./wait.ts";

/** Runs a program in a real terminal, using a tmux server that is private to the test environment. */
export class Terminal {
  readonly #testEnv: TestEnvironment;

  constructor(testEnv: TestEnvironment, command: string[], { columns = 100, rows = 30 } = {}) {
    this.#testEnv = testEnv;
    const size = ["-x", String(columns), "-y", String(rows)];
    this.#runTmux("-f", "/dev/null", "new-session", "-d", ...size, "-c", testEnv.repo, "env", ...command);
    this.#runTmux("set", "-g", "remain-on-exit", "on", ";", "set", "-s", "escape-time", "0");
  }

  /** Returns the visible text. With `styled`, the result includes color escape sequences. */
  captureScreen({ styled = false } = {}): string {
    return this.#runTmux("capture-pane", "-p", ...(styled ? ["-e", "-N"] : []));
  }

  async waitForText(text: string | RegExp): Promise<void> {
    const isShown = () =>
      typeof text === "string" ? this.captureScreen().includes(text) : text.test(this.captureScreen());
    await waitUntil(isShown).catch(() => {
      throw new Error(`Timed out waiting for ${text}. The screen shows:\n${this.captureScreen()}`);
    });
  }

  type(text: string): void {
    this.#runTmux("send-keys", "-l", "--", text);
  }

  /** Submits `line` in pi's editor. The line is pasted, because Enter after typing may accept a completion instead. */
  submit(line: string): void {
    this.#runTmux("set-buffer", "--", line);
    this.#runTmux("paste-buffer", "-p", "-d", ";", "send-keys", "Enter");
  }

  /** Sends keys by their tmux names, such as Enter, Escape, M-Up or C-c. */
  press(...keys: string[]): void {
    this.#runTmux("send-keys", ...keys);
  }

  resize(columns: number, rows: number): void {
    this.#runTmux("resize-window", "-x", String(columns), "-y", String(rows));
  }

  isRunning(): boolean {
    return this.#runTmux("display", "-p", "#{pane_dead}").trim() === "0";
  }

  #runTmux(...args: string[]): string {
    const { root, env } = this.#testEnv;
    return execFileSync("tmux", ["-u", "-S", join(root, "tmux"), ...args], { env, encoding: "utf8" });
  }
}
