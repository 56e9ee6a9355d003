// Gemini signs the first call of each step, and wants the signature back. Many clients drop the
// field that carries it, so it is also kept in the session's data.

/** The name of a call's signature in the session's data. */
export const signatureName = (callId: string): string => `signature ${callId}`;
