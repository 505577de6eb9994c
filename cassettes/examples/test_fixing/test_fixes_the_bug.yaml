# Recorded by pytest-agentcost. Each message is stored once, under `new`; `parts` lists those that a request sent.
agentcost: 1
test: examples/test_fixing.py::test_fixes_the_bug
recorded_at: '2027-01-02T17:07:13+00:00'
key_variables: [OPENAI_API_KEY]
rates:
  gpt-5.6-terra: {input: 2.0, output: 12.0, input>272000: 4.0, output>272000: 18.0, cache_read: 0.2, cache_read>272000: 0.4, cache_write: 2.5, cache_write>272000: 5.0, web_searches: 10.0, storage_searches: 2.5, cache_write_1h: 5.0, cache_write_1h>272000: 10.0}
calls:
- method: POST
  url: http://127.0.0.1:42011/v1/responses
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
  body: &text1 '{"id": "resp_e2f2b2b651b34f4c9974", "object": "response", "created_at": 1798761600, "model": "gpt-5.6-terra", "status": "completed", "output": [{"type": "function_call", "id": "fc_ca08603eff684e99b4a4", "call_id": "call_4771fd92853b44e4b14a", "name": "run_tests", "arguments": "{}", "status": "completed"}], "usage": {"input_tokens": 126, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens": 13, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 139}, "tools": [], "tool_choice": "auto", "parallel_tool_calls": true}'
  time: [0.4092, 0.3602]
- method: POST
  url: http://127.0.0.1:42011/v1/responses
  digest: '3110cc25c372494f9bf45945bc3acb38'
  request: {model: gpt-5.6-terra}
  parts: {input: '1..1 6..7', instructions: 2, tools: '3..5'}
  new:
    6:
      arguments: '{}'
      call_id: call_4771fd92853b44e4b14a
      name: run_tests
      type: function_call
      id: fc_ca08603eff684e99b4a4
      status: completed
    7:
      type: function_call_output
      call_id: call_4771fd92853b44e4b14a
      output: 'FAILED test_mean: assert mean([2, 4]) == 3, got 2.0'
  status: 200
  headers: {content-type: application/json}
  body: &text2 '{"id": "resp_c53937f2f10b43ff9b06", "object": "response", "created_at": 1798761600, "model": "gpt-5.6-terra", "status": "completed", "output": [{"type": "function_call", "id": "fc_eee972de49324a2ea2fc", "call_id": "call_7270fb7e54ed432bad7f", "name": "read_file", "arguments": "{\"path\": \"calc.py\"}", "status": "completed"}], "usage": {"input_tokens": 156, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens": 19, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 175}, "tools": [], "tool_choice": "auto", "parallel_tool_calls": true}'
  time: [0.7787, 0.0031]
- method: POST
  url: http://127.0.0.1:42011/v1/responses
  digest: a3d59eebaa70760fd3a2803036012214
  request: {model: gpt-5.6-terra}
  parts: {input: '1..1 6..9', instructions: 2, tools: '3..5'}
  new:
    8:
      arguments: '{"path": "calc.py"}'
      call_id: call_7270fb7e54ed432bad7f
      name: read_file
      type: function_call
      id: fc_eee972de49324a2ea2fc
      status: completed
    9:
      type: function_call_output
      call_id: call_7270fb7e54ed432bad7f
      output: |
        def mean(values):
            return sum(values) / (len(values) + 1)
  status: 200
  headers: {content-type: application/json}
  body: &text3 '{"id": "resp_3d3a45d073a545319993", "object": "response", "created_at": 1798761600, "model": "gpt-5.6-terra", "status": "completed", "output": [{"type": "function_call", "id": "fc_8624412eb3cf4c599bd1", "call_id": "call_71418416743e4eeb9c09", "name": "write_file", "arguments": "{\"path\": \"calc.py\", \"text\": \"def mean(values):\\n    return sum(values) / len(values)\\n\"}", "status": "completed"}], "usage": {"input_tokens": 189, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens": 40, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 229}, "tools": [], "tool_choice": "auto", "parallel_tool_calls": true}'
  time: [0.7869, 0.0024]
- method: POST
  url: http://127.0.0.1:42011/v1/responses
  digest: c0018eb0e48ba29ba80be9820371e6c7
  request: {model: gpt-5.6-terra}
  parts: {input: '1..1 6..11', instructions: 2, tools: '3..5'}
  new:
    10:
      arguments: '{"path": "calc.py", "text": "def mean(values):\n    return sum(values) / len(values)\n"}'
      call_id: call_71418416743e4eeb9c09
      name: write_file
      type: function_call
      id: fc_8624412eb3cf4c599bd1
      status: completed
    11:
      type: function_call_output
      call_id: call_71418416743e4eeb9c09
      output: written
  status: 200
  headers: {content-type: application/json}
  body: &text4 '{"id": "resp_18ce96569fab4bc88fbd", "object": "response", "created_at": 1798761600, "model": "gpt-5.6-terra", "status": "completed", "output": [{"type": "function_call", "id": "fc_6b20b694f18d42518b30", "call_id": "call_fa8008fd824e4c75a8ee", "name": "run_tests", "arguments": "{}", "status": "completed"}], "usage": {"input_tokens": 226, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens": 13, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 239}, "tools": [], "tool_choice": "auto", "parallel_tool_calls": true}'
  time: [0.7923, 0.0021]
- method: POST
  url: http://127.0.0.1:42011/v1/responses
  digest: '1fd42c75f2eb47ff3e06213663b13ade'
  request: {model: gpt-5.6-terra}
  parts: {input: '1..1 6..13', instructions: 2, tools: '3..5'}
  new:
    12:
      arguments: '{}'
      call_id: call_fa8008fd824e4c75a8ee
      name: run_tests
      type: function_call
      id: fc_6b20b694f18d42518b30
      status: completed
    13:
      type: function_call_output
      call_id: call_fa8008fd824e4c75a8ee
      output: '1 passed'
  status: 200
  headers: {content-type: application/json}
  body: &text5 '{"id": "resp_cde58c4f5c3543ea85a2", "object": "response", "created_at": 1798761600, "model": "gpt-5.6-terra", "status": "completed", "output": [{"type": "message", "id": "msg_28e3d6ce547d41ecb5e3", "role": "assistant", "status": "completed", "content": [{"type": "output_text", "text": "The divisor was one too large. The tests pass now.", "annotations": []}]}], "usage": {"input_tokens": 237, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens": 12, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 249}, "tools": [], "tool_choice": "auto", "parallel_tool_calls": true}'
  time: [0.7972, 0.0025]
end: 5 calls
