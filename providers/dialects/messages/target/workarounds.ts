import type { Body, Workaround } from '../../../../src/core/index.js';
import { complaintOf } from '../../common/refusals.js';
import { editHistory } from '../fields.js';
import {
  dropBinding,
  dropEffort,
  dropToolField,
  flattenSchemas,
  foldSystemTurns,
  forgetThoughts,
  stopThinking,
  thinkAdaptively,
  thinkOnBudget,
} from './edits.js';
import { settleEnding, withoutBlanks, withPairedResults, withPortableIds } from './history.js';

function workaround(name: string, complaint: RegExp, edit: (body: Body) => Body): Workaround {
  return {
    name: `messages-${name}`,
    isLasting: false,
    answers: (failure) => complaint.test(complaintOf(failure)),
    apply(body) {
      const edited = edit(body);
      return edited === body ? undefined : edited;
    },
  };
}

const lasting: typeof workaround = (...given) => ({ ...workaround(...given), isLasting: true });

const tidyHistory = (body: Body) =>
  editHistory(body, (messages) =>
    settleEnding(withPairedResults(withPortableIds(withoutBlanks(messages))), true),
  );
const askToGoOn = (body: Body) => editHistory(body, (messages) => settleEnding(messages, false));

export const workarounds: readonly Workaround[] = [
  lasting('no-block-binding', /block_binding[\w.]*: extra/, dropBinding),
  lasting('no-eager-input', /eager_input_streaming/, dropToolField('eager_input_streaming')),
  lasting('no-system-turns', /role\W+system\W+is not supported|unexpected role\W+system/, foldSystemTurns),
  // This one is not remembered, since one caller's misplaced system message says nothing about the model.
  workaround(
    'fold-system-turns',
    /role\W+system|system\W+(?:role|message)|messages\.\d+\.output_config/,
    foldSystemTurns,
  ),
  lasting('flat-schemas', /(?:any|one|all)of/, flattenSchemas),
  lasting('adaptive-thinking', /use\W+(?:thinking\.type\.)?adaptive/, thinkAdaptively),
  lasting(
    'budget-thinking',
    /adaptive\W+(?:thinking )?is not supported|tag\W+adaptive\W.{0,60}does not match/,
    thinkOnBudget,
  ),
  workaround('no-prefill', /prefill/, askToGoOn),
  workaround('no-thoughts', /signature|thinking`? block|different conversation/, forgetThoughts),
  workaround('no-thinking', /thinking/, stopThinking),
  workaround('no-effort', /effort/, dropEffort),
  workaround('tidy-history', /tool_use|tool_result|non-empty|whitespace/, tidyHistory),
  // Claude enforces fewer schemas than OpenAI does. It still reads the others.
  workaround('no-strict-tools', /strict|grammar|too complex|recursive|^tools\.\d/, dropToolField('strict')),
];
