import {
  type Attempt,
  type ChatAnswer,
  type ChatToolCall,
  type ChatUsage,
  totalUsage,
} from '../../core/index.js';
import type { Outlet } from '../sink.js';

export type Mode = 'continue' | 'redo';

/** An answer that is put together from one leg or more. What it has stands until another leg commits. */
export interface Draft extends ChatAnswer {
  readonly sentToClient: boolean;
  /** Says how the next leg relates to this one. */
  expect(mode: Mode): void;
  /** An attempt has committed. */
  open(): Outlet;
  /** That attempt has ended, whole or not. */
  close(isWhole: boolean, json: Buffer | undefined): void;
  amend(text: string, toolCalls: readonly ChatToolCall[]): void;
  deliver(attempts: readonly Attempt[]): void;
}

/** The usage of the attempts that produced something. */
export function usageOfLegs(attempts: readonly Attempt[]): ChatUsage {
  return totalUsage(
    attempts.filter(({ committedAt }) => committedAt !== undefined).map(({ usage }) => usage),
  );
}

export function finishWith(
  toolCalls: readonly ChatToolCall[],
  finish: string | undefined,
): string | undefined {
  return toolCalls.length > 0 && finish !== 'length' ? 'tool_calls' : finish;
}
