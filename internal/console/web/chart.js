// Charts over time. The lines are SVG stretched to its box, and the labels are HTML, so nothing is measured.
import { h, redraw } from './dom.js';
import { clock, number } from './format.js';

const width = 1000;
const height = 100;

/** A series is times in order and their values, each of which holds until the next. A null is a break. */
export const series = () => ({ times: [], values: [] });

/** indexAt finds the last of the times that is not after t, or -1. */
export function indexAt(times, t) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= t) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function visible({ times, values }, { from, to }) {
  const [first, end] = [Math.max(0, indexAt(times, from)), indexAt(times, to) + 1];
  return { times: times.slice(first, end), values: values.slice(first, end) };
}

/** scale spans the values, with round ticks. */
function scale(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  if (high < low) [low, high] = [0, 1];
  const margin = (high - low) * 0.1 || Math.abs(high) * 0.1 || 1;
  [low, high] = [low - margin, high + margin];
  const power = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = power * [1, 2, 5, 10].find(factor => (high - low) / (factor * power) <= 4.5);
  const ticks = [0, 1, 2, 3, 4].map(i => (Math.ceil(low / step) + i) * step).filter(tick => tick <= high);
  return { ticks, share: value => (value - low) / (high - low) || 0 };
}

/** scoreScale is linear up to about the limit and logarithmic beyond, so that no peak flattens it. */
function scoreScale(values, limit) {
  const unit = Math.abs(limit) || 1;
  const bend = value => Math.asinh(value / unit);
  const bent = values.filter(value => value != null).map(bend);
  const [low, high] = [Math.min(0, ...bent), Math.max(bend(1.4 * unit), ...bent) * 1.15];
  const factors = high < 5 ? [0, 1, 3, 10, 30] : [0, 1, 10, 100, 1e4, 1e6];
  return { ticks: factors.map(factor => factor * unit).filter(tick => bend(tick) <= high), share: value => (bend(value) - low) / (high - low) };
}

function logScale(values) {
  const logs = values.map(value => Math.log10(Math.max(value, 0.1)));
  const low = Math.floor(Math.min(1, ...logs));
  const high = Math.max(low + 1, ...logs) + 0.15;
  const ticks = Array.from({ length: Math.floor(high) - low + 1 }, (_, i) => 10 ** (low + i));
  return { ticks, share: value => (Math.log10(Math.max(value, 0.1)) - low) / (high - low) };
}

function timeTicks({ from, to }) {
  const step = 1e3 * ([1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600].find(seconds => (to - from) / seconds <= 4500) ?? (to - from) / 4e3);
  return [0, 1, 2, 3, 4].map(i => (Math.ceil(from / step) + i) * step).filter(tick => tick <= to);
}

/** steps draws a series. Where many samples share a column, it keeps their range. */
function steps({ times, values }, x, y, end) {
  let [path, pen] = ['', false];
  for (let i = 0; i < times.length;) {
    const column = Math.round(x(times[i]));
    if (values[i] == null) {
      if (pen) path += `H${column}`;
      [pen, i] = [false, i + 1];
      continue;
    }
    const run = [];
    for (; i < times.length && values[i] != null && Math.round(x(times[i])) === column; i++) run.push(values[i]);
    const stops = run.length > 3 ? [run.reduce((a, b) => Math.min(a, b)), run.reduce((a, b) => Math.max(a, b)), run.at(-1)] : run;
    path += (pen ? `H${column}` : `M${column} ${y(run[0])}`) + stops.map(value => `V${y(value)}`).join('');
    pen = true;
  }
  return pen ? `${path}H${Math.round(x(end))}` : path;
}

/** Charts that share a view share its span, from and to, and its cursor: a time, or null. */
function pointing(view) {
  const move = time => {
    view.cursor = time == null ? null : Math.min(Math.max(time, view.from), view.to);
    redraw();
  };
  return {
    tabindex: 0,
    onpointermove: event => {
      const box = event.currentTarget.getBoundingClientRect();
      move(view.from + (view.to - view.from) * (event.clientX - box.left) / box.width);
    },
    onpointerleave: () => move(null),
    onblur: () => move(null),
    onkeydown: event => {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (by) move((view.cursor ?? view.to) + by * (view.to - view.from) / (event.shiftKey ? 12 : 120));
    },
  };
}

/**
 * chart draws lines [{series, end, class}] and dots [{times, values, class}] over bands [{from, to, class}],
 * with marks [{at, text}] and a limit {value, text}.
 */
export function chart({ label, view, lines = [], dots = [], bands = [], marks = [], limit, log, format = value => number(value, 7) }) {
  const drawn = lines.map(line => ({ ...line, ...visible(line.series, view) }));
  const all = [...drawn, ...dots].flatMap(({ values }) => values);
  const vertical = log ? logScale(all) : limit ? scoreScale(all, limit.value) : scale(all);
  const share = time => Math.min(Math.max((time - view.from) / (view.to - view.from), 0), 1);
  const x = time => width * share(time);
  const y = value => (height * (1 - vertical.share(value))).toFixed(1);
  const at = time => ({ left: `${100 * share(time)}%` });
  const level = value => ({ bottom: `${100 * vertical.share(value)}%` });
  const within = time => time >= view.from && time <= view.to;

  return h('div.chart', null, h('div.plot', { role: 'img', 'aria-label': label, ...(lines.length && pointing(view)) },
    h('svg', { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none' },
      h('g', null, bands.filter(band => band.to > view.from && band.from < view.to)
        .map(band => h('rect.band', { class: band.class, x: x(band.from), width: x(band.to) - x(band.from), height }))),
      h('path.grid', { d: vertical.ticks.map(tick => `M0 ${y(tick)}H${width}`).join('') }),
      drawn.map(line => h('path.line', { class: line.class, d: steps(line, x, y, line.end) })),
      dots.map(set => h('path.dots', { class: set.class, d: set.times.map((time, i) => `M${x(time).toFixed(1)} ${y(set.values[i])}h.01`).join('') }))),
    h('div', null, vertical.ticks.map(tick => h('span.tick.y', { style: level(tick) }, format(tick)))),
    h('div', null, timeTicks(view).filter(tick => share(tick) < 0.95).map(tick => h('span.tick.x', { style: at(tick) }, clock(tick)))),
    h('div', null, marks.filter(mark => within(mark.at)).map(mark => h('span.mark', { class: share(mark.at) > 0.92 && 'late', style: at(mark.at) }, h('span', null, mark.text)))),
    limit && h('span.limit', { style: level(limit.value) }, h('span', null, limit.text)),
    view.cursor != null && h('span.cursor', { style: at(view.cursor) })));
}

/** sparkline draws levels in hundredths of a threshold, on a scale that ends at three times that. */
export function sparkline(levels) {
  const bars = wanted => levels.map((level, i) =>
    (wanted(level) ? `M${60 - 2 * (levels.length - i) + 1} 16v-${1 + Math.min(Math.max(level, 0), 300) * 13 / 300}` : '')).join('');
  return h('svg.spark', { viewBox: '0 0 60 18', 'aria-hidden': true },
    h('path', { d: bars(level => level >= 0 && level <= 100) }), h('path.bad', { d: bars(level => level > 100) }), h('path.warn', { d: bars(level => level < 0) }));
}
