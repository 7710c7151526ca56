// Providers: their shares, latency and warmth, and the reason for each attempt.
import { h, redraw } from '../dom.js';
import { query } from '../api.js';
import { chart } from '../chart.js';
import { count, duration, instant, number, percent } from '../format.js';
import { badge, button, card, choice, empty, facts, loaded, note, select, table } from '../ui.js';
import { lab } from './lab.js';

/** colour is the class that marks a provider in every view. */
export const colour = (providers, name) => `c${providers.findIndex(p => p.name === name) % 6}`;

export const named = (providers, name) => h('span.provider', { class: colour(providers, name) }, name);

const share = (rows, row) => row.served / (rows.reduce((sum, { served }) => sum + served, 0) || 1);

const bar = part => h('span.bar', null, h('span', { style: { width: `${100 * part}%` } }));

const warmth = row =>
  (row.ejected ? badge('bad', 'ejected') : row.failing || row.failuresInARow >= 3 ? badge('bad', 'failing') : row.warm ? badge('good', 'warm') : badge('', 'cold'));

/** shares is the summary that other views show. */
export function shares({ providers: rows }) {
  return h('div.shares', null, rows.toSorted((a, b) => b.served - a.served).slice(0, 5).map(row => h('div', { key: row.name, class: colour(rows, row.name) },
    named(rows, row.name), h('span', null, percent(share(rows, row))), h('span', null, duration(row.medianMs)), warmth(row), bar(share(rows, row)))));
}

const outcomes = { ok: 'good', rejected: 'warn', failed: 'bad', 'not-run': 'bad' };

const reasons = {
  failover: 'An earlier attempt at this call had failed.',
  hedge: 'It was raced against another attempt, which was late or at risk.',
  copy: 'It is a copy of the call, sent beside the first attempt to measure this provider or to keep it warm.',
  'warm-up': 'It only starts the function there, for later calls. The handler does not run.',
  refresh: 'The estimate of this provider was stale and no copy could be sent, so the call itself measured it.',
};

function why({ provider, reason, options }) {
  const own = options.find(option => option.provider === provider);
  const [rival] = options.filter(option => option !== own).sort((a, b) => a.cost - b.cost);
  if (!own || !['first', 'failover'].includes(reason)) return reasons[reason];
  const choosing = !rival ? `Only ${provider} could take it.`
    : own.cost <= rival.cost ? `${provider} had the lowest expected cost: ${number(own.cost, 3)}, against ${number(rival.cost, 3)} at ${rival.provider}.`
      : `${rival.provider} was cheaper for this one call, at ${number(rival.cost, 3)} against ${number(own.cost, 3)}, but the policy preferred ${provider}. The DQN also counts what later calls gain, as from a warm or measured provider.`;
  return [reasons[reason], choosing].filter(Boolean).join(' ');
}

function explanation(d, rows) {
  const missing = rows.filter(row => !d.options.some(option => option.provider === row.name)).map(row => row.name);
  const moves = d.options.some(option => option.transferMs);
  return [
    h('p.why', null, why(d)),
    table(['Provider', '>Latency', '>Cold', ...(moves ? ['>Transfer'] : []), '>Failure', '>Cost', '>Score'], d.options, o => [
      named(rows, o.provider), o.measured ? duration(o.latencyMs) : 'not measured', o.cold >= 0.005 ? `${percent(o.cold)}, ${duration(o.waitMs)}` : '0%',
      ...(moves ? [duration(o.transferMs ?? 0)] : []), percent(o.failure), number(o.cost, 3), number(o.score, 3),
    ], o => ({ class: o.provider === d.provider && 'chosen' })),
    missing.length > 0 && note(`Not an option: ${missing.join(', ')}. Such a provider is ejected, full or not allowed, or has had the call.`),
    note('Cold is the chance of a start, and the wait expected of it. Cost sums the estimates by the function’s weights; the highest score wins.'),
  ];
}

