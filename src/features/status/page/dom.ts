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
  const spare = new Map<string, ChildNode[]>();
  for (const old of parent.childNodes) {
    if (!spare.get(identityOf(old))?.push(old)) spare.set(identityOf(old), [old]);
  }
  const pairs = wanted.map((next) => ({ next, old: spare.get(identityOf(next))?.shift() }));
  for (const old of [...spare.values()].flat()) old.remove();

  let place = parent.firstChild;
  for (const { next, old } of pairs) {
    // A node that is moved loses the focus, so the others move around it.
    if (old && (old === place || old.contains(document.activeElement))) place = old.nextSibling;
    else parent.insertBefore(old ?? next, place);
    if (old instanceof Element) update(old, next as Element);
    else if (old && old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
  }
}

const identityOf = (node: Node) =>
  node instanceof HTMLElement ? `${node.nodeName} ${node.dataset.id ?? node.id}` : node.nodeName;

function update(old: Element, next: Element): void {
  for (const name of old.getAttributeNames()) {
    if (name !== 'open' && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patch(old, [...next.childNodes]);
}

export const element = <T extends HTMLElement>(id: string): T => document.getElementById(id) as T;
