// The headers in which the vendors' clients send a login, and those in which the vendors tell of its account.

export const CREDENTIAL_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];
