// A run on a map of its nodes: where each step ran, what passed between them, and where that was stored.
import { h } from '../dom.js';
import { bytes } from '../format.js';
import { colour } from './providers.js';

const [nodeWidth, gap, head, row, pill, storeHeight] = [128, 56, 34, 42, 26, 30];
const mostNodes = 5;

const fit = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export function runMap(steps, providers) {
  const used = new Set(steps.map(step => step.node));
  const known = [...new Set([...providers.map(p => p.node), ...used])];
  const idle = known.filter(node => !used.has(node)).slice(0, Math.max(0, mostNodes - used.size));
  const nodes = known.filter(node => used.has(node) || idle.includes(node));
  const stores = [...new Set(steps.flatMap(step => [step.readFrom, ...step.wroteTo]).filter(Boolean))];
  const width = Math.max(nodes.length, stores.length) * (nodeWidth + gap) - gap;
  const floor = head + steps.length * row;
  const storeTop = floor + 44;
  const centre = (all, one) => width / 2 + (all.indexOf(one) - (all.length - 1) / 2) * (nodeWidth + gap);
  const place = i => [centre(nodes, steps[i].node), head + i * row + pill / 2];

  function passage(step, i) {
    const [[x1, y1], [x2, y2]] = [place(i), place(i + 1)];
    const way = Math.sign(x2 - x1);
    const [from, to] = [x1 + way * (nodeWidth / 2 - 10), x2 - way * (nodeWidth / 2 - 10)];
    const text = bytes(steps[i + 1].readBytes || step.passedBytes);
    return way
      ? [h('path.flow', { d: `M${from} ${y1}C${(from + to) / 2} ${y1} ${(from + to) / 2} ${y2} ${to} ${y2}m${-5 * way} -4l${5 * way} 4l${-5 * way} 4` }),
        h('text.amount', { x: from + way * (10 + gap / 2), y: y1 - 6, 'text-anchor': 'middle' }, text)]
      : [h('path.flow', { d: `M${x1 - 24} ${y1 + pill / 2}V${y2 - pill / 2}m-4 -5l4 5l4 -5` }), h('text.amount', { x: x1 - 14, y: (y1 + y2) / 2 + 4 }, text)];
  }

  const links = new Set(steps.flatMap(step => [step.readFrom, ...step.wroteTo].filter(Boolean).map(store =>
    `M${centre(nodes, step.node)} ${floor}C${centre(nodes, step.node)} ${storeTop - 14} ${centre(stores, store)} ${floor + 14} ${centre(stores, store)} ${storeTop}`)));
  const label = steps.map(step => `${step.function} on ${step.node}`).join(', then ');
  return h('div.scroll', null, h('svg.map', {
    role: 'img', 'aria-label': label, viewBox: `-20 -2 ${width + 40} ${(stores.length ? storeTop + storeHeight : floor) + 4}`,
    style: { 'min-width': `${width * 0.72}px`, 'max-width': `${width * 1.1 + 44}px` },
  },
  nodes.map(node => h('g.node', { class: !used.has(node) && 'idle' },
    h('rect', { x: centre(nodes, node) - nodeWidth / 2, width: nodeWidth, height: floor, rx: 10 }),
    h('text', { x: centre(nodes, node), y: 21, 'text-anchor': 'middle' }, fit(node, 16)))),
  h('path.stored', { d: [...links].join('') }),
  stores.map(store => h('g.store', null, h('title', null, store),
    h('rect', { x: centre(stores, store) - 90, y: storeTop, width: 180, height: storeHeight, rx: 15 }),
    h('text', { x: centre(stores, store), y: storeTop + 19, 'text-anchor': 'middle' }, `state at ${fit(store, 18)}`))),
  steps.slice(0, -1).map(passage),
  steps.map((step, i) => h('g.step', { class: colour(providers, step.provider) }, h('title', null, `${step.function} at ${step.provider}`),
    h('rect', { x: place(i)[0] - nodeWidth / 2 + 10, y: place(i)[1] - pill / 2, width: nodeWidth - 20, height: pill, rx: 6 }),
    h('text', { x: place(i)[0], y: place(i)[1] + 4, 'text-anchor': 'middle' }, `${i + 1}  ${fit(step.function, 13)}`)))));
}
