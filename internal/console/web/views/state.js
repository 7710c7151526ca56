// State: what functions keep in Redis for each entity, and the outputs of steps.
import { h } from '../dom.js';
import { query } from '../api.js';
import { bytes, duration, naturally, short } from '../format.js';
import { badge, card, code, empty, facts, link, list, loaded, note, search } from '../ui.js';

const subject = row => (row.run ? `run ${row.run.slice(0, 8)}` : short(row.entity));

function detail(s) {
  return [
    h('header.title', null, h('h2.whole', null, `${s.function}: ${subject(s)}`),
      s.run ? link('workflows', { id: s.run }, 'Its run') : link('entities', { id: s.entity }, 'Its entity')),
    h('section.card', null, facts([
      s.tenant && ['Tenant', s.tenant], s.commits && ['Commits', s.commits], s.members ? ['Members', s.members] : ['Size', bytes(s.bytes ?? 0)],
      ['Expires', s.expiresMs ? `in ${duration(s.expiresMs)}` : 'never'], ['Key', h('code.whole', null, s.key)],
    ]), s.value ? code(s.value, 'The state') : note(s.run ? 'A step’s output is not shown. It is deleted once the next step has finished.' : 'It is too large to show.')),
  ];
}

export function state(page) {
  let find = '';
  const rows = page.poll(() => query('states', { find }), 5000, (_, answer) => ({ ...answer, states: answer.states.sort((a, b) => naturally(subject(a), subject(b))) }));
  const chosen = () => page.param('key') || rows.data?.states[0]?.key;
  const one = page.poll(() => chosen() && query('state', { key: chosen() }), 1000);
  const stateList = ({ states, more }) => [
    states.length ? list('States', states.map(row => ({
      key: row.key, href: page.href({ key: row.key }), current: row.key === chosen(), content: [h('span.name', null, subject(row)), badge('', row.function)],
    }))) : note('None was found.'),
    more && note('Redis has more keys than were searched.'),
  ];
  return () => h('div.split', null,
    h('aside', null, card('State', null, h('div.filters', null, search('Find a function or entity', find, text => { find = text; })), loaded(rows, stateList))),
    h('div.detail', null, chosen() ? loaded(one, detail) : rows.data && !find && empty('No state yet', 'A function’s state for an entity appears here after its first call.')));
}
