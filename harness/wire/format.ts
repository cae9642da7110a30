// The interface between the scripted model and one provider's API.

// biome-ignore lint/suspicious/noExplicitAny: request bodies are untyped JSON that each format validates.
export type Json = any;

export interface Message {
  /** "system", "user", "assistant" or "tool", whatever the API calls them. */
  role: string;
  text: string;
  /** `calls` has the IDs of an assistant message's tool calls, and `toolCallId` the call ID of a tool result. */
  calls?: string[];
  toolCallId?: string;
}

export interface Tool {
  name: string;
  schema: Json;
  strict?: boolean;
}

export interface Conversation {
  model: string;
  messages: Message[];
  tools: Tool[];
}

interface ModelResponse {
  model: string;
  text?: string;
  calls: { id: string; name: string; args: object }[];
  usage: { input: number; cacheRead: number; output: number };
}

export interface WireFormat {
  /** Matches the URL path of this API's requests. */
  path: RegExp;
  parseRequest(body: Json, path: string): Conversation;
  /** Returns one message for each API rule that the request violates. */
  findViolations(body: Json, conversation: Conversation): string[];
  buildEvents(response: ModelResponse): Json[];
  /** The data of the stream's terminating event, if the API has one. */
  end?: string;
}

export function extractText(content: string | { text?: string }[] | null | undefined): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
}
