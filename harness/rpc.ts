import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { createLineSplitter } from "../src/text/lines.ts";
import { waitUntil } from "./wait.ts";

// biome-ignore lint/suspicious/noExplicitAny: pi's events are untyped JSON in tests.
export type RpcEvent = { type: string } & Record<string, any>;

/** A real pi in RPC mode. */
export class RpcPi {
  readonly events: RpcEvent[] = [];
  readonly exited: Promise<number | null>;
  stderr = "";
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #replies = new Map<string, (reply: RpcEvent) => void>();

  constructor(child: ChildProcessWithoutNullStreams) {
    this.#child = child;
    this.exited = new Promise((resolve) => child.once("exit", resolve));
    const receive = (line: string) => {
      const event: RpcEvent = JSON.parse(line);
      this.events.push(event);
      if (event.type === "response") this.#replies.get(event.id)?.(event);
    };
    child.stdout.on("data", createLineSplitter(receive, { maxBytes: Number.POSITIVE_INFINITY }));
    child.stderr.on("data", (chunk) => {
      this.stderr += chunk;
    });
    child.stdin.on("error", () => {});
  }

  get pid(): number {
    return this.#child.pid ?? 0;
  }

  /** Sends `command` and returns its response. If pi exits first, the response has `success: false`. */
  send(command: RpcEvent): Promise<RpcEvent> {
    const id = `r${this.#replies.size}`;
    this.#child.stdin.write(`${JSON.stringify({ id, ...command })}\n`);
    return Promise.race([
      new Promise<RpcEvent>((resolve) => this.#replies.set(id, resolve)),
      this.exited.then(() => ({ type: "response", success: false, error: `pi exited: ${this.stderr}` })),
    ]);
  }

  getEvents(type: string): RpcEvent[] {
    return this.events.filter((event) => event.type === type);
  }

  /** Sends a prompt and waits until the run settles. For a slash command, waits only until the command returns. */
  async prompt(message: string): Promise<void> {
    const settled = this.getEvents("agent_settled").length;
    const reply = await this.send({ type: "prompt", message });
    if (!reply.success) throw new Error(reply.error);
    if (!message.startsWith("/")) await waitUntil(() => this.getEvents("agent_settled").length > settled);
  }

  /** Returns the messages that extensions passed to `ui.notify`. */
  getNotifications(): string[] {
    return this.getEvents("extension_ui_request").flatMap((event) =>
      event.method === "notify" ? [event.message] : [],
    );
  }

  /** Returns the current footer status text for `key`. */
  getFooterStatus(key: string): string | undefined {
    return this.events.findLast((event) => event.method === "setStatus" && event.statusKey === key)?.statusText;
  }

  quit(): Promise<unknown> {
    this.#child.stdin.end();
    return this.exited;
  }

  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<unknown> {
    this.#child.kill(signal);
    return this.exited;
  }
}
