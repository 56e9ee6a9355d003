const KEY_ITEM = 'understudy-admin-key';
const TIMEOUT_MS = 5000;

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/**
 * The key stays with this tab and is sent in a header. There is no cookie, so another site cannot make
 * requests with it.
 */
export const adminKey = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  set: (key: string) => sessionStorage.setItem(KEY_ITEM, key),
  forget: () => sessionStorage.removeItem(KEY_ITEM),
};

export async function ask<T>(method: 'GET' | 'POST', path: string): Promise<T> {
  const key = adminKey.get();
  const response = await fetch(`.${path}`, {
    method,
    headers: key ? { authorization: `Bearer ${key}` } : {},
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error('The proxy does not answer.');
  });
  const body = await response.json().catch(() => undefined);
  if (response.ok && body) return body;
  if (typeof body?.error?.code === 'string') throw new ApiError(body.error.code, body.error.message);
  throw new Error(`The proxy does not answer: something in front of it sent a ${response.status}.`);
}
