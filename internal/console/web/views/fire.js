// The wildfire workflow's report: the image, with its detections.
import { h, redraw } from '../dom.js';
import { query, send } from '../api.js';
import { area, sentence } from '../format.js';
import { badge, card, note, table } from '../ui.js';

// The one picture that is held. An img cannot send the ticket, so it is fetched.
let picture = {};

function pictureOf(run) {
  if (picture.id !== run.id && run.pictured) {
    if (picture.url) URL.revokeObjectURL(picture.url);
    const mine = (picture = { id: run.id });
    send(query('picture', { id: run.id })).then(response => response.blob())
      .then(blob => { if (picture === mine) mine.url = URL.createObjectURL(blob); }, error => {
        if (error.status === 429) mine.id = null; // it has waited for another image, and is asked for again
        else mine.error = error.message;
      })
      .finally(redraw);
  }
  return picture.id === run.id ? picture : { error: 'A run does not keep its image, so only the detections are shown' };
}

export function fireCard(run) {
  const { fire, blind, kind, width, height, detections, rejected = [], notes = [] } = run.fire;
  const { url, error } = pictureOf(run);
  const all = [...detections, ...rejected.map(d => ({ ...d, rejected: true }))].map((d, i) => ({ ...d, number: i + 1 }));
  const placed = all.some(d => d.centre);
  const frame = ({ box }) => ({ left: `${100 * box.x / width}%`, top: `${100 * box.y / height}%`, width: `${100 * box.width / width}%`, height: `${100 * box.height / height}%` });
  return card('Image', h('div.tools', null, note(`${kind}, ${width} × ${height}`),
    fire ? badge('bad', `fire: ${area(run.fire.squareMetres, run.fire.pixels)}`) : blind ? badge('warn', `cannot show fire: ${blind}`) : badge('good', 'no fire')),
  h('div.picture', { style: { 'aspect-ratio': `${width} / ${height}`, 'max-width': `${440 * width / height}px` } },
    url ? h('img', { src: url, alt: 'The image of this run' }) : note(error ?? 'Loading…'),
    all.map(d => h('span.box', { class: d.rejected && 'rejected', style: frame(d) }, h('span', null, d.number)))),
  all.length > 0 && table(['Detection', '>Score', '>Area', ...(placed ? ['>Latitude, longitude'] : [])], all, d => [
    `${d.number}${d.rejected ? ', not confirmed' : ''}`, (d.confirmation ?? d.score).toFixed(2), area(d.squareMetres, d.pixels),
    ...(placed ? [d.centre ? `${d.centre[1].toFixed(4)}, ${d.centre[0].toFixed(4)}` : '–'] : []),
  ]),
  notes.map(text => note(sentence(text))));
}
