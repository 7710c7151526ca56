// Entities: what the broker holds, by type.
import { h } from '../dom.js';
import { query } from '../api.js';
import { short, unit, when } from '../format.js';
import { button, card, code, empty, link, list, loaded, note, search, select, table } from '../ui.js';

function detail({ id, type, observedAt, attributes, json }) {
  return [
    h('header.title', null, h('h2.whole', null, id), note(type, observedAt && `, observed ${when(observedAt)}`)),
    card('Attributes', null, table(['Name', 'Value', 'Unit'], attributes, a =>
      [a.name, h('span.whole', null, a.kind === 'Relationship' ? link('entities', { id: a.value }, a.value) : a.value), unit(a.unit)], a => ({ key: a.name }))),
    h('details.card', null, h('summary', null, 'JSON'), code(json, 'The entity as JSON')),
  ];
}

export function entities(page) {
  let [find, typeOfOpened] = ['', ''];
  const types = page.poll(() => 'types', 5000);
  const type = () => {
    if (page.param('id')) typeOfOpened = one.data?.type ?? typeOfOpened;
    return page.param('type') || typeOfOpened || types.data?.find(name => name === 'Machine') || types.data?.[0];
  };
  const rows = page.poll(() => type() && query('entities', { type: type(), find, offset: page.param('offset') }), 2000);
  const chosen = () => page.param('id') || rows.data?.entities[0]?.id;
  const one = page.poll(() => chosen() && query('entity', { id: chosen() }), 1000);

  function entityList({ entities: found, next }) {
    return [
      found.length ? list('Entities', found.map(e => ({
        key: e.id, href: page.href({ type: type(), id: e.id }), current: e.id === chosen(), content: [h('span.name', null, short(e.id)), e.observedAt && note(when(e.observedAt))],
      }))) : note('None matches.'),
      h('div.tools', null, page.param('offset') && button('First page', () => page.go({ offset: '' })), next > 0 && button('Next page', () => page.go({ offset: next }))),
    ];
  }

  const narrow = text => {
    find = text;
    page.go({ offset: '' });
  };
  return () => loaded(types, names => (type()
    ? h('div.split', null,
      h('aside', null, card('Entities', select('Type', [...new Set([...names, type()])].map(name => [name, name]), type(), name => page.go({ type: name, id: '', offset: '' })),
        h('div.filters', null, search('Find by id', find, narrow)), loaded(rows, entityList))),
      h('div.detail', null, chosen() && loaded(one, detail)))
    : empty('The broker has no entities', 'They appear here once a gateway or a function has written one.')));
}
