// What the page keeps of one machine: each answer's frames and verdicts, joined into series.
import { indexAt, series } from '../chart.js';

const mostSamples = 20000;
const mostSensors = 64;
const longestOvertaking = 30000; // as in plant.go

const track = () => ({ ...series(), end: -Infinity });

/** extend puts what happened from start to end in its place, with a break on any side where nothing adjoins it. */
function extend(line, start, end, times, values) {
  const before = time => indexAt(line.times, time - 0.0005) + 1;
  if (line.end - end > longestOvertaking) { // the machine's clock has been set back
    line.times.length = line.values.length = 0;
    line.end = -Infinity;
  }
  const [from, to] = [before(start), end < line.end ? before(end) : line.times.length];
  if (start > line.end + 1 && line.times.length) [times, values] = [[line.end, ...times], [null, ...values]];
  if (line.times[to] > end + 1) [times, values] = [[...times, end], [...values, null]];
  line.times.splice(from, to - from, ...times);
  line.values.splice(from, to - from, ...values);
  line.end = Math.max(line.end, end);
  for (const list of [line.times, line.values]) list.splice(0, list.length - mostSamples);
}

/** absorb adds an answer of the route machine to the recording. */
export function absorb(recording, { frames, verdicts, ...rest }) {
  const r = Object.assign(recording ?? { sensors: new Map(), scores: track(), over: track(), more: 0 }, rest);
  for (const frame of frames) {
    for (const { name, unit, start, times, values, text } of frame.sensors) {
      if (!r.sensors.has(name)) r.sensors.set(name, track());
      const line = Object.assign(r.sensors.get(name), { unit, text });
      extend(line, start ?? Math.min(line.end, times[0]), frame.end, times, values); // a single value holds until the next
    }
    r.more = frame.more ?? 0;
    if (r.sensors.size > mostSensors) r.sensors.forEach((line, name) => line.end !== frame.end && r.sensors.delete(name));
  }
  for (const { start, end, verdict, score } of verdicts) {
    extend(r.scores, start, end, [start], [score]);
    extend(r.over, start, end, [start], [verdict === 'anomalous' ? score : null]);
  }
  const lines = [r.scores, ...r.sensors.values()].filter(line => line.times.length);
  r.began = Math.min(...lines.map(line => line.times[0]));
  r.end = Math.max(...lines.map(line => line.end));
  return r;
}
