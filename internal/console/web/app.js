// The page's frame: signing in, the tabs, and the view that the address names.
import { h, mount, redraw } from './dom.js';
import { Poll, keepTicket, post, session } from './api.js';
import { badge, button, href, loaded, note, problem, toasts, unconfigured } from './ui.js';
import { machines } from './views/machines.js';
import { alarms } from './views/alarms.js';
import { providers } from './views/providers.js';
import { workflows } from './views/workflows.js';
import { entities } from './views/entities.js';
import { state } from './views/state.js';
import { letters } from './views/letters.js';

const broker = { has: 'broker', what: 'broker', key: 'broker.url' };

// A view is opened with a page, and returns a function that describes it.
const views = [
  { name: 'machines', title: 'Machines', open: machines, needs: broker },
  { name: 'alarms', title: 'Alarms', open: alarms, needs: broker },
  { name: 'providers', title: 'Providers', open: providers },
  { name: 'workflows', title: 'Workflows', open: workflows },
  { name: 'entities', title: 'Entities', open: entities, needs: broker },
  { name: 'state', title: 'State', open: state, needs: { has: 'redis', what: 'Redis', key: 'state.redis' } },
  { name: 'letters', title: 'Dead letters', open: letters, needs: { has: 'bridge', what: 'bridge', key: 'bridge.url' } },
];

const layout = new Poll(() => !session.needed && 'layout', 3000);
const standing = new Poll(() => layout.data?.broker && 'alarms?only=counts', 1000);
standing.whileHidden = true; // the tab's title has the count

const hashParams = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ''));

/** Page is what a view has of the frame. Its polls end with it. */
class Page {
  polls = [];

  constructor(view) {
    this.view = view;
    this.describe = view.open(this);
  }

  get layout() { return layout.data; }

  param(name) { return hashParams().get(name) ?? ''; }

  /** href is this view's address, with some parameters changed. */
  href(changes) { return href(this.view.name, { ...Object.fromEntries(hashParams()), ...changes }); }

  go(changes) { location.hash = this.href(changes); }

  poll(...options) {
    this.polls.push(new Poll(...options));
    return this.polls.at(-1);
  }
}

let page = null;

function turnTo(view) {
  if (page?.view !== view) {
    page?.polls.forEach(poll => poll.stop());
    page = view && new Page(view);
  }
  page?.polls.forEach(poll => poll.follow());
}

let refusal = '';

function signIn() {
  const onsubmit = async event => {
    event.preventDefault();
    const token = event.target.elements.token.value;
    event.target.reset();
    try {
      keepTicket((await post('session', { token })).ticket);
      refusal = '';
    } catch (error) {
      refusal = error.message;
    }
    redraw();
  };
  return h('main.gate', { key: 'gate' }, h('form.card', { method: 'post', onsubmit },
    h('h1.brand', null, h('img', { src: 'pipit.svg', alt: '' }), 'Pipit'),
    h('label', null, 'Token', h('input', { name: 'token', type: 'password', required: true, autofocus: true, autocomplete: 'current-password' })),
    note('It is the value of PIPIT_TOKEN, or of token in pipit.yaml.'),
    refusal && problem(refusal),
    h('button.primary', null, 'Sign in')));
}

function setTheme(theme) {
  if (theme) localStorage.setItem('theme', (document.documentElement.dataset.theme = theme));
  redraw();
}

function themeButton() {
  const dark = (document.documentElement.dataset.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches && 'dark')) === 'dark';
  return button(dark ? 'Light' : 'Dark', () => setTheme(dark ? 'light' : 'dark'), { class: 'quiet', title: 'Change the theme' });
}

function frame() {
  layout.follow();
  standing.follow();
  const named = views.find(({ name }) => name === location.hash.match(/^#\/(\w+)/)?.[1]);
  const view = named ?? views.find(({ needs }) => !needs || layout.data?.[needs.has]);
  const possible = layout.data && (!view.needs || layout.data[view.needs.has]);
  turnTo(possible ? view : undefined);
  const { raised = 0, acknowledged = 0 } = standing.data ?? {};
  document.title = `${raised ? `(${raised}) ` : ''}${layout.data ? `${view.title} · ` : ''}Pipit`;
  if (session.needed) return signIn();

  const lost = [layout, standing, ...(page?.polls ?? [])].some(poll => poll.error?.status === 0);
  return [
    h('header.top', null,
      h('span.brand', null, h('img', { src: 'pipit.svg', alt: '' }), 'Pipit', layout.data?.dev && badge('', 'dev')),
      h('nav.tabs', { 'aria-label': 'Views' }, views.map((tab, i) =>
        h('a', { href: href(tab.name), title: `Key ${i + 1}`, 'aria-current': layout.data && tab === view ? 'page' : null }, tab.title,
          tab.name === 'alarms' && h('span.count', { class: raised ? 'bad' : acknowledged && 'warn' }, standing.data && !standing.error ? raised + acknowledged : '–')))),
      h('div.tools', null, themeButton(), layout.data?.guarded && button('Sign out', () => keepTicket(null), { class: 'quiet' }))),
    lost && h('p.lost', { role: 'alert' }, 'Pipit does not answer, so what you see is out of date. Trying again…'),
    h('main', { key: view.name, class: view.name }, h('h1.unseen', null, view.title),
      loaded(layout, () => (page ? page.describe() : unconfigured(view.needs.what, view.needs.key)))),
    toasts(),
  ];
}

addEventListener('keydown', event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest('input, select, dialog')) return;
  if (event.key === '/') {
    event.preventDefault();
    document.querySelector('input[type=search]')?.focus();
  } else if (/^\d$/.test(event.key) && views[event.key - 1]) {
    location.hash = href(views[event.key - 1].name);
  }
});
addEventListener('hashchange', redraw);
setTheme(localStorage.getItem('theme'));
mount(document.getElementById('app'), frame);
