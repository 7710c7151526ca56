// Calls to the console's routes, and polling.
import { redraw } from './dom.js';

/** The ticket is kept for this tab. The token itself is kept nowhere. */
export const session = { ticket: sessionStorage.getItem('ticket'), needed: false };

export function keepTicket(ticket) {
  Object.assign(session, { ticket, needed: !ticket });
  if (ticket) sessionStorage.setItem('ticket', ticket);
  else sessionStorage.removeItem('ticket');
  redraw();
}

/** query leaves out the parameters that are empty. */
export function query(path, params = {}) {
  const text = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return text ? `${path}?${text}` : path;
}

/** send throws an Error with the cause, and a status that is 0 if the console did not answer. */
export async function send(path, options = {}) {
  const headers = session.ticket ? { Authorization: `Bearer ${session.ticket}` } : {};
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => null);
  if (response?.ok) return response;
  if (response?.status === 401) keepTicket(null);
  const cause = response ? (await response.json().catch(() => ({}))).error ?? `the answer was ${response.status}` : 'Pipit does not answer';
  throw Object.assign(new Error(cause), { status: response?.status ?? 0 });
}

export async function post(path, body) {
  return (await send(path, { method: 'POST', body: body instanceof Blob ? body : JSON.stringify(body) })).json();
}

/**
 * Poll keeps data fresh while the tab is visible, one request at a time. path gives what to ask for, or
 * nothing; when that changes, the data start afresh. With absorb, each answer adds to those before.
 */
export class Poll {
  data = null;
  error = null;
  whileHidden = false;
  #asked;
  #timer;
  #abort;

  constructor(path, every, absorb = (_, answer) => answer) {
    Object.assign(this, { path, every, absorb });
  }

  /** follow is called before each drawing. */
  follow() {
    const path = this.path() || null;
    if (path === this.#asked) return;
    this.#asked = path;
    this.data = this.error = null;
    this.refresh();
  }

  async refresh() {
    this.stop();
    if (!this.#asked) return;
    const { signal } = (this.#abort = new AbortController());
    if (!document.hidden || this.whileHidden || !this.data) {
      try {
        const after = this.data?.cursor ? `&after=${this.data.cursor}` : '';
        const answer = await (await send(this.#asked + after, { signal: AbortSignal.any([signal, AbortSignal.timeout(20000)]) })).json();
        if (signal.aborted) return;
        this.data = this.absorb(this.data, answer);
        this.error = null;
      } catch (error) {
        if (signal.aborted) return;
        if ((this.error = error).status === 404) this.data = null;
      }
      redraw();
    }
    this.#timer = setTimeout(() => this.refresh(), this.error ? 2000 : this.every);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#abort?.abort();
  }
}