function latencies({ attempts, providers: rows }) {
  const to = attempts[0].at;
  const dots = (kind, wanted) => ({ class: kind, times: attempts.filter(wanted).map(a => a.at), values: attempts.filter(wanted).map(a => a.ms) });
  return chart({
    label: 'The time of each attempt', log: true, format: ms => (ms < 1e3 ? `${number(ms)} ms` : `${ms / 1e3} s`), view: { from: Math.min(attempts.at(-1).at, to - 1e3), to },
    dots: [...rows.map(row => dots(colour(rows, row.name), a => a.provider === row.name && !a.failed)), dots('failed', a => a.failed)],
  });
}

export function providers(page) {
  const poll = page.poll(() => query('providers', { function: page.param('function'), only: page.param('only') }), 1000);
  const faults = lab(page);
  const identity = d => `${d.call} ${d.provider} ${d.at}`;
  // The list stands still under the pointer or the focus, and while one of its attempts is explained.
  let [held, picked, within, names] = [null, null, false, []];

  function providerCard(row, { providers: rows, functions }) {
    const { kind, node } = page.layout.providers.find(p => p.name === row.name) ?? {};
    const e = row.estimate;
    return h('section.card.site', { key: row.name, class: colour(rows, row.name) },
      h('header', null, h('h2', null, named(rows, row.name)), warmth(row), faults.provider(row.name) || note(node === row.name ? kind : `${kind} on ${node}`)),
      h('div.share', null, h('output', { 'aria-live': 'off' }, percent(share(rows, row))), bar(share(rows, row))),
      facts([
        ['Median', duration(row.medianMs)], ['95th percentile', duration(row.p95Ms)], ['Failures', row.failed],
        e ? ['Chance of cold', percent(e.cold)] : ['Warm functions', `${row.warm} of ${functions.length}`],
      ]));
  }

  function attempts({ decisions, providers: rows }) {
    held = (picked || within) && held ? held : decisions;
    const explained = picked ?? held[0];
    const hold = value => () => { within = value; };
    const pick = d => () => {
      picked = d;
      redraw();
    };
    return h('div.pair', null,
      card('Latest attempts', h('div.tools', null, picked && button('Resume', pick(null), { class: 'primary' }),
        choice('Show', [['', 'All'], ['unusual', 'Unusual']], page.param('only'), only => page.go({ only }))),
      held.length ? h('div.attempts', { onpointerenter: hold(true), onpointerleave: hold(false) },
        table(['>Call', 'Time', 'Function', 'Provider', 'Reason', 'Outcome', '>Took'], held, d => [
          button(d.call, null, { class: 'link', onfocus: pick(d), 'aria-label': `Explain call ${d.call} at ${d.provider}` }), instant(d.at), d.function, named(rows, d.provider), d.reason,
          badge(outcomes[d.outcome], d.outcome || 'under way'), d.outcome ? duration(d.tookMs) : '',
        ], d => ({ key: identity(d), class: d === explained && 'chosen', onclick: pick(d) })))
        : empty('Nothing unusual', 'Each attempt that the proxy remembers was its call’s first, and went well.')),
      explained && card(`Why call ${explained.call} went to ${explained.provider}`, note(explained.function), explanation(explained, rows)));
  }

  return () => {
    if (!poll.data) held = picked = null;
    names = poll.data?.functions ?? names;
    const { calls, inFlight, recent, learning } = poll.data ?? {};
    return [
      h('header.title', null, select('Function', [['', 'All functions'], ...names.map(name => [name, name])], page.param('function'), name => page.go({ function: name })),
        poll.data && note(`${count(calls, 'call')} since the start, ${inFlight} under way. Shares and times are of the last ${count(recent, 'attempt')}${learning ? `. Learning: ${learning.phase}, ${learning.adopted} of ${count(learning.rounds, 'round')} adopted` : ''}`)),
      loaded(poll, data => [
        h('div.sites', null, data.providers.map(row => providerCard(row, data))),
        data.attempts.length ? [
          card('Latency', note(`The last ${count(data.attempts.length, 'attempt')}; red squares failed`), latencies(data)),
          attempts(data),
        ] : empty('No calls yet', 'Attempts appear here as soon as the proxy is called.'),
      ]),
    ];
  };
}
