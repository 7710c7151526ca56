// The parts that views share.
import { h, patch, redraw } from './dom.js';
import { query } from './api.js';
import { sentence } from './format.js';

/** href is the only maker of links, so no one's text can become an address. */
export const href = (view, params) => query(`#/${view}`, params);

export const link = (view, params, ...text) => h('a', { href: href(view, params) }, text);

/** A tone is good, warn, bad or none. */
export const badge = (tone, text) => h('span.badge', { class: tone }, text);

export const button = (text, onclick, props) => h('button', { type: 'button', onclick, ...props }, text);

export const card = (title, tools, ...content) => h('section.card', null, h('header', null, h('h2', null, title), tools), content);

export const note = (...text) => h('p.note', null, text);

export const empty = (title, ...text) => h('div.empty', null, h('strong', null, title), h('p', null, text));

export const unconfigured = (what, key) => empty(`No ${what} is configured`, 'Set ', h('code', null, key), ' in pipit.yaml.');

export const problem = text => h('p.problem', { role: 'alert' }, sentence(text));

export const code = (text, label) => h('pre', { tabindex: 0, 'aria-label': label }, text);

export const facts = pairs => h('dl.facts', null, pairs.filter(Boolean).map(([name, value]) => h('div', null, h('dt', null, name), h('dd', null, value))));

/** loaded shows a poll's data. After an error the last that it had stay, dimmed. */
export function loaded(poll, show) {
  return [
    poll.error?.status !== 0 && poll.error ? problem(poll.error.message) : null, // the page has one banner for a lost connection
    poll.data ? h('div.loaded', { class: poll.error && 'stale' }, show(poll.data)) : !poll.error && h('p.note.loading', null, 'Loading…'),
  ];
}

/** table takes the rows' cells from cells(item). A heading that starts with > is over numbers. */
export function table(headings, items, cells, props = () => null) {
  const align = i => (headings[i].startsWith('>') ? 'right' : null);
  return h('div.scroll', null, h('table', null,
    h('thead', null, h('tr', null, headings.map((text, i) => h('th', { class: align(i), scope: 'col' }, text.replace(/^>/, ''))))),
    h('tbody', null, items.map(item => h('tr', props(item), cells(item).map((cell, i) => h('td', { class: align(i), 'data-heading': headings[i].replace(/^>/, '') }, cell)))))));
}

/** choice is a row of buttons of which one is pressed. An option is its value, its text and perhaps a tone. */
export function choice(label, options, chosen, choose) {
  return h('div.choice', { role: 'group', 'aria-label': label },
    options.map(([value, text, tone]) => button(text, () => { choose(value); redraw(); }, { class: tone, 'aria-pressed': value === chosen })));
}

export function select(label, options, value, choose) {
  return h('select', { 'aria-label': label, value, onchange: event => choose(event.target.value) },
    options.map(([key, text]) => h('option', { key, value: key }, text)));
}

export function search(label, value, change) {
  return h('input', { type: 'search', placeholder: label, 'aria-label': label, value, oninput: event => { change(event.target.value); redraw(); } });
}

/** list is links of which one is current. It is one stop for Tab, and the arrows move within it. */
export function list(label, items) {
  const entry = items.find(item => item.current) ?? items[0];
  const onkeydown = event => {
    const links = [...event.currentTarget.children];
    const at = links.indexOf(event.target);
    const to = links[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key]];
    if (!to) return;
    event.preventDefault();
    to.focus();
  };
  const created = node => { node.scrollTop = (node.querySelector('[aria-current]')?.offsetTop ?? 0) - node.clientHeight / 2; };
  return h('nav.list', { 'aria-label': label, onkeydown, created }, items.map(item =>
    h('a', { key: item.key, href: item.href, title: item.key, tabindex: item === entry ? 0 : -1, 'aria-current': item.current ? 'true' : null }, item.content)));
}

let toast = null;

export const toasts = () => h('div.toasts', { role: 'status' }, toast && h('p', { class: toast.tone }, toast.text));

/** act does something that the user asked for, and tells how it went: with the text that it returns, or its error. */
export async function act(action) {
  const told = await action().then(text => text && { text }, error => ({ text: sentence(error.message), tone: 'bad' }));
  toast = told;
  redraw();
  setTimeout(() => {
    if (toast === told) toast = null;
    redraw();
  }, told?.tone ? 12000 : 4000);
}

/** ask opens a dialog, and resolves to its fields' values, or to null if it is cancelled. */
export function ask({ title, text, confirm, fields = [] }) {
  const dialog = document.body.appendChild(document.createElement('dialog'));
  let answer = null;
  const onsubmit = event => {
    event.preventDefault();
    answer = Object.fromEntries(new FormData(event.target));
    dialog.close();
  };
  patch(dialog, [h('form', { onsubmit }, h('h2', null, title), note(text),
    fields.map(({ label, ...props }) => h('label', null, label, h('input', props))),
    h('footer', null, button('Cancel', () => dialog.close()), h('button.primary', null, confirm)))]);
  dialog.ariaLabel = title;
  dialog.showModal();
  return new Promise(resolve => dialog.addEventListener('close', () => {
    dialog.remove();
    resolve(answer);
  }));
}
