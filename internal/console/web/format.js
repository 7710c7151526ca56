// Numbers, times and names as people read them.

export function number(value, digits = 4) {
  if (value == null) return '–';
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e9)) return value.toExponential(2);
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

/** area is in hectares where the image has a scale, and otherwise in pixels. */
export const area = (squareMetres, pixels) => (squareMetres ? `${number(squareMetres / 1e4, 3)} ha` : count(pixels ?? 0, 'pixel'));

export const percent = share => `${share > 0 && share < 0.005 ? '<1' : Math.round(100 * share)}%`;

export function duration(ms) {
  if (ms == null) return '–';
  if (ms < 9.95) return `${ms.toFixed(1)} ms`;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 1e5) return `${(ms / 1e3).toFixed(ms < 1e4 ? 1 : 0)} s`;
  return ms < 6e6 ? `${Math.round(ms / 6e4)} min` : `${Math.round(ms / 36e5)} h`;
}

export function bytes(n) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(n, 1)) / 3));
  return `${number(n / 1000 ** power, 3)} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

/** clock gives the local time of day. */
export const clock = time => new Date(time).toTimeString().slice(0, 8);

export const instant = time => `${clock(time)}.${String(new Date(time).getMilliseconds()).padStart(3, '0')}`;

/** when adds the date, unless that is today's. */
export function when(time) {
  if (!time) return '–';
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? clock(date) : `${date.toLocaleDateString('sv')} ${clock(date)}`;
}

/** short drops the prefix and the type from an entity's id, and most of an image's digest. */
export const short = id => id.replace(/^urn:ngsi-ld:Image:([\da-f]{8})[\da-f]{56}/, 'image $1').replace(/^urn:ngsi-ld:[^:]+:(?=.)/, '');

const units = new Map(Object.entries({ KEL: 'K', CEL: '°C', FAH: '°F', BAR: 'bar', PAL: 'Pa', MTK: 'm²', VLT: 'V', AMP: 'A', HTZ: 'Hz', P1: '%' }));

export const unit = code => units.get(code) ?? code ?? '';

export const sentence = text => text.charAt(0).toUpperCase() + text.slice(1);

export const naturally = new Intl.Collator('en', { numeric: true }).compare;
