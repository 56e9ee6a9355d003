import {
  type Attempt,
  type Body,
  dialectFor,
  type PolicyContext,
  type Revision,
  type TargetDialect,
  type Try,
  workloadOf,
} from '../../core/index.js';
import type { RequestState } from '../request-state.js';
import { type Order, writtenBody } from './outgoing.js';

const NONE: readonly never[] = [];

/** A choice of target, with all the policies' revisions. */
export interface Prepared extends Revision {
  readonly choice: Try;
  readonly body: Body;
}

/** An attempt's record, as its one writer has it. */
export type AttemptRecord = { -readonly [Field in keyof Attempt]: Attempt[Field] };

export function orderOf(prepared: Prepared, context: PolicyContext): Order {
  const { call, state, now, sessionData, attempts } = context;
  const { target, key } = prepared.choice;
  return {
    endpoint: call.endpoint,
    dialect: prepared.dialect
      ? context.dialects[prepared.dialect]
      : (dialectFor(context, target) as TargetDialect),
    workarounds: prepared.workarounds ?? NONE,
    outbound: {
      id: `${call.id}-${attempts.length}`,
      stream: call.stream,
      body: prepared.body,
      headers: call.headers,
      target,
      key,
      sessionData,
      learned: call.route.repairParams ? state.learned(target, 'params', now) : undefined,
    },
  };
}

export function recordOf(
  { call, leg, attempts, deps }: RequestState,
  prepared: Prepared,
  order: Order,
  now: number,
): AttemptRecord {
  const { target, key, free = false, revision } = prepared.choice;
  return {
    target,
    key,
    body: prepared.body,
    dialect: order.dialect.name,
    workarounds: order.workarounds,
    written: writerOf(order),
    leg: leg.number,
    rescue: revision?.rescue ?? (attempts.at(-1)?.leg === leg.number ? undefined : leg.rescue),
    free,
    compression: prepared.compression,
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
    replyId: undefined,
    references: NONE,
  };
}

// Writing it again after a refusal is cheaper than keeping a second copy of every history.
const writerOf = (order: Order) => () => writtenBody(order);
