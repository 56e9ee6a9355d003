import { isObject } from '../../core/index.js';

const SECRET_FIELD = /secret|token$|private_?key$/i;
// A token server's error may quote a secret that the library found for itself, and that the config never had.
const LIKE_A_TOKEN = /eyJ[\w.-]{16,}|\bya29\.[\w.-]+|\b1\/\/[\w-]+|[\w+/=]{40,}|[\w.-]{3,5}~[\w.~-]{30,}/g;

function secretsIn(value: unknown): string[] {
  return Object.entries(isObject(value) ? value : {}).flatMap(([name, field]) =>
    typeof field === 'string' && field && SECRET_FIELD.test(name) ? field : secretsIn(field),
  );
}

/** A library's error message, without the secrets among these `settings`, or anything that looks like one. */
export function withoutSecrets(message: string, settings: unknown): string {
  return secretsIn(settings)
    .flatMap((secret) => [secret, encodeURIComponent(secret)])
    .reduce((text, secret) => text.replaceAll(secret, '[redacted]'), message)
    .replace(LIKE_A_TOKEN, '[redacted]')
    .replace(/Command failed:.*/s, 'The command that gives them failed.');
}
