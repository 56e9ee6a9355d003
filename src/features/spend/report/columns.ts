/** For each column of `--by`: the fields that name a group. */
const FIELDS = {
  client: ['client'],
  user: ['user'],
  route: ['route'],
  model: ['provider', 'model'],
  day: ['day'],
  session: ['session'],
};

export type Column = keyof typeof FIELDS;
export type By = readonly Column[];

export const COLUMNS = Object.keys(FIELDS) as Column[];
export const fieldsOf = (by: By): string[] => by.flatMap((column) => FIELDS[column]);
