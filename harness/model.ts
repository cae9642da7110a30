// The scripted model: a loopback HTTP server that implements four provider APIs. pi, git and the shell are real.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { anthropicMessages } from "./wire/anthropic-messages.ts";
import type { Conversation, Json, WireFormat } from "./wire/format.ts";
import { google } from "./wire/google.ts";
import { openaiCompletions } from "./wire/openai-completions.ts";
import { openaiResponses } from "./wire/openai-responses.ts";

/** Keyed by pi's API names. */
const FORMATS = {
  "openai-completions": openaiCompletions,
  "anthropic-messages": anthropicMessages,
  "openai-responses": openaiResponses,
  "google-generative-ai": google,
};
export type Api = keyof typeof FORMATS;

export interface ToolCall {
  tool: string;
  args?: object;
}

export type Reply =
  /** `tokens` is the number of uncached input tokens (default 1,000). */
  | { text?: string; calls?: ToolCall[]; tokens?: number; cacheRead?: number; outputTokens?: number }
  /** An HTTP error. `body` is sent verbatim; without it, `error` is wrapped in a standard error body. */
  | { status: number; headers?: Record<string, string>; error?: string; body?: string | object }
  /** A server-sent event stream with exactly these events. */
  | { events: object[]; headers?: Record<string, string> };

export interface Request {
  /** `performance.now()` when the request arrived, and when its reply was sent. */
  at: number;
  answeredAt?: number;
  headers: IncomingHttpHeaders;
  body: Json;
  model: string;
  /** The system prompt comes first. */
  messages: { role: string; text: string }[];
  last: { role: string; text: string };
  tools: string[];
  /** The number of assistant messages in the conversation. */
  step: number;
}

/** Returning undefined sends the text "ok". */
export type Script = (request: Request) => Reply | undefined | Promise<Reply | undefined>;

export interface ScriptedModel {
  url: string;
  requests: Request[];
  /** API rule violations. A request with a violation receives status 400 and is not passed to the script. */
  violations: string[];
  close(): void;
}

export function callTool(tool: string, args: object = {}): Reply {
  return { calls: [{ tool, args }] };
}

/** Detects the probe request that the extension sends to distinguish an outage from a rejected conversation. */
export function isProbeRequest({ tools, last }: Request): boolean {
  return tools.length === 0 && last.text === "Say ok.";
}

export async function startScriptedModel(script: Script): Promise<ScriptedModel> {
  const requests: Request[] = [];
  const violations: string[] = [];
  const server = createServer(async (incoming, response) => {
    // A client that is killed during a request sends an incomplete body.
    const body = await json(incoming).catch(() => undefined);
    if (!body) return;
    const at = performance.now();
    const path = incoming.url ?? "";
    const format = Object.values(FORMATS).find((candidate) => candidate.path.test(path));
    if (!format) return sendError(response, { status: 404, error: `No API has the path ${path}` });
    const conversation = format.parseRequest(body, path);
    const requestViolations = format.findViolations(body, conversation);
    violations.push(...requestViolations);
    if (requestViolations.length > 0) return sendError(response, { status: 400, error: requestViolations.join("; ") });
    const request = { ...createRequest(body, conversation, at), headers: incoming.headers };
    const requestNumber = requests.push(request);
    const reply = (await script(request)) ?? { text: "ok" };
    if ("status" in reply) sendError(response, reply);
    else if ("events" in reply) sendEvents(response, format, reply);
    else sendEvents(response, format, { events: buildEvents(reply, format, request.model, requestNumber) });
    request.answeredAt = performance.now();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    violations,
    close: () => server.close().closeAllConnections(),
  };
}

type ErrorReply = Extract<Reply, { status: number }>;
type EventsReply = Extract<Reply, { events: object[] }>;

function createRequest(
  body: Json,
  { model, messages: all, tools }: Conversation,
  at: number,
): Omit<Request, "headers"> {
  const messages = all.map(({ role, text }) => ({ role, text }));
  return {
    at,
    body,
    model,
    messages,
    last: messages.at(-1) ?? { role: "none", text: "" },
    tools: tools.map(({ name }) => name),
    step: messages.filter(({ role }) => role === "assistant").length,
  };
}

function buildEvents(
  reply: Exclude<Reply, ErrorReply | EventsReply>,
  format: WireFormat,
  model: string,
  requestNumber: number,
): Json[] {
  const { text, tokens = 1000, cacheRead = 0, outputTokens = 0 } = reply;
  const calls = (reply.calls ?? []).map(({ tool, args = {} }, index) => ({
    id: `c${requestNumber}x${index}`,
    name: tool,
    args,
  }));
  return format.buildEvents({ model, text, calls, usage: { input: tokens, cacheRead, output: outputTokens } });
}

function sendError(response: ServerResponse, { status, headers, error, body }: ErrorReply): void {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body ?? { error: { message: error } }));
}

function sendEvents(response: ServerResponse, { end }: WireFormat, { events, headers }: EventsReply): void {
  response.writeHead(200, { "content-type": "text/event-stream", ...headers });
  for (const event of events) {
    const name = "type" in event ? `event: ${event.type}\n` : "";
    response.write(`${name}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end(end && `data: ${end}\n\n`);
}
