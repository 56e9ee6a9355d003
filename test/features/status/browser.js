import { chromium } from 'playwright-core';

export const launch = (executablePath) =>
  chromium.launch({
    executablePath,
    args: [
      '--disable-gpu',
      '--disable-lcd-text',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
    ],
  });
