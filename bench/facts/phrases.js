// Facts and filler fill their slots from the same sources, so that a rare word, a name, a number or a path
// does not by itself give a fact away.
import { readdirSync, readFileSync } from 'node:fs';

const SYLLABLES = 'ba|den|fi|gor|hal|ki|lum|ma|nor|pe|quin|ros|sa|tel|vo|wen|zu|bri|cas|dol';
const NOUNS =
  'invoice|garden|schedule|kitchen|archive|contract|parcel|workshop|survey|roof|menu|ticket|ledger|banner|' +
  'cluster|queue|report|draft|shelf|route|sensor|lesson|poster|engine|window|sample|booking|portal|fence|index';
const ADJECTIVES =
  'old|spare|northern|weekly|shared|small|second|quiet|blue|outer|public|rough|early|main|long';
const HANZI = [...'山河林海风云石桥花园城门书画茶米金木水火星月春秋东南西北红白青松竹梅湖港'];

const SLOTS = {
  word: (random) => random.several(2, 3, () => random.pick(SYLLABLES)).join(''),
  name: (random) => SLOTS.word(random).replace(/^./, (letter) => letter.toUpperCase()),
  thing: (random) => `${random.pick(ADJECTIVES)} ${random.pick(NOUNS)}`,
  number: (random) => `${random.between(2, 9999)}`,
  day: (random) => `${random.between(1, 28)} ${random.pick('March|May|June|August|October')}`,
  path: (random) => `src/${random.pick(NOUNS)}/${SLOTS.word(random)}.${random.pick('ts|py|go|yaml')}`,
  verb: (random) => random.pick('skim|compare|tidy|revisit|sketch|ponder|browse|discuss|review|mention'),
  hanzi: (random) => random.several(2, 3, () => random.pick(HANZI)).join(''),
};

export const fill = (random, templates) =>
  random.pick(templates).replace(/\{(\w+)\}/g, (_, slot) => SLOTS[slot](random));

export const FACTS = {
  decision: [
    'We decided to move the {thing} to {name}.',
    "Let's go with {name} for the {thing}.",
    'Scrap the {thing}, {name} takes its place.',
  ],
  number: [
    'The {thing} costs {number} euros.',
    'Keep the {thing} under {number}.',
    'The {thing} ships on {day}.',
  ],
  name: ['{name} {name} looks after the {thing}.', 'Send the {thing} to {name} when it is done.'],
  path: ['The settings for the {thing} live in {path}.', 'Leave {path} as it is.'],
  error: [
    'TypeError: {word} is not a function at {path}:{number}',
    'The {thing} crashed with code {number}.',
  ],
  // No digit, capital or telltale word.
  plain: [
    'my sister is allergic to {word}',
    'the key to the {thing} is under the {word}',
    'i sold the {thing} last spring',
    'the {thing} belongs to my neighbour',
  ],
  chinese: [
    '{hanzi}项目的负责人是{hanzi}。',
    '我们决定把{hanzi}搬到{hanzi}。',
    '{hanzi}的预算是{number}元。',
    '我妹妹对{hanzi}过敏。',
  ],
};

export const CHATTER = [
  'I was going to {verb} the {thing} at some point, but there is no hurry.',
  'People often {verb} a {thing} before they {verb} the {thing}.',
  'That makes sense, and thanks for taking the time to {verb} it.',
  'There are {number} ways to {verb} a {thing}, as the saying goes.',
  'It reminds me a little of something {name} once wrote about a {thing}.',
  'In general it is important to {verb} the {thing} now and then.',
  'A {thing} is never quite as simple as it looks.',
  'Some would call that a {word}, though the word hardly matters.',
  'Could you {verb} the {thing} with me?',
  'For example, a {thing} from {day} would look much the same.',
  'Happy to help, and do say if you would like to {verb} anything else.',
  'On the whole the {thing} and the {thing} have a good deal in common.',
];

export const CHINESE_CHATTER = [
  '说到{hanzi}，其实也没有什么特别的。',
  '好的，谢谢你耐心的解释。',
  '一般来说，{hanzi}和{hanzi}差别不大。',
  '这让我想起了{number}年前的一个老故事。',
  '有空的时候可以再聊聊{hanzi}。',
  '这种事情不要太着急，慢慢来就好。',
];

export const LOG_LINES = [
  'INFO {day} GET /api/{word} 200 in {number} ms',
  'DEBUG worker {number} picked up job {number}',
  'Compiled {path} ({number} bytes)',
  'PASS {path} with {number} checks and 0 errors',
  'WARNING cache for the {thing} is {number} s old',
];

/** Sentences that people wrote, dense with names, numbers and rules: the manuals of undici and pino. */
export function manualSentences() {
  return ['undici/docs/docs/api', 'pino/docs']
    .map((folder) => new URL(`../../node_modules/${folder}/`, import.meta.url))
    .flatMap((folder) =>
      readdirSync(folder)
        .sort()
        .map((name) => new URL(name, folder)),
    )
    .filter(({ pathname }) => pathname.endsWith('.md'))
    .flatMap((file) =>
      readFileSync(file, 'utf8')
        .replace(/```.*?```/gs, '')
        .split(/\n\n|\n(?=[*#-])|(?<=\.)\s/),
    )
    .map((sentence) => sentence.replace(/\s+/g, ' ').trim())
    .filter((sentence) => /^[A-Z].{30,200}\.$/.test(sentence));
}
