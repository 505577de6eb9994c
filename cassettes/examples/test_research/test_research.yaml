# Recorded by pytest-agentcost. Each message is stored once, under `new`; `parts` says which were sent.
agentcost: 1
test: examples/test_research.py::test_research
recorded_at: '2027-01-02T17:57:42+00:00'
key_variables: [ANTHROPIC_API_KEY]
rates:
  claude-sonnet-4-6: {input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75, cache_write_1h: 6.0, web_searches: 10.0}
calls:
- method: POST
  url: http://127.0.0.1:36731/v1/messages
  digest: '89c2f742c4559b56699d00a7d3a9c915'
  request: {max_tokens: 1024, model: claude-sonnet-4-6}
  parts: {messages: '1..1', system: 2, tools: '3..3'}
  new:
    1:
      role: user
      content: What is the capital of France?
    2: You are a research assistant. Scrape the pages you need, then answer in one sentence.
    3:
      name: scrape
      description: Fetch a web page and return its main text.
      input_schema:
        type: object
        properties:
          url:
            type: string
        required:
        - url
  status: 200
  headers: {content-type: application/json}
  body: &text1 '{"id": "msg_4b3be5310abe4eafacf4", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6", "content": [{"type": "tool_use", "id": "toolu_1a4fc30ab06c450abe14", "name": "scrape", "input": {"url": "https://example.test/france"}}], "stop_reason": "tool_use", "stop_sequence": null, "usage": {"input_tokens": 584, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 23}}'
  time: [0.028, 0.0029]
