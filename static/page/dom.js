// Describes elements, and brings a part of the page in line with a description. Elements that are
// still wanted are kept, so focus, selection and scrolling survive a redraw.
//
// Text only ever becomes a text node: nothing in these pages parses HTML.

/**
 * `key` names a child among its siblings, `on…` are handlers, `style` goes through the CSSOM (the
 * Content-Security-Policy forbids the attribute), and the rest are attributes.
 * @typedef {Record<string, any>} Props
 */
/** @typedef {{ tag: string, props: Props, children: Child[] }} Shape */
/** @typedef {Shape | Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */

const SVG_TAGS = new Set(['svg', 'path']);

/** What each element was last drawn from. @type {WeakMap<Node, Shape>} */
const drawn = new WeakMap();

/**
 * @param {string} tag with any classes: `td.number.muted`
 * @param {Props | null} [props]
 * @param {Child[]} children a `Node` is placed as it is, and left alone
 * @returns {Shape}
 */
export function h(tag, props, ...children) {
  return { tag, props: props ?? {}, children };
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function render(parent, ...children) {
  /** @type {Map<unknown, Node>} */
  const keyed = new Map();
  /** @type {Map<string, Node[]>} */
  const spare = new Map();
  for (let node = parent.lastChild; node; node = node.previousSibling) {
    const shape = drawn.get(node);
    const kind = shape?.tag ?? node.nodeName;
    if (shape?.props.key !== undefined) keyed.set(shape.props.key, node);
    else if (shape || node instanceof Text) spare.get(kind)?.push(node) ?? spare.set(kind, [node]);
  }

  const wanted = flattened(children).map((child) => {
    if (child instanceof Node) return child;
    if (typeof child === 'string') {
      const text = spare.get('#text')?.pop() ?? new Text();
      if (text.nodeValue !== child) text.nodeValue = child;
      return text;
    }
    const { key } = child.props;
    const old = key === undefined ? spare.get(child.tag)?.pop() : keyed.get(key);
    keyed.delete(key);
    return update(
      old instanceof Element && drawn.get(old)?.tag === child.tag ? old : create(child.tag),
      child,
    );
  });

  const kept = new Set(wanted);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * An element that its maker keeps, to draw into or to read from.
 * @param {Shape} shape
 */
export function element(shape) {
  const made = update(create(shape.tag), shape);
  drawn.delete(made);
  return /** @type {HTMLElement} */ (made);
}

/**
 * Remembers the last description. One that is the same object as before costs nothing to draw.
 * @template {unknown[]} Args
 * @param {(...args: Args) => Child} describe
 * @returns {(...args: Args) => Child}
 */
export function memo(describe) {
  /** @type {{ args: Args, result: Child } | undefined} */
  let last;
  return (...args) => {
    if (!last || args.some((arg, index) => arg !== last?.args[index]))
      last = { args, result: describe(...args) };
    return last.result;
  };
}

/**
 * @param {Child[]} children
 * @param {Array<Shape | Node | string>} [into]
 */
function flattened(children, into = []) {
  for (const child of children) {
    if (Array.isArray(child)) flattened(child, into);
    else if (typeof child === 'number') into.push(String(child));
    else if (child) into.push(child);
  }
  return into;
}

/** @param {string} tag */
function create(tag) {
  const [name, ...classes] = tag.split('.');
  const made = SVG_TAGS.has(name)
    ? document.createElementNS('http://www.w3.org/2000/svg', name)
    : document.createElement(name);
  if (classes.length > 0) made.classList.add(...classes);
  return made;
}

/**
 * @param {Element} target
 * @param {Shape} shape
 */
function update(target, shape) {
  const before = drawn.get(target);
  if (before === shape) return target;
  drawn.set(target, shape);
  // Children first, as a <select> takes no value until it has the option.
  render(target, shape.children);
  for (const name of Object.keys({ ...before?.props, ...shape.props })) {
    if (name !== 'key' && shape.props[name] !== before?.props[name]) assign(target, name, shape.props[name]);
  }
  return target;
}

/**
 * @param {any} target
 * @param {string} name
 * @param {any} value
 */
function assign(target, name, value) {
  if (name === 'style') {
    target.style.cssText = '';
    for (const [property, setting] of Object.entries(value ?? {}))
      target.style.setProperty(property, setting);
  } else if (name.startsWith('on') || name === 'value') {
    target[name] = value ?? null;
  } else if (value == null || value === false) {
    target.removeAttribute(name);
  } else {
    target.setAttribute(name, value === true ? '' : value);
  }
}
