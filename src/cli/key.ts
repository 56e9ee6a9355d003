import { randomBytes } from 'node:crypto';
import { hashOfKey } from '../core/client.js';

/** Prints a new key and its hash, and keeps neither. */
export function key(): void {
  // Some tools refuse a key that does not start with `sk-`.
  const secret = `sk-${randomBytes(24).toString('hex')}`;
  console.log(`key:  ${secret}\nhash: sha256:${hashOfKey(secret)}`);
  console.error("Give the key to its user, and put the hash in a client's `keys` or in `admin_key`.");
}
