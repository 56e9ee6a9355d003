// Reads the request types that a vendor's SDK declares. TypeScript 7 has no API for JavaScript, so this goes by the
// layout of generated declarations: one member on a line, and four spaces for each level.
import { readFileSync } from 'node:fs';

const OPENING = /^ *(?:export )?(?:declare )?(interface|namespace) (\w+).*\{$/;
const ALIAS = /^ *(?:export )?(?:declare )?type (\w+) = (.*)$/;
const MEMBER = /^ *(\w+)\??: (.*)$/;

/** Each declaration by its full name: an alias as its text, and an interface as a map of its members' texts. */
function declarationsIn(path) {
  const source = readFileSync(`node_modules/${path}`, 'utf8').replace(/^ *\/\*[\s\S]*?\*\//gm, '');
  const declarations = new Map();
  let scopes = [];
  for (const line of source.split(/\r?\n/).filter((line) => line.trim())) {
    const depth = line.search(/\S/) / 4;
    scopes = scopes.slice(0, depth);
    const fullName = (name) => [...scopes.map((scope) => scope.name), name].join('.');
    const [opening, alias, member] = [OPENING, ALIAS, MEMBER].map((pattern) => pattern.exec(line));
    if (opening) {
      const members = opening[1] === 'interface' ? new Map() : undefined;
      if (members) declarations.set(fullName(opening[2]), members);
      scopes.push({ name: opening[2], members });
    } else if (alias) declarations.set(fullName(alias[1]), alias[2]);
    else if (member) scopes[depth - 1]?.members?.set(member[1], member[2]);
  }
  return declarations;
}

/** Each method throws if the SDK no longer declares a name, so that a renamed type cannot pass for an empty one. */
export function sdkTypes(path) {
  const declarations = declarationsIn(path);

  function declared(name) {
    const found = [...declarations.keys()].find((known) => known === name.replace(/^\w+API\./, ''));
    const nested = [...declarations.keys()].find((known) => known.endsWith(`.${name}`));
    if (!found && !nested) throw new Error(`${path} does not declare ${name}.`);
    return declarations.get(found ?? nested);
  }

  /** The interfaces that a type's text stands for, through any lists, unions and aliases. */
  function interfacesIn(text) {
    const names = text.match(/\b(?!Array\b)[A-Z][\w.]*/g) ?? [];
    return names
      .map(declared)
      .flatMap((found) => (typeof found === 'string' ? interfacesIn(found) : [found]));
  }

  /** `Name`, or `Name#member` for the type of that member in each of its interfaces. */
  function interfacesAt(place) {
    const [name, member] = place.split('#');
    const found = interfacesIn(name);
    return member ? found.flatMap((members) => interfacesIn(members.get(member) ?? '')) : found;
  }

  return {
    fieldsOf: (...places) => places.flatMap(interfacesAt).flatMap((members) => [...members.keys()]),
    /** The literal values that a member such as `type` has in these types. */
    valuesOf: (member, ...places) =>
      places
        .flatMap(interfacesAt)
        .flatMap((members) => members.get(member)?.match(/(?<=')[\w.]+(?=')/g) ?? []),
  };
}
