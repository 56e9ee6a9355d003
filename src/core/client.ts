export interface Client {
  readonly name: string;
  readonly key: string;
  /** It may ask for `provider/model`. */
  readonly direct: boolean;
  /** The routes it may use; all of them if undefined. */
  readonly routes: readonly string[] | undefined;
  /** It may make the calls that belong to one account. */
  readonly passthrough: boolean;
  readonly rpm: number | undefined;
  readonly tpm?: number;
  readonly budget: { readonly usd: number; readonly per: 'day' | 'month' } | undefined;
}

/** Everyone, when no client keys are configured. */
export const ANONYMOUS: Client = {
  name: 'anonymous',
  key: '',
  direct: true,
  routes: undefined,
  passthrough: true,
  rpm: undefined,
  budget: undefined,
};
