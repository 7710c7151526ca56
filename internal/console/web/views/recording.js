// What the page keeps of one machine: each answer's frames and verdicts, joined into series.
import { indexAt, series } from '../chart.js';

const mostSamples = 20000;
const mostSensors = 64;

const track = () => ({ ...series(), end: -Infinity });

/** extend adds what happened from start to end. A start after the last end leaves a break. */
function extend(line, start, end, times, values) {
  if (start < line.end - 1) { // its clock has been set back, or the console has restarted
    line.times.length = line.values.length = indexAt(line.times, start - 0.001) + 1;
  } else if (start > line.end + 1 && line.times.length) {
    line.times.push(line.end);
    line.values.push(null);
  }
  line.times.push(...times);
  line.values.push(...values);
  line.end = end;
  for (const list of [line.times, line.values]) list.splice(0, list.length - mostSamples);
}

/** absorb adds an answer of the route machine to the recording. */
export function absorb(recording, { frames, verdicts, ...rest }) {
  const r = Object.assign(recording ?? { sensors: new Map(), scores: track(), over: track(), more: 0 }, rest);
  for (const frame of frames.sort((a, b) => a.end - b.end)) {
    for (const { name, unit, start, times, values, text } of frame.sensors) {
      if (!r.sensors.has(name)) r.sensors.set(name, track());
      const line = Object.assign(r.sensors.get(name), { unit, text });
      extend(line, start ?? line.end, frame.end, times, values); // a single value holds until the next
    }
    r.more = frame.more ?? 0;
    if (r.sensors.size > mostSensors) r.sensors.forEach((line, name) => line.end !== frame.end && r.sensors.delete(name));
  }
  for (const { start, end, verdict, score } of verdicts.sort((a, b) => a.end - b.end)) {
    extend(r.scores, start, end, [start], [score]);
    extend(r.over, start, end, [start], [verdict === 'anomalous' ? score : null]);
  }
  const lines = [r.scores, ...r.sensors.values()].filter(line => line.times.length);
  r.began = Math.min(...lines.map(line => line.times[0]));
  r.end = Math.max(...lines.map(line => line.end));
  return r;
}
