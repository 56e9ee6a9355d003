import { Counter } from 'prom-client';
import { allAttempts, type EndedRequest, headerOf, type RecorderSettings } from '../../core/index.js';
import { Memory } from '../../core/memory.js';
import type { Serve } from '../../engine/sink.js';
import type { Feature, FeatureHost, Panel } from '../feature.js';
import { Backlog } from './backlog.js';
import { type Capture, recordOf } from './record.js';
import { Secrets } from './secrets.js';
import { Tap } from './tap.js';

export function recorder(host: FeatureHost): Feature {
  const backlog = new Backlog(host.config.recorder as RecorderSettings, host.log, host.workers?.appendLines);
  const secrets = new Secrets();
  const tapped = new Memory();
  secrets.follow(host.config);
  new Counter({
    name: 'understudy_recorder_dropped_total',
    help: 'Records that could not be written.',
    registers: [host.registry],
    collect() {
      this.reset();
      this.inc(backlog.dropped);
    },
  });

  function lineOf(capture: Capture, maxSize: number): Buffer | undefined {
    const { report } = capture;
    secrets.follow(host.config);
    // The caller's own key is redacted too. An app that changed only its base URL still sends its real
    // provider key.
    const { token, callersKey, headers } = report.call;
    const sent = [
      token,
      headerOf(headers, 'x-understudy-key') ?? '',
      ...(callersKey?.credential?.secrets ?? []),
    ];
    const used = allAttempts(report).map(({ key }) => key.secret);
    const record = recordOf(capture, secrets.remover([...sent, ...used]));
    for (const omitted of [{}, { answer: undefined }, { answer: undefined, body: undefined }]) {
      const line = Buffer.from(`${JSON.stringify({ ...record, ...omitted })}\n`);
      if (line.length <= maxSize) return line;
    }
    return undefined;
  }

  const recording =
    (next: Serve): Serve =>
    async (call, sink) => {
      if (call.endpoint.relay) return next(call, sink);
      const body = call.body.bytes();
      const { model } = call;
      const tap = new Tap(sink, call.endpoint.name, tapped);
      // The bytes are held all the while, so they must go on counting against `max_buffered`.
      const report = await next(call, tap).finally(call.body.retain());
      const capture = { report, model, body, said: tap.take(), replyWasCut: tap.wasCut };
      const wanted = host.config.recorder?.record;
      if (wanted === 'all' || (wanted === 'failures' && hadFailure(report)))
        backlog.add(body.length + tap.size, (maxSize) => lineOf(capture, maxSize));
      return report;
    };

  return {
    stage: (next) => (host.config.recorder ? recording(next) : next),
    panel: () => host.config.recorder && panelOf(backlog),
    reloaded() {
      backlog.settings = host.config.recorder ?? backlog.settings;
      secrets.follow(host.config);
    },
    close: () => backlog.close(),
  };
}

function hadFailure(report: EndedRequest): boolean {
  return report.outcome === 'failed' || allAttempts(report).some(({ failure }) => failure);
}

function panelOf({ settings, written, dropped, dropCause }: Backlog): Panel {
  const what = settings.record === 'all' ? 'all requests' : 'failures only';
  const rows: Panel['rows'] = [{ label: 'Recorded', value: `${written} (${what})` }];
  if (dropped > 0) {
    const value = dropCause ? `${dropped}: ${dropCause}` : String(dropped);
    rows.push({ label: 'Dropped', value, level: dropCause ? 'bad' : 'warn' });
  }
  return { title: 'Recorder', rows };
}
