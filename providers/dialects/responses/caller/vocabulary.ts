// What a translation does with each word of a Responses request.
import { fates } from '../../common/vocabulary.js';
import { NEEDS } from './references.js';

const COMPUTER = 'the computer tool';

export const FIELDS = fates({
  // The proxy itself stores a response, repeats its `metadata`, and includes its reasoning.
  carried: `model input instructions stream stream_options tools tool_choice parallel_tool_calls text reasoning
    max_output_tokens temperature top_p presence_penalty frequency_penalty user safety_identifier
    prompt_cache_key store metadata include`,
  leftOut: `betas client_metadata context_management max_tool_calls multi_agent prompt_cache_options
    prompt_cache_retention service_tier top_logprobs truncation`,
  needs: {
    previous_response_id: NEEDS.response,
    conversation: 'a stored conversation',
    prompt: 'a stored prompt',
    background: 'background mode',
    moderation: 'moderation',
  },
});

export const ITEMS = fates({
  // A compaction is carried only if the proxy made it, and a reference only if it is to reasoning.
  carried: `message agent_message reasoning configuration_update additional_tools item_reference
    compaction compaction_summary
    function_call function_call_output custom_tool_call custom_tool_call_output
    local_shell_call local_shell_call_output shell_call shell_call_output
    apply_patch_call apply_patch_call_output tool_search_call tool_search_output`,
  // Another model can do without a hosted tool's work, since the text after it tells what was found. A trigger
  // that reaches a translation is an old one, whose compaction follows it.
  leftOut: `web_search_call file_search_call code_interpreter_call image_generation_call
    mcp_list_tools mcp_call mcp_approval_request multi_agent_call multi_agent_call_output
    program program_output compaction_trigger`,
  needs: {
    computer_call: COMPUTER,
    computer_call_output: COMPUTER,
    mcp_approval_response: 'an approval for a hosted MCP tool',
  },
});

export const ROLES = fates({ carried: 'system developer user assistant' });

export const PARTS = fates({
  carried: 'input_text output_text text refusal input_image input_file input_audio encrypted_content',
});
