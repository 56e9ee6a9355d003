const MAX_CALLERS = 16;
const MAX_SHARE = 20;
/** Any caller meets a stray failure now and then, so it takes this much to bear another caller out. */
const CORROBORATION = 2;

/** How much of the evidence against a target each caller has given. */
export class Shares {
  private readonly byCaller = new Map<string, number>();

  /** The caller who gave it, unless the others have borne that one out. */
  get soleCaller(): string | undefined {
    let [leader, most, total] = [undefined as string | undefined, 0, 0];
    for (const [caller, share] of this.byCaller) {
      total += share;
      if (share > most) [leader, most] = [caller, share];
    }
    return total - most < Math.min(CORROBORATION, most) ? leader : undefined;
  }

  /** A negative weight is in the target's favour. */
  add(caller: string, weight: number): void {
    const { byCaller } = this;
    const share = Math.min((byCaller.get(caller) ?? 0) + weight, MAX_SHARE);
    if (share <= 0) byCaller.delete(caller);
    else if (byCaller.size < MAX_CALLERS || byCaller.has(caller)) byCaller.set(caller, share);
  }

  clear(): void {
    this.byCaller.clear();
  }
}
