// Workflows: the latest runs, one of them in full, and in pipit dev the start of another.
import { h, redraw } from '../dom.js';
import { post, query } from '../api.js';
import { bytes, count, duration, short, when } from '../format.js';
import { act, badge, button, card, code, empty, list, loaded, note, problem, select, table, unconfigured } from '../ui.js';
import { fireCard } from './fire.js';
import { colour, named } from './providers.js';
import { runMap } from './runmap.js';

const largestInput = 64 << 20;
const tones = { done: 'good', stopped: 'warn', failed: 'bad' };

const took = run => (run.ended ? duration(Date.parse(run.ended) - Date.parse(run.began)) : '');

function timeline(run, providers, planned) {
  const began = Math.min(Date.parse(run.began), ...run.steps.map(step => Date.parse(step.began)));
  const start = step => Date.parse(step.began) - began;
  const whole = Math.max(1, ...run.steps.map(step => start(step) + step.ms));
  const part = (ms, of) => `${100 * Math.min(1, ms / (of || 1))}%`;
  const waiting = run.status === 'done' ? [] : planned.slice(run.steps.length);
  return h('div.timeline', null,
    run.steps.map(step => h('div', { class: colour(providers, step.provider) },
      h('span.name', null, step.function),
      h('span.lane', null, h('span.took', { style: { left: part(start(step), whole), width: part(step.ms, whole) } },
        h('span', { style: { width: part(step.readMs, step.ms) } }), step.cold && h('small', null, 'cold'), h('span', { style: { width: part(step.writeMs, step.ms) } }))),
      h('span', null, duration(step.ms)))),
    waiting.map((name, i) => h('div.waiting', null, h('span.name', null, name), h('span.lane'), h('span', null, i === 0 && run.status !== 'skipped' ? run.status : 'not run'))));
}

function stepTable(run, providers) {
  const moved = (size, ms) => (size ? `${bytes(size)}${ms ? ` in ${duration(ms)}` : ''}` : '–');
  const remarks = step => [
    step.cold && 'cold start', step.attempts > 1 && count(step.attempts, 'attempt'), step.readFrom && !step.local && `read from ${step.readFrom}`,
    step.elected && step.elected !== step.node && `${step.elected} was elected`, ...(step.notes ?? []),
  ].filter(Boolean).join('; ');
  return table(['Step', 'Provider', '>Read', '>Wrote', 'Notes'], run.steps, step =>
    [step.function, named(providers, step.provider), moved(step.readBytes, step.readMs), moved(step.wroteBytes, step.writeMs), remarks(step)]);
}

function output(run) {
  const text = run.output ? code(run.output, 'Output') : note(run.outputKey ? `It is in state, under ${run.outputKey}` : `${bytes(run.outputBytes)} that are not text`);
  return run.status === 'done' && h('details.card', { open: !run.fire }, h('summary', null, 'Output'), text);
}

export function workflows(page) {
  const workflow = () => page.layout.workflows.find(w => w.name === page.param('workflow')) ?? page.layout.workflows[0];
  const runs = page.poll(() => workflow() && query('runs', { workflow: workflow().name }), 1000);
  const chosen = () => page.param('id') || runs.data?.[0]?.id;
  const one = page.poll(() => chosen() && query('run', { id: chosen() }), 700);
  let starting = false;

  const start = (sample, file = new Blob()) => starting || act(async () => {
    if (file.size > largestInput) throw new Error(`${file.name} has ${bytes(file.size)}, and the limit is 64 MiB`);
    starting = true;
    page.go({ id: '' }); // the newest is shown, and so this one as it runs
    redraw();
    await post(query('runs', { workflow: workflow().name, sample }), file).finally(() => { starting = false; });
    runs.refresh();
    one.refresh();
  });

  function starter({ images }) {
    const onchange = ({ target }) => {
      if (target.files[0]) start('', target.files[0]);
      target.value = '';
    };
    const sample = (name, text, primary) => button(text, () => start(name), { class: primary && 'primary', 'aria-disabled': starting });
    return card('Start a run', starting && note('Running…'), h('div.starter', null,
      images && [sample('satellite', 'Satellite scene with fires', true), sample('photo', 'Photo of a fire'), sample('clear', 'Scene without fire')],
      h('label.button', { 'aria-disabled': starting }, 'A file of your own…', h('input.unseen', { type: 'file', onchange }))),
    note(images && 'The samples are drawn by a program. Your own can be JPEG, PNG or GeoTIFF. ', 'A file may have 64 MiB.'));
  }

  function detail(run) {
    const { providers, workflows: all } = page.layout;
    const planned = all.find(w => w.name === run.workflow)?.steps ?? []; // a link may lead to a run of any
    return [
      h('header.title', null, h('h2', null, `Run ${run.id.slice(0, 8)}`), badge(tones[run.status], run.status),
        note([`Began ${when(run.began)}`, run.ended && `took ${took(run)}`, run.entity && `for ${run.entity}`, run.resumed && `resumed ${count(run.resumed, 'time')}`].filter(Boolean).join(', '))),
      run.error && problem(run.error),
      h('div.pair', null, run.fire && fireCard(run), h('div.stack', { key: 'steps' },
        card('Timeline', note('A bar’s dark ends read and write state'), timeline(run, providers, planned)),
        run.steps.length > 0 && card('Nodes', null, runMap(run.steps, providers)))),
      run.steps.length > 0 && card('Steps', null, stepTable(run, providers)),
      output(run),
    ];
  }

  return () => {
    const { workflows: all, dev } = page.layout;
    if (!all.length) return unconfigured('workflow', 'workflows');
    return h('div.split', null,
      h('aside', null, dev && starter(workflow()),
        card('Runs', select('Workflow', all.map(w => [w.name, w.name]), workflow().name, name => page.go({ workflow: name, id: '' })),
          loaded(runs, rows => (rows.length ? list('Runs', rows.map(run => ({
            key: run.id, href: page.href({ id: run.id }), current: run.id === chosen(),
            content: [h('span.name', null, when(run.began), run.entity && ` ${short(run.entity)}`), note(took(run)), badge(tones[run.status], run.status)],
          }))) : note('None so far.'))))),
      h('div.detail', null, chosen() ? loaded(one, detail) : runs.data &&
        empty(`No run of ${workflow().name} yet`, `Its steps are ${workflow().steps.join(', ')}. `, dev ? 'Start one with a sample, or with a file of your own.' : 'A run is kept for its workflow’s keep.')));
  };
}
