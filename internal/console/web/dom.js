// Views describe elements with h, and patch changes the page to match. What stays the same is left
// alone, so focus, selection and scrolling outlast each poll. A string is only ever text.

/**
 * h describes an element. The tag may carry classes, as in 'p.note'. Children that are false or null
 * are left out. The property created is called once the element is on the page.
 */
export function h(tag, props, ...children) {
  const [name, ...classes] = tag.split('.');
  const { key, created, ...rest } = props ?? {};
  rest.class = [...classes, rest.class].filter(Boolean).join(' ') || null;
  return { name, key, created, props: rest, children };
}

/** memo describes again only when an argument has changed, and patch passes over what it has seen. */
export function memo(describe) {
  let [last, described] = [];
  return (...args) => {
    if (!last?.every((arg, i) => arg === args[i])) [last, described] = [args, describe(...args)];
    return described;
  };
}

const shown = new WeakMap();

/** patch makes parent's children those described. They are matched by key, or else by position. */
export function patch(parent, children) {
  const old = new Map([...parent.childNodes].map(node => [shown.get(node).id, node]));
  const wanted = [];
  children.flat(Infinity).forEach((child, i) => {
    if (child == null || child === false || child === '') return;
    const described = typeof child === 'object' ? child : { name: '#text', text: String(child) };
    const id = `${described.name} ${described.key == null ? i : `=${described.key}`}`;
    const node = old.get(id) ?? create(parent, described.name);
    old.delete(id);
    wanted.push([node, described, id]);
  });
  old.forEach(node => node.remove());
  let next = parent.firstChild;
  for (const [node, described, id] of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    const before = shown.get(node)?.described;
    if (described !== before) update(node, described, before?.props ?? {});
    if (!before && described.created) queueMicrotask(() => described.created(node));
    shown.set(node, { id, described });
  }
}

function create(parent, name) {
  if (name === '#text') return document.createTextNode('');
  return document.createElementNS(name === 'svg' ? 'http://www.w3.org/2000/svg' : parent.namespaceURI, name);
}

function update(node, { props, children, text }, before) {
  if (!props) {
    if (node.data !== text) node.data = text;
    return;
  }
  patch(node, children); // first, since a select's value needs its options
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === 'style') { // the policy forbids the attribute
      for (const property of Object.keys({ ...before.style, ...value })) node.style.setProperty(property, value?.[property] ?? '');
    } else if (name.startsWith('on') || name === 'value' || name === 'checked') {
      if (node[name] !== value) node[name] = value ?? null;
    } else if (value == null || (value === false && !name.startsWith('aria-'))) {
      node.removeAttribute(name);
    } else if (value !== before[name]) {
      node.setAttribute(name, value);
    }
  }
}

let drawing = () => {};
let due = false;

/** mount has describe say what root holds, now and after each redraw. */
export function mount(root, describe) {
  drawing = () => {
    const focused = document.activeElement;
    patch(root, [describe()]);
    if (focused?.isConnected && document.activeElement === document.body) focused.focus({ preventScroll: true }); // it has been moved
  };
  redraw();
}

export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    drawing();
  });
}
