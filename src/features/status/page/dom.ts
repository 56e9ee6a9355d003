type Attributes = Record<string, string | number>;
/** Strings become text nodes: nothing on this page is ever parsed as markup. */
export type Child = Node | string | false | null | undefined | Child[];

function filled(element: Element, classes: string[], children: (Child | Attributes)[]): Element {
  if (classes.length > 0) element.setAttribute('class', classes.join(' '));
  const add = (child: Child | Attributes): void => {
    if (!child) return;
    if (Array.isArray(child)) child.forEach(add);
    else if (typeof child === 'string' || child instanceof Node) element.append(child);
    else for (const [name, value] of Object.entries(child)) element.setAttribute(name, String(value));
  };
  add(children as Child[]);
  return element;
}

const maker =
  (namespace: string) =>
  (selector: string, ...children: (Child | Attributes)[]): Element => {
    const [tag = '', ...classes] = selector.split('.');
    return filled(document.createElementNS(namespace, tag), classes, children);
  };

/** `h('p.note', { title: 'More' }, 'Text')`. */
export const h = maker('http://www.w3.org/1999/xhtml');
export const svg = maker('http://www.w3.org/2000/svg');

/** Gives `parent` these children, changing only what differs, so that focus, selection and open rows survive. */
export function patch(parent: Node, wanted: readonly Node[]): void {
  wanted.forEach((next, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.appendChild(next);
    else if (identityOf(old) !== identityOf(next)) old.replaceWith(next);
    else if (old instanceof Element && next instanceof Element) update(old, next);
    else if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** A button must never turn into another's between the press and the release. */
const identityOf = (node: Node) =>
  node instanceof HTMLElement ? `${node.nodeName} ${node.dataset.action ?? node.dataset.id}` : node.nodeName;

function update(old: Element, next: Element): void {
  for (const name of old.getAttributeNames()) {
    if (name !== 'open' && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patch(old, [...next.childNodes]);
}
