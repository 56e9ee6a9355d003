import { type Attempt, type Body, type Revision, type Try, workloadOf } from '../../core/index.js';
import type { RequestState } from '../request-state.js';
import type { RequestWriter } from './request-writer.js';

const NONE: readonly never[] = [];

/** An attempt that is about to start: the choice of its target, with all the editors' revisions. */
export interface PreparedAttempt extends Revision {
  readonly choice: Try;
  readonly body: Body;
}

/** An `Attempt` whose fields can be set. Only `RunningAttempt` sets them. */
export type AttemptRecord = { -readonly [Field in keyof Attempt]: Attempt[Field] };

export function recordOf(
  { call, leg, attempts, deps }: RequestState,
  prepared: PreparedAttempt,
  writer: RequestWriter,
  now: number,
): AttemptRecord {
  const { target, key, free = false, revision } = prepared.choice;
  return {
    target,
    key,
    body: prepared.body,
    dialect: writer.dialect.name,
    workarounds: writer.workarounds,
    addsPathVersion: prepared.addsPathVersion ?? false,
    plain: prepared.plain,
    written: writer.body,
    leg: leg.number,
    rescue: revision?.rescue ?? (attempts.at(-1)?.leg === leg.number ? undefined : leg.rescue),
    free,
    compression: prepared.compression,
    join: prepared.join,
    jitter: deps.random(),
    startedAt: now,
    probe: false,
    workload: workloadOf(call, prepared.body),
    leftOut: NONE,
    headers: undefined,
    committedAt: undefined,
    heardAt: now,
    msPerToken: undefined,
    longestPauseMs: 0,
    wasHeldUp: false,
    endedAt: undefined,
    result: undefined,
    failure: undefined,
    usage: undefined,
    reply: undefined,
    references: NONE,
  };
}
