// What a signed token says, and the client that it then stands for.
import { z } from 'zod';
import { budget } from '../../config/schema/client.js';
import { type Client, type Config, type ErrorResponse, mayUseRoute } from '../../core/index.js';

const claimsSchema = z.object({
  sub: z
    .string()
    .max(256)
    .regex(/^[^\p{Cc}\p{Cs}]+$/u),
  // Up to the year 9999. A larger number is a time in milliseconds, and the token would never expire.
  exp: z.number().min(0).max(253_402_300_799),
  routes: z.array(z.string()).optional(),
  budget: budget.optional(),
});

const EXPECTED: Record<keyof z.output<typeof claimsSchema>, string> = {
  sub: 'a string of 1 to 256 characters that names the end user',
  exp: 'the time at which it expires, in seconds since 1970',
  routes: 'a list of names of routes',
  budget: 'as in { "usd": 5, "per": "month" }, for a day, a week or a month',
};

export const badToken = (cause: string): ErrorResponse => ({
  status: 401,
  code: 'invalid_api_key',
  message: `The signed token is refused: ${cause}.`,
});

/** The client as a token's claims narrow it. The token's signature must have been checked. */
export function narrowed(
  client: Client,
  payload: unknown,
  { ledger }: Pick<Config, 'ledger'>,
): Client | ErrorResponse {
  const { data: claims, error } = claimsSchema.safeParse(payload);
  if (!claims) {
    const name = error.issues[0]?.path[0] as keyof typeof EXPECTED;
    return badToken(`its "${name}" must be ${EXPECTED[name]}`);
  }
  const { sub: user, exp, routes, budget } = claims;
  if (budget && !ledger) return badToken('it has a budget, and the proxy has no `ledger` to count it in');
  return {
    ...client,
    subject: { user, budget },
    expiresAt: Math.min(exp * 1000, client.expiresAt ?? Infinity),
    routes: routes?.filter((name) => mayUseRoute(client, name)) ?? client.routes,
    // Asking for `provider/model` would get round the token's routes.
    direct: client.direct && !routes,
    // Files and batches are kept in one account, where each end user could read the others'.
    passthrough: false,
  };
}
