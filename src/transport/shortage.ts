import { closeSync, openSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { devNull } from 'node:os';
import type { ErrorResponse } from '../core/index.js';

const DESCRIPTORS = 'file descriptors';
const LACKS = new Map([
  ['EMFILE', DESCRIPTORS],
  ['ENFILE', DESCRIPTORS],
  ['ENOMEM', 'memory'],
  ['ENOBUFS', 'memory'],
  ['EAI_MEMORY', 'memory'],
  ['ERR_MEMORY_ALLOCATION_FAILED', 'memory'],
]);

type SystemError = NodeJS.ErrnoException & { address?: string };

/** The caller's error, if this one shows that the machine has run out of something. No provider is to blame for that. */
export function shortageIn(error: unknown): ErrorResponse | undefined {
  const lack = lackIn(error);
  if (!lack) return undefined;
  const message = `The proxy's machine has run out of ${lack}. Try again shortly.`;
  return { status: 503, code: 'proxy_overloaded', message, retryAfterMs: 1000 };
}

function lackIn(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  // A name with several addresses gives an error for each.
  if (error instanceof AggregateError) return error.errors.map(lackIn).find(Boolean);
  const { code = '', syscall, address = '', cause, message } = error as SystemError;
  if (error instanceof RangeError && message.endsWith('allocation failed')) return 'memory';
  // For an IPv6 address, the same code usually means that the machine has no IPv6.
  if ((code === 'EADDRNOTAVAIL' || code === 'EADDRINUSE') && isIPv4(address)) return 'local ports';
  // A resolver that cannot open a socket may report only that the name was not found.
  if (syscall === 'getaddrinfo' && !LACKS.has(code)) return lackOnOpening();
  return LACKS.get(code) ?? lackIn(cause);
}

function lackOnOpening(): string | undefined {
  try {
    closeSync(openSync(devNull, 'r'));
    return undefined;
  } catch (error) {
    return lackIn(error);
  }
}
