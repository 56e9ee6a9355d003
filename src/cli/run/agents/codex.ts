import { spawnSync } from 'node:child_process';
import { ConfigError } from '../../../config/index.js';
import { baseUrlIn, baseUrlOf } from '../addresses.js';
import { KEY_HEADER } from '../gate.js';
import { type Launch, type ProxyAddress, readAgentsFile, type Setup, valuesOf } from './agent.js';
import { codexSettings } from './codex-settings.js';

const KEY_VARIABLE = 'UNDERSTUDY_KEY';
const LOGIN_CHECK_MS = 20_000;

export async function setUpCodex(launch: Launch): Promise<Setup> {
  const { args, env } = launch;
  const files = ['config.toml', ...valuesOf(args, '-p', '--profile').map((name) => `${name}.config.toml`)];
  const texts = await Promise.all(files.map((name) => readAgentsFile(env, 'CODEX_HOME', '.codex', name)));
  const settings = codexSettings([...texts, ...valuesOf(args, '-c', '--config')]);
  const provider = settings.get('model_provider') ?? 'openai';
  return provider === 'openai' ? atOpenAi(launch, settings) : atOwnProvider(launch, settings, provider);
}

/** Codex lets nothing add a header to its built-in provider, so it is given another. */
function atOpenAi(launch: Launch, settings: Map<string, string>): Setup {
  const { args, env } = launch;
  const login = loginOf(launch);
  const configured = baseUrlOf('openai', settings.get('openai_base_url'));
  // OPENAI_BASE_URL is often set for other programs. It goes with OPENAI_API_KEY, and must not be sent a login.
  const baseUrl = login ? configured : (configured ?? baseUrlIn(env, 'openai'));
  const lacksKey = !login && !env.OPENAI_API_KEY;
  return {
    primaries: [
      {
        vendor: 'openai',
        preset: login === 'plan' ? 'chatgpt' : undefined,
        baseUrl,
        lacksKey,
        isKeyless: lacksKey && baseUrl !== undefined,
      },
    ],
    point(proxy) {
      const credential = login ? 'requires_openai_auth=true' : 'env_key="OPENAI_API_KEY"';
      const sendsCredential = !lacksKey && proxy.wantsCredential('openai');
      return pointAt(proxy, args, 'understudy', [
        'name="Understudy"',
        ...(sendsCredential ? [credential] : []),
      ]);
    },
  };
}

/** The user's provider keeps its credential and its other settings, and only its address changes. */
function atOwnProvider(launch: Launch, settings: Map<string, string>, provider: string): Setup {
  const field = (name: string) => settings.get(`model_providers.${provider}.${name}`);
  const address = field('base_url');
  if (!address)
    throw new ConfigError(
      `Codex's provider "${provider}" has no base_url in its config.toml. Give it one, or add -c model_provider=openai.`,
    );
  const baseUrl = baseUrlOf('openai', address);
  const usesLogin = field('requires_openai_auth') === 'true';
  const hasKey = usesLogin || ['env_key', 'experimental_bearer_token', 'auth.command'].some(field);
  const preset = usesLogin && loginOf(launch) === 'plan' ? 'chatgpt' : undefined;
  return {
    primaries: [{ vendor: 'openai', preset, baseUrl, isKeyless: !hasKey && baseUrl !== undefined }],
    point: (proxy) => pointAt(proxy, launch.args, provider, []),
  };
}

function pointAt({ origin, key }: ProxyAddress, args: readonly string[], provider: string, fields: string[]) {
  const all = [...fields, `base_url="${origin}/v1"`, `env_http_headers.${KEY_HEADER}="${KEY_VARIABLE}"`];
  const overrides = [
    `model_provider="${provider}"`,
    ...all.map((field) => `model_providers.${provider}.${field}`),
  ];
  // A `-c` after a subcommand may replace those before it, so these go beside the user's last one.
  const last = args.findLastIndex((arg) => /^(?:-c|--config)(?:=|$)/.test(arg));
  const at = last < 0 ? 0 : last + (args[last]?.includes('=') ? 1 : 2);
  return {
    env: { [KEY_VARIABLE]: key },
    args: args.toSpliced(at, 0, ...overrides.flatMap((each) => ['-c', each])),
  };
}

/** Codex is asked how it is signed in, because its login may be in a keyring, and is not the proxy's to read. */
function loginOf({ command, args, env }: Launch): 'plan' | 'key' | undefined {
  if (env.CODEX_API_KEY && args.some((arg) => arg === 'exec' || arg === 'e')) return 'key';
  const options = { env, encoding: 'utf8', input: '', timeout: LOGIN_CHECK_MS } as const;
  const { stdout, stderr } = spawnSync(command, ['login', 'status'], options);
  const [, way] = /^Logged in using (.*)/m.exec(`${stdout}\n${stderr}`) ?? [];
  return way === undefined ? undefined : way.includes('API key') ? 'key' : 'plan';
}
