// Machines: the list, and one machine's score, sensors, alarms and commands.
import { h, memo, redraw } from '../dom.js';
import { query } from '../api.js';
import { chart, indexAt, sparkline } from '../chart.js';
import { count, instant, naturally, number, percent, short, unit, when } from '../format.js';
import { badge, button, card, choice, empty, link, list, loaded, note, search } from '../ui.js';
import { alarmButtons, cause, stands, tones } from './alarms.js';
import { lab } from './lab.js';
import { shares } from './providers.js';
import { absorb } from './recording.js';

const spans = [[3e4, '30 s'], [6e4, '1 min'], [18e4, '3 min'], [Infinity, 'All']];
const sensorsAtOnce = 12;

function condition({ alarm, quiet, verdict }) {
  if (alarm) return [tones[alarm], alarm === 'raised' ? 'alarm' : 'acknowledged'];
  if (quiet) return ['warn', 'quiet'];
  return { normal: ['good', 'normal'], anomalous: ['bad', 'anomalous'], unknown: ['warn', 'unknown'] }[verdict] ?? ['', 'no verdict'];
}

const troubled = machine => ['bad', 'warn'].includes(condition(machine)[0]);

export function machines(page) {
  const all = page.poll(() => 'machines', 1000, (_, answer) => ({ ...answer, machines: answer.machines.sort((a, b) => naturally(a.id, b.id)) }));
  let first;
  const chosen = () => page.param('id') || (first ??= (all.data?.machines.find(row => row.alarm === 'raised') ?? all.data?.machines[0])?.id);
  const one = page.poll(() => chosen() && query('machine', { id: chosen() }), 200, absorb);
  const providers = page.poll(() => 'providers?only=unusual', 2000);
  const faults = lab(page);
  const view = { cursor: null };
  const shown = { find: '', troubled: false, span: 3e4, pausedAt: null, sensor: '' };

  const machineList = memo(({ machines: rows, more }, current, find, onlyTroubled) => {
    const matching = rows.filter(row => row.id.toLowerCase().includes(find.toLowerCase()) && (!onlyTroubled || troubled(row)));
    return card('Machines', note(more ? `the first ${rows.length}` : rows.length),
      rows.length > 1 && h('div.filters', null, search('Find a machine', find, text => { shown.find = text; }),
        choice('Show', [[false, 'All'], [true, `In trouble: ${rows.filter(troubled).length}`]], onlyTroubled, value => { shown.troubled = value; })),
      list('Machines', matching.map(row => ({
        key: row.id, href: page.href({ id: row.id }), current: row.id === current,
        content: [h('span.name', null, short(row.id)), sparkline(row.levels), badge(...condition(row))],
      }))),
      !matching.length && note('No machine matches.'));
  });

  function events({ incidents, commands }) {
    const outcomes = { done: 'good', failed: 'bad', refused: 'bad', expired: 'warn', unknown: 'warn' };
    const rows = [
      ...incidents.map(a => [a.raisedAt, `Incident ${a.incident}: ${a.cause}`, badge(tones[a.status], a.status)]),
      ...commands.map(c => [c.at, [`Command ${c.text}`, c.cause && note(c.cause)], badge(outcomes[c.status], c.status ?? 'issued')]),
    ].sort(([a], [b]) => Date.parse(b) - Date.parse(a)).slice(0, 8);
    return card('Events', link('alarms', {}, 'All alarms'), rows.length
      ? h('ol.events', null, rows.map(([at, text, status]) => h('li', null, h('time', null, when(at)), h('div', null, text), status)))
      : note('No alarm or command so far.'));
  }

  function status({ incidents, last, quiet, end }) {
    const alarm = incidents.find(stands);
    const [tone, title, detail] =
      alarm ? [tones[alarm.status], `Alarm ${alarm.status}`, [`${alarm.cause === 'anomaly' ? 'Anomaly' : cause(alarm)}, since ${when(alarm.raisedAt)}`, alarm.command && `commanded ${alarm.command}`, alarm.withheld && `commands withheld: ${alarm.withheld}`]]
        : quiet && Number.isFinite(end) ? ['warn', 'Quiet', [`Nothing has come since ${when(end)}`]]
          : !last ? ['', 'No verdict', ['The function anomaly has not judged this machine']]
            : [condition(last)[0], { normal: 'Normal', anomalous: 'Anomalous' }[last.verdict] ?? 'Cannot be judged', [last.reason ?? 'No alarm stands']];
    return h('div.status', { class: tone }, h('strong', { role: 'status' }, title), h('span', null, detail.filter(Boolean).join('; ')), alarm && alarmButtons(alarm, one));
  }

  function reading(line, digits) {
    const time = view.cursor ?? view.to;
    return view.cursor == null && line.text ? line.text : number(view.cursor > line.end ? null : line.values[indexAt(line.times, time)], digits);
  }

  function sensorCard([name, line], { last }, bands) {
    const share = last?.verdict === 'anomalous' && view.cursor == null && shown.pausedAt == null && last.shares?.[name];
    return h('section.card.sensor', { key: name },
      h('header', null, h('h2.name', { title: name }, name), h('output', { 'aria-live': 'off' }, reading(line, 6), h('small', null, unit(line.unit))),
        share >= 0.2 && h('span.blame', { title: 'Its part in the anomalous score' }, `${percent(share)} of score`), faults.sensor(chosen(), name)),
      chart({ label: `${name} over time`, view, bands, lines: [{ series: line, end: line.end }] }));
  }

  function machine(r) {
    view.to = shown.pausedAt ?? r.end;
    view.from = view.to - Math.min(shown.span, Math.max(view.to - r.began, 1e4));
    // An incident that ended unseen has no end to draw.
    const bands = r.incidents.filter(a => a.clearedAt || stands(a)).map(a => ({ from: Date.parse(a.raisedAt), to: a.clearedAt ? Date.parse(a.clearedAt) : Infinity }));
    const sensors = [...r.sensors].filter(([name]) => name.toLowerCase().includes(shown.sensor.toLowerCase()));
    const left = Math.max(0, sensors.length - sensorsAtOnce);
    const pause = () => {
      shown.pausedAt = shown.pausedAt == null && Number.isFinite(r.end) ? r.end : null;
      redraw();
    };
    return [
      h('header.title', null, h('h2.name', null, short(chosen())), h('span.name', null, link('entities', { id: chosen() }, chosen())),
        h('div.tools', null, view.cursor != null && h('time', null, instant(view.cursor)),
          choice('Span', spans, shown.span, span => { shown.span = span; }), button('Pause', pause, { 'aria-pressed': shown.pausedAt != null }))),
      status(r),
      r.last && h('section.card.score', null,
        h('header', null, h('h2', null, 'Anomaly score'), h('output', { 'aria-live': 'off' }, reading(r.scores, 3)), note(r.last.model)),
        chart({
          label: 'The anomaly score over time', view, bands, format: value => number(value, 3), limit: { value: r.last.threshold, text: `threshold ${number(r.last.threshold, 3)}` },
          lines: [{ series: r.scores, end: r.scores.end }, { series: r.over, end: r.over.end, class: 'bad' }],
          marks: r.commands.map(command => ({ at: Date.parse(command.at), text: command.text })),
        })),
      (r.sensors.size > sensorsAtOnce || shown.sensor) && h('div.filters', null, search('Find a sensor', shown.sensor, text => { shown.sensor = text; }),
        left > 0 && note(`${count(left, 'more sensor')} to find by name`), r.more > 0 && note(`${count(r.more, 'sensor')} only under Entities`)),
      r.sensors.size ? h('div.sensors', null, sensors.slice(0, sensorsAtOnce).map(sensor => sensorCard(sensor, r, bands)))
        : empty('No samples yet', 'The charts begin with the gateway’s next write of this machine.'),
    ];
  }

  return () => loaded(all, data => (data.machines.length
    ? h('div.split', null,
      h('aside', null, machineList(data, chosen(), shown.find, shown.troubled), one.data && events(one.data), providers.data && card('Providers', link('providers', {}, 'Why'), shares(providers.data))),
      h('div.detail', { key: chosen() }, all.error && one.error ? one.data && machine(one.data) : loaded(one, machine)))
    : empty('No machine yet', 'A machine appears once the gateway has written it to the broker. Its type must be Machine, or that of a trigger.')));
}
