// The dashboard's three kinds of panel, on Grafana's Foundation SDK.
import * as common from '@grafana/grafana-foundation-sdk/common';
import { FieldColorBuilder, ThresholdsConfigBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder } from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder as Stat } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as StateTimeline } from '@grafana/grafana-foundation-sdk/statetimeline';
import { PanelBuilder as TimeSeries } from '@grafana/grafana-foundation-sdk/timeseries';

export const DATASOURCE = { type: 'prometheus', uid: '${datasource}' };

const query = (expr, index = 0) =>
  new DataqueryBuilder()
    .datasource(DATASOURCE)
    .refId(String.fromCharCode(65 + index))
    .expr(expr);

/** `queries` maps each legend to its PromQL. */
const overTime = (queries) =>
  Object.entries(queries).map(([legend, expr], index) => query(expr, index).legendFormat(legend).range());

const titled = (builder, title, about) => builder.title(title).description(about).datasource(DATASOURCE);

/** `colours` is the lowest colour, then a `[from, colour]` for each step above it. */
const thresholds = ([color, ...steps]) =>
  new ThresholdsConfigBuilder()
    .mode('absolute')
    .steps([{ value: null, color }, ...steps.map(([value, color]) => ({ value, color }))]);

/** One figure. */
export function stat(title, about, expr, { unit = 'short', decimals = 0, colours = ['text'] } = {}) {
  return titled(new Stat(), title, about)
    .withTarget(query(expr).instant())
    .unit(unit)
    .decimals(decimals)
    .thresholds(thresholds(colours))
    .mappings([{ type: 'special', options: { match: 'nan', result: { text: 'no traffic', color: 'text' } } }])
    .colorMode('value')
    .graphMode('none')
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']))
    .height(4);
}

/** Lines, or with `stacked` the parts of a whole. `line` draws the level at which an alert fires. */
export function graph(title, about, queries, { unit = 'reqps', stacked, line, max, empty = 'None' } = {}) {
  const panel = titled(new TimeSeries(), title, about)
    .targets(overTime(queries))
    .unit(unit)
    .min(0)
    .noValue(empty)
    .fillOpacity(stacked ? 40 : 0)
    .showPoints('auto')
    .stacking(new common.StackingConfigBuilder().mode(stacked ? 'normal' : 'none'))
    .legend(new common.VizLegendOptionsBuilder().showLegend(true).displayMode('list').placement('bottom'))
    .tooltip(new common.VizTooltipOptionsBuilder().mode('multi').sort('desc'))
    .height(8);
  if (max !== undefined) panel.max(max);
  if (line === undefined) return panel;
  return panel
    .thresholds(thresholds(['transparent', [line, 'red']]))
    .thresholdsStyle(new common.GraphThresholdsStyleConfigBuilder().mode('dashed'));
}

/** A band for each series. `states` has a `[text, colour]` for each of the values 0, 1, … */
export function timeline(title, about, queries, states, { empty = 'None' } = {}) {
  const options = Object.fromEntries(states.map(([text, color], index) => [index, { text, color, index }]));
  return (
    titled(new StateTimeline(), title, about)
      .targets(overTime(queries))
      .mappings([{ type: 'value', options }])
      // Under the default scheme, thresholds would colour the bands and the mappings would be ignored.
      .colorScheme(new FieldColorBuilder().mode('fixed').fixedColor('gray'))
      .noValue(empty)
      .mergeValues(true)
      .showValue('auto')
      .fillOpacity(70)
      .legend(new common.VizLegendOptionsBuilder().showLegend(false))
      .height(8)
  );
}
