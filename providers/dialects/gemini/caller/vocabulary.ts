// What a translation does with each word of a Gemini request, in camelCase.
import { fates } from '../../common/vocabulary.js';
import { asksForText } from '../fields.js';

const NOT_TEXT = 'output other than text';

export const FIELDS = fates({
  carried: 'model contents systemInstruction tools toolConfig generationConfig',
  leftOut: 'labels safetySettings serviceTier store',
  needs: {
    cachedContent: 'cachedContent',
    continuationToken: 'a token to continue an answer with',
    modelArmorConfig: 'modelArmorConfig',
    outputConfig: 'outputConfig',
  },
});

export const CONFIG = fates({
  carried: `maxOutputTokens stopSequences temperature topP topK seed presencePenalty frequencyPenalty
    thinkingConfig responseMimeType responseSchema responseJsonSchema`,
  leftOut:
    'enableAffectiveDialog enableEnhancedCivicAnswers mediaResolution modelSelectionConfig routingConfig',
  needs: {
    candidateCount: { what: 'candidateCount above 1', when: (count) => Number(count) > 1 },
    responseModalities: { what: NOT_TEXT, when: (kinds) => !asksForText(kinds) },
    speechConfig: NOT_TEXT,
    imageConfig: NOT_TEXT,
    responseFormat: 'responseFormat',
    responseLogprobs: 'logprobs',
    logprobs: 'logprobs',
    audioTimestamp: 'audioTimestamp',
    audioTranscriptionConfig: { what: 'audioTranscriptionConfig', when: Boolean },
    translationConfig: { what: 'translationConfig', when: Boolean },
  },
});

export const TOOL_CONFIG = fates({
  carried: 'functionCallingConfig',
  leftOut: 'retrievalConfig includeServerSideToolInvocations',
});

/** The kinds of tool. Those that are left out are hosted, and are needed if the request has no others. */
export const TOOLS = fates({
  carried: 'functionDeclarations',
  leftOut: `codeExecution enterpriseWebSearch exaAiSearch fileSearch googleMaps googleSearch googleSearchRetrieval
    mcpServers parallelAiSearch retrieval urlContext`,
  // The caller runs this tool, but it comes with no schema, and only Gemini knows its arguments.
  needs: { computerUse: 'the tool "computerUse"' },
});

export const DECLARATIONS = fates({
  carried: 'name description parameters parametersJsonSchema',
  leftOut: 'behavior response responseJsonSchema',
});

/** Older clients give the results of calls a role of their own. */
export const ROLES = fates({ carried: 'user model system function tool' });

/** The members of a part. */
export const PARTS = fates({
  carried: 'text thought thoughtSignature inlineData fileData functionCall functionResponse',
  // Another model can do without a hosted tool's work, since the text after it tells what was found.
  leftOut: 'executableCode codeExecutionResult toolCall toolResponse mediaResolution partMetadata',
  needs: {
    videoMetadata: 'videoMetadata',
    mediaProcessing: 'mediaProcessing',
    audioTranscription: 'audioTranscription',
    speechMetadata: NOT_TEXT,
  },
});
