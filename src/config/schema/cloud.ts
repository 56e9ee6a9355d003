import { z } from 'zod';
import { secret, text } from '../values.js';

/** It becomes part of a host name. */
export const region = z
  .string()
  .trim()
  .regex(/^[a-z][a-z\d-]*$/, 'not the name of a region. Write one such as "us-east-1" or "us-east5".');

/** The keys of a provider that only a cloud takes, by its type. */
export const CLOUD_KEYS = {
  bedrock: {
    region: region.describe("Bedrock's region. Defaults to `AWS_REGION`, then `AWS_DEFAULT_REGION`."),
    profile: text.describe('The AWS profile that signs requests to Bedrock. Defaults to `AWS_PROFILE`.'),
    access_key_id: secret.describe("An AWS access key for Bedrock, in place of AWS's credential chain."),
    secret_access_key: secret.describe('The secret of `access_key_id`.'),
    session_token: secret.describe('The session token of `access_key_id`, if it is temporary.'),
  },
  vertex: {
    project: z
      .union([text, z.int().transform(String)], { error: 'text' })
      .describe("Vertex's project. Defaults to `GOOGLE_CLOUD_PROJECT`, then to that of `credentials`."),
    location: region.describe("Vertex's location. Defaults to `GOOGLE_CLOUD_LOCATION`, then `global`."),
    credentials: text.describe(
      "Google credentials for Vertex: the path of a JSON file, or the JSON itself. Defaults to Google's default credentials.",
    ),
  },
  azure: {
    tenant_id: text.describe('The tenant of an Entra application. Defaults to `AZURE_TENANT_ID`.'),
    client_id: text.describe(
      'The id of an Entra application or a managed identity. Defaults to `AZURE_CLIENT_ID`.',
    ),
    client_secret: secret.describe('The secret of an Entra application. Defaults to `AZURE_CLIENT_SECRET`.'),
  },
};
