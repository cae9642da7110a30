// Scripted model replies for a task's worker and reviewer.
import { callTool, type Reply, type Request, type Script } from "./model.ts";

export type ScriptStep = Reply | ((request: Request) => Reply | Promise<Reply>);

export const callBash = (command: string): Reply => callTool("bash", { command });
export const gateCall: Reply = callTool("review_gate");
export const callGate = (args: { summary?: string; report?: string; intended?: string[]; items?: number[] }): Reply =>
  callTool("review_gate", args);
export const askUser = (question: string): Reply => callTool("ask_owner", { question });
export const replyWithText = (text: string): Reply => ({ text });
export const passReview = (notes = "The goal is met.", evidence = ["Read the change."]): Reply =>
  callTool("submit_verdict", { passed: true, notes, evidence });
export const rejectReview = (notes: string, evidence: string[] = []): Reply =>
  callTool("submit_verdict", { passed: false, notes, evidence });

export function getRole({ tools }: Request): "worker" | "reviewer" | "session" {
  if (tools.includes("review_gate")) return "worker";
  return tools.includes("submit_verdict") ? "reviewer" : "session";
}

export function getPrompt({ messages }: Request): string {
  return messages.find(({ role }) => role === "user")?.text ?? "";
}

export function getRoundNumber(request: Request): number {
  return Number(/round (\d+)/.exec(getPrompt(request))?.[1]);
}

export interface AgentScripts {
  /** The worker's steps, one list per round. The last list also applies to all later rounds. */
  worker: ScriptStep[][];
  /** The reviewer's steps, one list per round. By default the reviewer passes the work. */
  reviewer?: ScriptStep[][];
  /** The script for requests from any other pi process. */
  session?: Script;
}

/** Builds a script that selects a step by role and round. After its last step, a role replies "Finished." */
export function scriptAgents({ worker, reviewer = [[passReview()]], session }: AgentScripts): Script {
  return (request) => {
    const role = getRole(request);
    if (role === "session") return session?.(request);
    const rounds = role === "worker" ? worker : reviewer;
    const step = (rounds[getRoundNumber(request) - 1] ?? rounds.at(-1))?.[request.step] ?? replyWithText("Finished.");
    return typeof step === "function" ? step(request) : step;
  };
}
