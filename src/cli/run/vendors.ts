// The vendors that a run can choose by itself, in the order in which it falls back on them.

/** A model stands in for another of the same class. */
export const CLASSES = ['large', 'medium', 'small'] as const;
export type ModelClass = (typeof CLASSES)[number];

export interface Vendor extends Readonly<Record<ModelClass, string>> {
  /** The patterns of its own models' names, each with its class. */
  readonly names?: Readonly<Record<string, ModelClass>>;
  /** The variables from which SDKs take another address for it. */
  readonly urlVariables?: readonly string[];
  /** What those SDKs add to that address. */
  readonly sdkPath?: string;
  /** The price list lacks its models, so a budget could not count them. */
  readonly isUnpriced?: boolean;
}

const models = (large: string, medium = large, small = medium) => ({ large, medium, small });

/** Each is named after its preset. */
export const VENDORS = {
  anthropic: {
    ...models('claude-opus-5-6', 'claude-sonnet-5-6', 'claude-haiku-5-5'),
    names: {
      'claude-*': 'medium',
      'claude-opus-*': 'large',
      'claude-fable-*': 'large',
      'claude-haiku-*': 'small',
    },
    urlVariables: ['ANTHROPIC_BASE_URL', 'ANTHROPIC_API_BASE'],
    sdkPath: '/v1',
  },
  openai: {
    ...models('gpt-5.6-sol', 'gpt-5.6-terra', 'gpt-5.6-luna'),
    names: {
      'gpt-*': 'medium',
      'gpt-*-astra': 'large',
      'gpt-*-sol': 'large',
      'gpt-*-pro': 'large',
      'gpt-*-luna': 'small',
      'gpt-*-mini': 'small',
      'gpt-*-nano': 'small',
    },
    urlVariables: ['OPENAI_BASE_URL', 'OPENAI_API_BASE'],
  },
  gemini: {
    ...models('gemini-3.1-pro-preview', 'gemini-3.8-flash', 'gemini-3.5-flash-lite'),
    names: {
      'gemini-*': 'medium',
      'gemini-*-pro': 'large',
      'gemini-*-pro-preview': 'large',
      'gemini-*-flash-lite': 'small',
    },
    urlVariables: ['GOOGLE_GEMINI_BASE_URL'],
    sdkPath: '/v1beta',
  },
  openrouter: {
    ...models('anthropic/claude-opus-5.5', 'anthropic/claude-sonnet-5.5', 'anthropic/claude-haiku-5.5'),
    urlVariables: ['OPENROUTER_BASE_URL'],
  },
  zai: models('glm-5.3', 'glm-5.3', 'glm-5.3-flash'),
  kimi: { ...models('kimi-for-coding'), isUnpriced: true },
  moonshot: models('kimi-k3', 'kimi-k2.7-code'),
  deepseek: models('deepseek-v4-pro', 'deepseek-v4-pro', 'deepseek-v4-flash'),
  xai: models('grok-4.7', 'grok-4.7', 'grok-4.3'),
  minimax: models('MiniMax-M2.7'),
  dashscope: { ...models('qwen3-coder-plus', 'qwen3-coder-plus', 'qwen3-coder-flash'), isUnpriced: true },
  mistral: models('mistral-medium-latest', 'mistral-medium-latest', 'mistral-small-latest'),
  groq: models('openai/gpt-oss-120b', 'openai/gpt-oss-120b', 'openai/gpt-oss-20b'),
} satisfies Record<string, Vendor>;

export type VendorName = keyof typeof VENDORS;

export const vendorNamed = (name: VendorName): Vendor => VENDORS[name];
