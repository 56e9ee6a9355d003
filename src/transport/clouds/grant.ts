import type { Credential } from '../../core/index.js';

/** What signing in to a cloud gives. */
export interface Grant extends Credential {
  /** The time of day, in milliseconds. */
  readonly expiresAt: number | undefined;
}

/** Asks the cloud afresh: a library's cache would give back what was just refused. */
export type SignIn = () => Promise<Grant>;

export function bearerGrant(token: string | null | undefined, expiresAt: number | undefined): Grant {
  if (!token || /[^\x21-\x7e]/.test(token)) throw new Error('The answer holds no usable token.');
  return {
    secrets: [token],
    expiresAt,
    async authorize({ headers }) {
      headers.authorization ??= `Bearer ${token}`;
    },
  };
}
