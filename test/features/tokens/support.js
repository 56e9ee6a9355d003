import { SignJWT } from 'jose';

export const SECRET = 'a-secret-that-only-the-tests-know-0123456789';

export const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;

/** A token for `sub` that lasts an hour, unless `claims` say otherwise. */
export function sign(sub, claims, key = Buffer.from(SECRET), header = { alg: 'HS256' }) {
  return new SignJWT({ sub, exp: inSeconds(3600), ...claims }).setProtectedHeader(header).sign(key);
}

export const as = (key, headers) => ({ headers: { authorization: `Bearer ${key}`, ...headers } });

/** The statuses of `count` requests, each sent when the one before has ended. */
export async function inTurn(count, send) {
  const statuses = [];
  for (let index = 0; index < count; index++) statuses.push((await send(index)).status);
  return statuses;
}

export const limitsOf = async ({ url }, key, headers) =>
  (await fetch(`${url}/v1/limits`, as(key, headers))).json();
