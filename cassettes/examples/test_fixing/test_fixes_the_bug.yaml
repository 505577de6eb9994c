# Recorded by pytest-agentcost. Each message is stored once, under `new`; `parts` says which were sent.
agentcost: 1
test: examples/test_fixing.py::test_fixes_the_bug
recorded_at: '2027-01-02T17:57:42+00:00'
key_variables: [OPENAI_API_KEY]
rates:
  gpt-5.6-terra: {input: 2.0, output: 12.0, input>272000: 4.0, output>272000: 18.0, cache_read: 0.2, cache_read>272000: 0.4, cache_write: 2.5, cache_write>272000: 5.0, web_searches: 10.0, storage_searches: 2.5, cache_write_1h: 5.0, cache_write_1h>272000: 10.0}
calls:
- method: POST
  url: http://127.0.0.1:44985/v1/responses
  digest: '7d6ae960541dfa8594851da317a00c1a'
  request: {model: gpt-5.6-terra}
  parts: {input: '1..1', instructions: 2, tools: '3..5'}
  new:
    1:
      role: user
      content: The tests fail. Please fix them.
    2: You fix failing tests. Run them, read what you need, make the smallest change, and run them again.
    3:
      type: function
      name: run_tests
      description: Run the test suite.
      parameters:
        type: object
        properties: {}
        required: []
    4:
      type: function
      name: read_file
      description: Return a file's text.
      parameters:
        type: object
        properties:
          path:
            type: string
        required:
        - path
    5:
      type: function
      name: write_file
      description: Replace a file's text.
      parameters:
        type: object
        properties:
          path:
            type: string
          text:
            type: string
        required:
        - path
        - text
  status: 200
  headers: {content-type: application/json}
  body: &text1 '{"id": "resp_eccd384064ad4488a52e", "object": "response", "created_at": 1798761600, "model": "gpt-5.6-terra", "status": "completed", "output": [{"type": "function_call", "id": "fc_07d346501d7f43cfb0f0", "call_id": "call_574a88e938884be9b906", "name": "run_tests", "arguments": "{}", "status": "completed"}], "usage": {"input_tokens": 126, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens": 13, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 139}, "tools": [], "tool_choice": "auto", "parallel_tool_calls": true}'
  time: [0.3486, 0.2195]
- method: POST
  url: http://127.0.0.1:44985/v1/responses
  digest: b3412b44ffa28d6f96186e362464f1b9
  request: {model: gpt-5.6-terra}
  parts: {input: '1..1 6..7', instructions: 2, tools: '3..5'}
  new:
    6:
      arguments: '{}'
      call_id: call_574a88e938884be9b906
      name: run_tests
      type: function_call
      id: fc_07d346501d7f43cfb0f0
      status: completed
    7:
      type: function_call_output
      call_id: call_574a88e938884be9b906
      output: 'FAILED test_mean: assert mean([2, 4]) == 3, got 2.0'
  status: 200
  headers: {content-type: application/json}
  body: &text2 '{"id": "resp_d955f774049c4b6a9085", "object": "response", "created_at": 1798761600, "model": "gpt-5.6-terra", "status": "completed", "output": [{"type": "function_call", "id": "fc_9920d8ccd2ad4858a909", "call_id": "call_f21b121191dd4510b314", "name": "read_file", "arguments": "{\"path\": \"calc.py\"}", "status": "completed"}], "usage": {"input_tokens": 156, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens": 19, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 175}, "tools": [], "tool_choice": "auto", "parallel_tool_calls": true}'
  time: [0.5739, 0.0028]
- method: POST
  url: http://127.0.0.1:44985/v1/responses
  digest: bf9b6ecd5e72cc05d1d4a1c90568ebe2
  request: {model: gpt-5.6-terra}
  parts: {input: '1..1 6..9', instructions: 2, tools: '3..5'}
  new:
    8:
      arguments: '{"path": "calc.py"}'
      call_id: call_f21b121191dd4510b314
      name: read_file
      type: function_call
      id: fc_9920d8ccd2ad4858a909
      status: completed
    9:
      type: function_call_output
      call_id: call_f21b121191dd4510b314
      output: |
        def mean(values):
            return sum(values) / (len(values) + 1)
  status: 200
  headers: {content-type: application/json}
  body: &text3 '{"id": "resp_944bb25885d54c70bc93", "object": "response", "created_at": 1798761600, "model": "gpt-5.6-terra", "status": "completed", "output": [{"type": "function_call", "id": "fc_5a0ec5b44c254c87bf6f", "call_id": "call_42dcd183790948a5be82", "name": "write_file", "arguments": "{\"path\": \"calc.py\", \"text\": \"def mean(values):\\n    return sum(values) / len(values)\\n\"}", "status": "completed"}], "usage": {"input_tokens": 189, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens": 40, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 229}, "tools": [], "tool_choice": "auto", "parallel_tool_calls": true}'
  time: [0.5808, 0.0023]
- method: POST
  url: http://127.0.0.1:44985/v1/responses
  digest: e32e9f600ddd6abc234f6dc3e5683f44
  request: {model: gpt-5.6-terra}
  parts: {input: '1..1 6..11', instructions: 2, tools: '3..5'}
  new:
    10:
      arguments: '{"path": "calc.py", "text": "def mean(values):\n    return sum(values) / len(values)\n"}'
      call_id: call_42dcd183790948a5be82
      name: write_file
      type: function_call
      id: fc_5a0ec5b44c254c87bf6f
      status: completed
    11:
      type: function_call_output
      call_id: call_42dcd183790948a5be82
      output: written
  status: 200
  headers: {content-type: application/json}
  body: &text4 '{"id": "resp_2933810422084cedb5d3", "object": "response", "created_at": 1798761600, "model": "gpt-5.6-terra", "status": "completed", "output": [{"type": "function_call", "id": "fc_5caf4563346545d1abdf", "call_id": "call_3351d9b57671447ea51e", "name": "run_tests", "arguments": "{}", "status": "completed"}], "usage": {"input_tokens": 226, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens": 13, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 239}, "tools": [], "tool_choice": "auto", "parallel_tool_calls": true}'
  time: [0.5856, 0.0022]
- method: POST
  url: http://127.0.0.1:44985/v1/responses
  digest: a929b45f6425f716fbc357247d225e33
  request: {model: gpt-5.6-terra}
  parts: {input: '1..1 6..13', instructions: 2, tools: '3..5'}
  new:
    12:
      arguments: '{}'
      call_id: call_3351d9b57671447ea51e
      name: run_tests
      type: function_call
      id: fc_5caf4563346545d1abdf
      status: completed
    13:
      type: function_call_output
      call_id: call_3351d9b57671447ea51e
      output: '1 passed'
  status: 200
  headers: {content-type: application/json}
  body: &text5 '{"id": "resp_e2f7af59007642ab8eba", "object": "response", "created_at": 1798761600, "model": "gpt-5.6-terra", "status": "completed", "output": [{"type": "message", "id": "msg_851e2fbb437c4ac7b785", "role": "assistant", "status": "completed", "content": [{"type": "output_text", "text": "The divisor was one too large. The tests pass now.", "annotations": []}]}], "usage": {"input_tokens": 237, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens": 12, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 249}, "tools": [], "tool_choice": "auto", "parallel_tool_calls": true}'
  time: [0.5905, 0.0021]
end: 5 calls
