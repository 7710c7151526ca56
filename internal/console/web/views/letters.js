// Dead letters: the events that the bridge has given up, to replay or delete.
import { h } from '../dom.js';
import { post, query } from '../api.js';
import { count, short, when } from '../format.js';
import { act, ask, badge, button, card, code, empty, facts, link, list, loaded, note, select, table } from '../ui.js';

const actions = {
  replay: { verb: 'Replay', done: 'queued again', text: 'Each event goes to its function again, whatever its age, behind its entity’s other events.' },
  delete: { verb: 'Delete', done: 'deleted', text: 'The function will never get what is deleted. This cannot be undone.' },
};

/** cause takes a function's own words out of the answer that the bridge quotes. */
function cause({ error }) {
  try {
    return String(JSON.parse(error.replace(/^status \d+: /, '')).error ?? error);
  } catch {
    return error;
  }
}

export function letters(page) {
  const all = page.poll(() => query('letters', { trigger: page.param('trigger') }), 2000);
  // The one that is shown stays so when a newer comes, lest a click act on another.
  let opened;
  const chosen = () => (opened = [page.param('id'), opened, all.data?.letters[0]?.id].find(id => all.data?.letters.some(l => l.id === id)));
  const one = page.poll(() => chosen() && query('letter', { id: chosen() }), 10000);

  async function change(action, order, what) {
    const { verb, done, text } = actions[action];
    if ((order.all || action === 'delete') && !await ask({ title: `${verb} ${what}?`, text, confirm: verb })) return;
    act(async () => {
      const affected = await post(`letters/${action}`, order).finally(() => { all.refresh(); });
      return `${count(affected.count, 'dead letter')} ${done}`;
    });
  }

  const buttons = (suffix, order, what) => h('div.tools', null,
    Object.entries(actions).map(([action, { verb }]) => button(verb + suffix, () => change(action, order, what), { class: action === 'replay' && !order.all && 'primary' })));

  const detail = l => card(h('span.whole', null, link('entities', { id: l.entity }, l.entity)), buttons('', { id: l.id }, 'this dead letter'),
    h('p.problem', null, cause(l)),
    facts([['Trigger', l.trigger], l.tenant && ['Tenant', l.tenant], ['Given up', when(l.failed)], ['Attempts', l.attempts], ['Last answer', l.status || 'none'], ['Key', h('code.whole', null, l.key)]]),
    code(l.json, 'The event'));

  const tally = (n, tone) => (n ? badge(tone, n.toLocaleString('en')) : '0');
  return () => loaded(all, ({ triggers, letters: newest, held, dropped }) => {
    const trigger = page.param('trigger');
    return [
      card('Triggers', note('Events since the bridge’s start'), table(['Trigger', '>Queued', '>Delivered', '>Given up', '>Replayed', '>Stale', '>Missed', '>Lost'], triggers, t =>
        [t.trigger, t.queued, t.delivered.toLocaleString('en'), tally(t.failed, 'bad'), t.replayed, tally(t.stale, 'warn'), tally(t.missed, 'bad'), tally(t.lost, 'bad')])),
      dropped > 0 && h('p.problem', null, `The bridge has dropped ${count(dropped, 'older dead letter')} to make room.`),
      held || trigger ? h('div.split', null,
        h('aside', null, card(count(held, 'dead letter'), null,
          h('div.filters', null, select('Trigger', [['', 'All triggers'], ...triggers.map(t => [t.trigger, t.trigger])], trigger, name => page.go({ trigger: name })),
            held > 0 && buttons(' all', { all: true, trigger }, `${count(held, 'dead letter')}${trigger && ` of ${trigger}`}`)),
          list('Dead letters', newest.map(l => ({
            key: l.id, href: page.href({ id: l.id }), current: l.id === chosen(), content: [h('span.name', null, short(l.entity)), note(when(l.failed)), badge('bad', l.status || 'no answer')],
          }))),
          held > newest.length && note(`These are the newest ${newest.length}.`))),
        h('div.detail', null, chosen() && loaded(one, detail)))
        : empty('No dead letters', 'An event becomes one when its function refuses it, or does not take it within the trigger’s retryFor.'),
    ];
  });
}
