import { answers, beginStream, chunk, DONE } from '../../support/upstream.js';

/** Each answer names the call that made it. */
export const numbered = (call, response) => answers(`Answer number ${call.number}.`)(call, response);

export const asking = (content) => ({ messages: [{ role: 'user', content }] });
export const verdictOf = ({ headers }) => headers['x-understudy-cache'];
export const requestsIn = ({ logs }) => logs.filter(({ msg }) => msg === 'request');

/** A clock that runs, and can be put forward. */
export function skippingClock() {
  let ahead = 0;
  return Object.assign(() => Date.now() + ahead, {
    skip(ms) {
      ahead += ms;
    },
  });
}

/** A script that waits for `open()`. A stream says "One " first, and "two." after. */
export function gated(last) {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  const script = async (call, response) => {
    if (call.body.stream) await beginStream(call, response, 'One ');
    await opened;
    if (last) last(call, response);
    else if (call.body.stream)
      response.end(chunk(call, { content: 'two.' }) + chunk(call, {}, 'stop') + DONE);
    else answers('One two.')(call, response);
  };
  return { script, open };
}