- method: POST
  url: http://127.0.0.1:36731/v1/messages
  digest: bdeb65c7493c9b095beacdb16ad525d3
  request: {max_tokens: 1024, model: claude-sonnet-4-6}
  parts: {messages: '1..1 4..5', system: 2, tools: '3..3'}
  new:
    4:
      role: assistant
      content:
      - id: toolu_1a4fc30ab06c450abe14
        input:
          url: https://example.test/france
        name: scrape
        type: tool_use
    5:
      role: user
      content:
      - type: tool_result
        tool_use_id: toolu_1a4fc30ab06c450abe14
        content: &text2 |
          Paris is the capital of France. District 0 lies 1 km from the Seine.
          Paris is the capital of France. District 1 lies 2 km from the Seine.
          Paris is the capital of France. District 2 lies 3 km from the Seine.
          Paris is the capital of France. District 3 lies 4 km from the Seine.
          Paris is the capital of France. District 4 lies 5 km from the Seine.
          Paris is the capital of France. District 5 lies 6 km from the Seine.
          Paris is the capital of France. District 6 lies 7 km from the Seine.
          Paris is the capital of France. District 7 lies 1 km from the Seine.
          Paris is the capital of France. District 8 lies 2 km from the Seine.
          Paris is the capital of France. District 9 lies 3 km from the Seine.
          Paris is the capital of France. District 10 lies 4 km from the Seine.
          Paris is the capital of France. District 11 lies 5 km from the Seine.
          Paris is the capital of France. District 12 lies 6 km from the Seine.
          Paris is the capital of France. District 13 lies 7 km from the Seine.
          Paris is the capital of France. District 14 lies 1 km from the Seine.
          Paris is the capital of France. District 15 lies 2 km from the Seine.
          Paris is the capital of France. District 16 lies 3 km from the Seine.
          Paris is the capital of France. District 17 lies 4 km from the Seine.
          Paris is the capital of France. District 18 lies 5 km from the Seine.
          Paris is the capital of France. District 19 lies 6 km from the Seine.
          Paris is the capital of France. District 20 lies 7 km from the Seine.
          Paris is the capital of France. District 21 lies 1 km from the Seine.
          Paris is the capital of France. District 22 lies 2 km from the Seine.
          Paris is the capital of France. District 23 lies 3 km from the Seine.
          Paris is the capital of France. District 24 lies 4 km from the Seine.
          Paris is the capital of France. District 25 lies 5 km from the Seine.
          Paris is the capital of France. District 26 lies 6 km from the Seine.
          Paris is the capital of France. District 27 lies 7 km from the Seine.
          Paris is the capital of France. District 28 lies 1 km from the Seine.
          Paris is the capital of France. District 29 lies 2 km from the Seine.
          Paris is the capital of France. District 30 lies 3 km from the Seine.
          Paris is the capital of France. District 31 lies 4 km from the Seine.
          Paris is the capital of France. District 32 lies 5 km from the Seine.
          Paris is the capital of France. District 33 lies 6 km from the Seine.
          Paris is the capital of France. District 34 lies 7 km from the Seine.
          Paris is the capital of France. District 35 lies 1 km from the Seine.
          Paris is the capital of France. District 36 lies 2 km from the Seine.
          Paris is the capital of France. District 37 lies 3 km from the Seine.
          Paris is the capital of France. District 38 lies 4 km from the Seine.
          Paris is the capital of France. District 39 lies 5 km from the Seine.
          Paris is the capital of France. District 40 lies 6 km from the Seine.
          Paris is the capital of France. District 41 lies 7 km from the Seine.
          Paris is the capital of France. District 42 lies 1 km from the Seine.
          Paris is the capital of France. District 43 lies 2 km from the Seine.
          Paris is the capital of France. District 44 lies 3 km from the Seine.
          Paris is the capital of France. District 45 lies 4 km from the Seine.
          Paris is the capital of France. District 46 lies 5 km from the Seine.
          Paris is the capital of France. District 47 lies 6 km from the Seine.
          Paris is the capital of France. District 48 lies 7 km from the Seine.
          Paris is the capital of France. District 49 lies 1 km from the Seine.
          Paris is the capital of France. District 50 lies 2 km from the Seine.
          Paris is the capital of France. District 51 lies 3 km from the Seine.
          Paris is the capital of France. District 52 lies 4 km from the Seine.
          Paris is the capital of France. District 53 lies 5 km from the Seine.
          Paris is the capital of France. District 54 lies 6 km from the Seine.
          Paris is the capital of France. District 55 lies 7 km from the Seine.
          Paris is the capital of France. District 56 lies 1 km from the Seine.
          Paris is the capital of France. District 57 lies 2 km from the Seine.
          Paris is the capital of France. District 58 lies 3 km from the Seine.
          Paris is the capital of France. District 59 lies 4 km from the Seine.
  status: 200
  headers: {content-type: application/json}
  body: &text3 '{"id": "msg_a13b8693cb6a4e91b74c", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6", "content": [{"type": "tool_use", "id": "toolu_b30f674c93c14a519ee7", "name": "scrape", "input": {"url": "https://example.test/paris"}}], "stop_reason": "tool_use", "stop_sequence": null, "usage": {"input_tokens": 1719, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 23}}'
  time: [0.0465, 0.003]
- method: POST
  url: http://127.0.0.1:36731/v1/messages
  digest: cbcbba97197971481077c84ddb9396e3
  request: {max_tokens: 1024, model: claude-sonnet-4-6}
  parts: {messages: '1..1 4..7', system: 2, tools: '3..3'}
  new:
    6:
      role: assistant
      content:
      - id: toolu_b30f674c93c14a519ee7
        input:
          url: https://example.test/paris
        name: scrape
        type: tool_use
    7:
      role: user
      content:
      - type: tool_result
        tool_use_id: toolu_b30f674c93c14a519ee7
        content: *text2
  status: 200
  headers: {content-type: application/json}
  body: '{"id": "msg_8d9235e152214e95abff", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6", "content": [{"type": "text", "text": "The capital of France is Paris."}], "stop_reason": "end_turn", "stop_sequence": null, "usage": {"input_tokens": 2854, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 7}}'
  time: [0.0529, 0.0021]
end: 3 calls
