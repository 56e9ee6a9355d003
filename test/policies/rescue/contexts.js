// A request as the engine holds it, for asking one policy its mind.
import { endpointNamed } from '../../../providers/index.js';
import { Routing } from '../../../src/config/routing.js';
import { ANONYMOUS, Rope } from '../../../src/core/index.js';
import { RequestState } from '../../../src/engine/request-state.js';
import { MemorySink } from '../../../src/engine/sink.js';
import { callOf } from '../../../src/http/call.js';

/** `simulation` gives the config, the state and the clock. */
export function requestIn({ deps }, fields, dialect = 'chat') {
  const arrival = {
    id: 'id',
    endpoint: endpointNamed(dialect).endpoint,
    client: ANONYMOUS,
    token: '',
    headers: {},
  };
  const bytes = new Rope().add(Buffer.from(JSON.stringify({ model: 'chat', ...fields })));
  return new RequestState(
    callOf(arrival, bytes, new Routing(deps.config), deps.clock()),
    new MemorySink(),
    deps,
  );
}
