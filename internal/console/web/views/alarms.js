// Alarms: those that stand, those that have ended, and what an operator does with them.
import { h } from '../dom.js';
import { post } from '../api.js';
import { area, duration, number, short, when } from '../format.js';
import { act, ask, badge, button, card, empty, link, loaded, note, table } from '../ui.js';

export const tones = { raised: 'bad', acknowledged: 'warn', cleared: '' };

export const stands = alarm => alarm.status !== 'cleared';

export function cause(alarm) {
  return {
    anomaly: `Anomaly, peak score ${number(alarm.peakScore, 3)}${stands(alarm) ? ' or more' : ''}`,
    silence: 'Silence: no verdict comes',
    unknown: `Cannot be judged: ${alarm.reason ?? 'no reason given'}`,
    fire: `Fire, ${area(alarm.area, alarm.pixels)}`,
  }[alarm.cause] ?? alarm.cause;
}

const actions = {
  acknowledge: { verb: 'Acknowledge', done: 'acknowledged', text: 'This records that you have seen it. Commands to the machine carry on.' },
  clear: { verb: 'Clear', done: 'cleared', text: 'This ends the incident. An anomaly that lasts is raised again; a silence is not, until the machine has had a score.' },
};

async function command(action, alarm, poll) {
  const { verb, done, text } = actions[action];
  const answer = await ask({
    title: `${verb} incident ${alarm.incident} of ${short(alarm.source)}`, text, confirm: verb,
    fields: [{ label: 'Your name', name: 'by', maxlength: 100, value: localStorage.getItem('by') ?? '' }, { label: 'Note', name: 'note', maxlength: 400 }],
  });
  if (!answer) return;
  localStorage.setItem('by', answer.by);
  act(async () => {
    await post('alarms', { action, alarm: alarm.id, incident: alarm.incident, ...answer });
    poll.refresh();
    return `Incident ${alarm.incident} is ${done}`;
  });
}

/** alarmButtons act on an alarm's latest incident, and then refresh the poll. */
export function alarmButtons(alarm, poll) {
  return h('div.tools', null,
    !alarm.acknowledgedAt && button('Acknowledge', () => command('acknowledge', alarm, poll), { class: stands(alarm) && 'primary' }),
    stands(alarm) && button('Clear', () => command('clear', alarm, poll)));
}

/** lasted has nothing if an end is unknown, or if the two are by clocks that disagree. */
function lasted({ raisedAt, clearedAt }) {
  const ms = Date.parse(clearedAt) - Date.parse(raisedAt);
  return ms >= 0 && duration(ms);
}

function handling(alarm) {
  const by = name => (name ? ` by ${name}` : '');
  return [
    alarm.command && `Commanded ${alarm.command}`,
    alarm.withheld && `Commands withheld: ${alarm.withheld}`,
    alarm.acknowledgedAt && `Acknowledged${by(alarm.acknowledgedBy)} at ${when(alarm.acknowledgedAt)}`,
    alarm.clearedBy && `Cleared${by(alarm.clearedBy)}`,
    alarm.note && `“${alarm.note}”`,
  ].filter(Boolean).map(text => h('div', null, text));
}

export function alarms(page) {
  const poll = page.poll(() => 'alarms', 1000);
  return () => loaded(poll, ({ raised, acknowledged, incidents }) => {
    const rows = items => table(['Status', 'Source', '>Incident', 'Cause', 'Raised', '>Lasted', 'Handling', '>'], items, alarm => [
      badge(tones[alarm.status], alarm.status),
      h('span.name', { title: alarm.source }, alarm.cause === 'fire' ? link('entities', { type: 'Alarm', id: alarm.id }, short(alarm.source)) : link('machines', { id: alarm.source }, short(alarm.source))),
      alarm.incident, h('span.whole', null, cause(alarm)), when(alarm.raisedAt),
      lasted(alarm),
      handling(alarm), !alarm.superseded && alarmButtons(alarm, poll),
    ], alarm => ({ key: `${alarm.id} ${alarm.incident} ${alarm.raisedAt}` }));
    const [standing, ended] = [incidents.filter(stands), incidents.filter(alarm => !stands(alarm))];
    return [
      card('Standing', note(`${raised} raised, ${acknowledged} acknowledged${standing.length < raised + acknowledged ? `; the first ${standing.length} are shown` : ''}`),
        standing.length ? rows(standing) : empty('No alarm stands', 'One appears here within about a second of being raised.')),
      ended.length > 0 && card('Ended', note('The broker holds each source’s latest; earlier ones are those that the console has seen'), rows(ended)),
    ];
  });
}
