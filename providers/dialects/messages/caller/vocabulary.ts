// What a translation does with each word of a Messages request.
import { objectOr } from '../../../../src/core/index.js';
import { fates } from '../../common/vocabulary.js';
import { NEEDS, threadContinued } from '../references.js';

export const FIELDS = fates({
  carried: `model messages system stream tools tool_choice max_tokens stop_sequences thinking output_config
    output_format temperature top_p top_k metadata cache_control`,
  leftOut: `betas billing_policy context_management diagnostics fallback_credit_token fallbacks inference_geo
    safeguards server_timeout_minutes service_tier speed user_profile_id workspace_id`,
  needs: {
    container: NEEDS.container,
    mcp_servers: 'mcp_servers',
    compaction: { what: 'a request for a compaction', when: Boolean },
    // A request that begins a thread, or only allows a resumption, holds its whole history.
    thread: {
      what: NEEDS.thread,
      when: (thread) => threadContinued(thread) !== undefined,
      otherwise: 'left-out',
    },
    resumption: {
      what: 'a token to resume an answer with',
      when: (resumption) => Boolean(objectOr(resumption).token),
      otherwise: 'left-out',
    },
  },
});

export const ROLES = fates({ carried: 'system user assistant' });

export const BLOCKS = fates({
  carried: `text image document search_result thinking redacted_thinking tool_use tool_result
    tool_reference tool_addition tool_removal compaction`,
  // Another model can do without a hosted tool's work, since the text after it tells what was found.
  leftOut: `server_tool_use web_search_tool_result web_fetch_tool_result code_execution_tool_result
    bash_code_execution_tool_result text_editor_code_execution_tool_result tool_search_tool_result
    advisor_tool_result mcp_tool_use mcp_tool_result mcp_tool_listing fallback`,
  needs: { container_upload: 'a file in a container', browser_state: "the state of Claude's browser tool" },
});
