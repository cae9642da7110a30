// One persistent pi session and the faults that are injected into it.
import type { ToolCall } from "../harness/model.ts";
import type { RpcEvent, RpcPi } from "../harness/rpc.ts";
import { type IterationContext, RELOADS_FILE } from "./context.ts";
import type { SeededRandom } from "./random.ts";

export const SESSION_FILE = "session.jsonl";

const FAULTS = ["kill pi", "abort", "reload", "compact", "kill job supervisor", "fail provider", "prompt"] as const;
const REPLY_MS = 200;
const MAX_SUPERVISOR_POLLS = 10;
const RELOAD_BUSY_PATTERN = /^Wait for .* before reloading/;

export class Session {
  id = "";
  /** The tool calls of the model's next reply. If a fault drops them, no wake is expected for them. */
  readonly queuedCalls: ToolCall[] = [];
  readonly #context: IterationContext;
  readonly #random: SeededRandom;
  readonly #drawFault: () => (typeof FAULTS)[number];
  #pi: RpcPi;

  constructor(context: IterationContext, random: SeededRandom) {
    this.#context = context;
    this.#random = random;
    this.#drawFault = random.createShuffledCycle(FAULTS);
    this.#pi = this.#startPi();
    const model = random.fork("model");
    context.scripts.session = async ({ tools }) => {
      await model.sleepUpTo(REPLY_MS);
      if (tools.length === 0) return { text: "A summary." };
      const calls = this.queuedCalls.splice(0);
      if (model.nextBoolean(4)) calls.push({ tool: "bash", args: { command: "sleep 0.2" } });
      return calls.length > 0 ? { calls } : undefined;
    };
  }

  async open(): Promise<void> {
    await this.promptAndWait();
    this.id = (await this.#send({ type: "get_state" })).data.sessionId;
  }

  async injectFault(): Promise<void> {
    const context = this.#context;
    const random = this.#random;
    const fault = this.#drawFault();
    if (fault === "kill job supervisor") return this.#killSupervisor();
    if (fault === "prompt") return void (await this.#sendPrompt("Go on."));
    if (fault === "fail provider") {
      context.pendingFailureCounts.session = random.nextInteger(1, 4);
      return;
    }
    if (fault === "reload") return this.#reload();
    context.incrementCounter(`fault: ${fault}`);
    if (fault === "kill pi") await this.restart(random.nextBoolean(4) ? "SIGTERM" : "SIGKILL");
    // Not awaited, so that the next fault can occur during compaction.
    if (fault === "compact") void this.#pi.send({ type: "compact" });
    // The Escape key also clears pi's queues; the abort command alone does not.
    if (fault === "abort" && random.nextBoolean(2)) await this.#send({ type: "clear_queue" });
    if (fault === "abort") await this.#send({ type: "abort" });
  }

  async restart(signal: NodeJS.Signals): Promise<void> {
    await this.close(signal);
    this.#pi = this.#startPi();
    await this.#sendPrompt("/until-resume");
  }

  /** Sends a prompt when pi is idle, then waits until the model has received it and pi is idle again. */
  async promptAndWait(): Promise<void> {
    const { requests } = this.#context.testEnv.model;
    const promptText = `Any updates? (${requests.length})`;
    const isIdle = async (): Promise<boolean> => {
      const { data } = await this.#send({ type: "get_state" });
      return !data.isStreaming && !data.isCompacting;
    };
    const isReceived = (): boolean => requests.some(({ messages }) => messages.some(({ text }) => text === promptText));
    const steps = [async () => (await isIdle()) && (await this.#sendPrompt(promptText)).success, isReceived, isIdle];
    for (const step of steps) {
      if (!(await this.#context.tryWaitUntil(step)))
        return this.#context.recordViolation("stall", "pi does not answer a prompt");
    }
  }

  async close(signal: NodeJS.Signals): Promise<void> {
    const pi = this.#pi;
    await this.#send({ type: "get_state" });
    for (const { error } of pi.getEvents("extension_error")) {
      if (!RELOAD_BUSY_PATTERN.test(error)) this.#context.recordViolation("crash", error);
    }
    for (const { notifyType, message } of pi.getEvents("extension_ui_request")) {
      if (notifyType === "error") this.#context.recordViolation("crash", message);
    }
    await this.#withTimeout(pi.kill(signal), `exit on ${signal}`);
  }

  /** Sends a prompt first, because a queued job_start call runs only in a turn. */
  async #killSupervisor(): Promise<void> {
    const findSupervisors = () => this.#context.findProcesses("job supervisor");
    await this.#sendPrompt("Go on.");
    for (
      let remainingPolls = MAX_SUPERVISOR_POLLS;
      remainingPolls > 0 && (await findSupervisors()).length === 0;
      remainingPolls--
    )
      await this.#random.sleepUpTo(REPLY_MS);
    if (this.#random.nextBoolean(2))
      this.#context.killProcess("supervisor restarter", (await this.#context.findProcesses("supervisor restarter"))[0]);
    this.#context.killProcess("job supervisor", this.#random.pickItem(await findSupervisors()));
  }

  /** pi reloads only when idle, so the command is retried until it arrives between two runs. */
  async #reload(): Promise<void> {
    const context = this.#context;
    const before = context.readLines(RELOADS_FILE).length;
    const hasReloaded = async () =>
      (await this.#sendPrompt("/reload-extensions")) && context.readLines(RELOADS_FILE).length > before;
    if (await context.tryWaitUntil(hasReloaded)) context.incrementCounter("fault: reload");
    else context.recordViolation("stall", "pi did not become idle for a reload");
  }

  #startPi(): RpcPi {
    return this.#context.testEnv.startPi("--session", this.#context.getPath(SESSION_FILE));
  }

  #sendPrompt(message: string): Promise<RpcEvent> {
    return this.#send({ type: "prompt", message, streamingBehavior: "steer" });
  }

  async #send(command: RpcEvent): Promise<RpcEvent> {
    const reply = await this.#withTimeout(this.#pi.send(command), `answer ${command.type}`);
    if (reply.error?.startsWith("pi exited")) throw new Error(reply.error);
    return reply;
  }

  #withTimeout<T>(promise: Promise<T>, action: string): Promise<T> {
    const timeout = Promise.withResolvers<never>();
    const timer = setTimeout(
      () => timeout.reject(new Error(`pi did not ${action} within ${this.#context.options.timeoutMs} ms`)),
      this.#context.options.timeoutMs,
    );
    return Promise.race([promise, timeout.promise]).finally(() => clearTimeout(timer));
  }
}
