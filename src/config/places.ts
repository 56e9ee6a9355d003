import type { Path, Report } from './problems.js';
import type { ConfigSpec, PlacesSpec, TargetSpec } from './schema/index.js';

/** The most targets that `{ route: NAME }` entries may add to one route. */
export const MAX_REFERRED = 256;

export interface Member {
  readonly target: TargetSpec;
  readonly priority: number;
  readonly path: Path;
}

export interface Place {
  readonly entry: PlacesSpec[number];
  readonly path: Path;
}

/** A route's `targets`, as they are written. */
export function placesOf({ routes }: ConfigSpec, name: string): Place[] {
  const route = routes && Object.hasOwn(routes, name) ? routes[name] : undefined;
  if (!route) return [];
  const [places, base] = Array.isArray(route) ? [route, []] : [route.targets, ['targets']];
  return places.map((entry, at) => ({ entry, path: ['routes', name, ...base, at] }));
}

function targetsAt({ entry, path }: Place): Omit<Member, 'priority'>[] {
  if ('route' in entry) return [];
  if ('provider' in entry) return [{ target: entry, path }];
  const [group, base] = 'group' in entry ? [entry.group, [...path, 'group']] : [entry, path];
  return group.map((target, at) => ({ target, path: [...base, at] }));
}

/**
 * A route's targets, with those of the routes that it names in their places. Each route is read once,
 * so two may name each other, and a target that is in the chain already is not brought in again.
 */
export function membersOf(spec: ConfigSpec, name: string, report: Report): Member[] {
  const members: Member[] = [];
  const visited = new Set([name]);
  const [own, referred] = [new Set<string>(), new Set<string>()];
  const isFull = () => Math.max(referred.size, visited.size - 1) > MAX_REFERRED;

  function visit(route: string): void {
    for (const place of placesOf(spec, route)) {
      if (isFull()) return;
      const priority = (members.at(-1)?.priority ?? -1) + 1;
      for (const { target, path } of targetsAt(place)) {
        const identity = JSON.stringify({ ...target, weight: undefined });
        if (referred.has(identity) || (route !== name && own.has(identity))) continue;
        (route === name ? own : referred).add(identity);
        members.push({ target, priority, path });
      }
      if (!('route' in place.entry) || visited.has(place.entry.route)) continue;
      visited.add(place.entry.route);
      visit(place.entry.route);
    }
  }
  visit(name);

  if (isFull())
    report(
      ['routes', name],
      `the routes that it names come to over ${MAX_REFERRED} targets or routes. Name fewer.`,
    );
  else if (members.length === 0 && [...visited].every((route) => placesOf(spec, route).length > 0))
    report(['routes', name], 'it names only routes that lead back to it. Give one of them a target.');
  return members;
}
