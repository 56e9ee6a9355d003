import { userId } from '../../../core/index.js';
import type { DailySpend } from '../../../state/coordinator.js';
import { dayOf } from '../calendar.js';
import type { LedgerFile } from './file.js';
import type { Ledger } from './ledger.js';
import { literal } from './sql.js';

const ROWS_AT_ONCE = 500;
// The index slows every write, so it is made only once budgets need it, and is no part of the file's format.
const INDEX = 'CREATE INDEX IF NOT EXISTS user_totals_by_user ON user_totals (client, user, start)';
const BY_USER = 'user_totals INDEXED BY user_totals_by_user';

/** What one end user spent on one day. */
export interface UserDay {
  readonly user: string;
  readonly day: number;
  readonly usd: number;
}

interface Question {
  readonly client: string;
  readonly user: string;
  readonly spent: DailySpend;
}

/** Reads what end users have spent from the ledger. */
export class UserTotals {
  /** The questions that wait for the ledger's next turn, which answers them all with one query. */
  private batch: { questions: Map<string, Question>; answered: Promise<void> } | undefined;
  private indexed: LedgerFile | undefined;

  constructor(private readonly ledger: Ledger) {}

  /** Makes the index now, since on a large ledger that takes longer than a request should wait. */
  prepare(): Promise<void> {
    return this.ledger.read((file) => this.index(file));
  }

  /** One user's spend since `firstDay`, including the attempts that are yet to be written. */
  async spentBy(client: string, user: string, firstDay: number): Promise<DailySpend> {
    if (!this.batch || this.batch.questions.size >= ROWS_AT_ONCE) this.batch = this.newBatch(firstDay);
    const { questions, answered } = this.batch;
    const id = userId(client, user);
    const question = questions.get(id) ?? { client, user, spent: new Map() };
    questions.set(id, question);
    await answered;
    return question.spent;
  }

  /** The next page of a client's totals since `firstDay`, in order of user and day. */
  async page(client: string, firstDay: number, after: UserDay | undefined): Promise<UserDay[]> {
    if (!after) await this.ledger.flush();
    return this.ledger.read(async (file) => {
      await this.index(file);
      return file.queryInBackground(`
        SELECT user, start AS day, total(cost_usd) AS usd FROM ${BY_USER}
        WHERE client = ${literal(client)} AND +start >= ${firstDay}
          AND (user, start) > (${literal(after?.user ?? '')}, ${after?.day ?? 0})
        GROUP BY user, start ORDER BY user, start LIMIT ${ROWS_AT_ONCE}`);
    });
  }

  private newBatch(firstDay: number) {
    const questions = new Map<string, Question>();
    const close = () => {
      if (this.batch?.questions === questions) this.batch = undefined;
    };
    const answered = this.ledger.read(async (file, unwritten) => {
      close();
      await this.index(file);
      const asked = [...questions.values()];
      const values = asked.map(({ client, user }, place) => `(${place},${literal(client)},${literal(user)})`);
      const rows = await file.queryInBackground<{ place: number; day: number; usd: number }>(`
        SELECT column1 AS place, start AS day, total(cost_usd) AS usd FROM (VALUES ${values}) CROSS JOIN ${BY_USER}
        WHERE client = column2 AND user = column3 AND start >= ${firstDay} GROUP BY 1, 2`);
      for (const { place, day, usd } of rows) asked[place]?.spent.set(day, usd);
      for (const { source, user, at, usd } of unwritten) {
        const spent = user && usd && questions.get(userId(source.client, user))?.spent;
        if (spent) spent.set(dayOf(at), (spent.get(dayOf(at)) ?? 0) + usd);
      }
    });
    return { questions, answered: answered.finally(close) };
  }

  private async index(file: LedgerFile): Promise<void> {
    if (this.indexed !== file) await file.run(INDEX);
    this.indexed = file;
  }
}
