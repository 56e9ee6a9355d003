import { expect, test } from 'vitest';
import { scopeFor } from '../../../src/transport/clouds/entra.js';

test.each([
  [undefined, 'https://ai.azure.com/.default'],
  ['https://login.microsoftonline.com', 'https://ai.azure.com/.default'],
  ['https://login.microsoftonline.us/', 'https://cognitiveservices.azure.us/.default'],
  ['https://login.chinacloudapi.cn', 'https://cognitiveservices.azure.cn/.default'],
])('the authority %s gives a token for %s', (authority, scope) => {
  expect(scopeFor(authority)).toBe(scope);
});
