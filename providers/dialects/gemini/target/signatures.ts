// Gemini signs the first call of each step, and wants the signature back. Many clients drop the
// field that carries it, so it is also kept in the session's data.

/** Google's stand-in for a call that Gemini did not make. */
export const UNSIGNED = 'skip_thought_signature_validator';

/** Replicas of other releases read this name too. */
export const signatureName = (callId: string): string => `signature ${callId}`;
