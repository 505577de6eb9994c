# Recorded by pytest-agentcost. Each message is stored once, under `new`; `parts` says which were sent.
agentcost: 1
test: examples/test_support_team.py::test_refund
recorded_at: '2027-01-04T16:53:11+00:00'
key_variables: [ANTHROPIC_API_KEY, OPENAI_API_KEY]
rates:
  claude-haiku-4-5: {input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25, cache_write_1h: 2.0, web_searches: 10.0}
  claude-sonnet-4-6: {input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75, cache_write_1h: 6.0, web_searches: 10.0}
  text-embedding-3-small: {input: 0.02, output: 0.0}
calls:
- method: POST
  url: http://127.0.0.1:46703/v1/messages
  digest: '50f49a19194558ecd512281ad37c8364'
  request: {max_tokens: 1024, model: claude-sonnet-4-6, system: You run a help desk. Delegate.}
  parts: {messages: '1..1', tools: '2..3'}
  new:
    1:
      role: user
      content: My kettle came last week. Can I send it back?
    2:
      name: look_up
      input_schema:
        type: object
        properties:
          text:
            type: string
        required:
        - text
    3:
      name: write
      input_schema:
        type: object
        properties:
          text:
            type: string
        required:
        - text
  request_headers: {}
  status: 200
  headers: {content-type: application/json}
  body: &text1 |-
    {"id": "msg_4faa6ff7b36b4c12881d", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6", "content": [{"type": "tool_use", "id": "toolu_5fb025dde0f94478be37", "name": "look_up", "input": {"text": "Can a kettle be returned after a week?"}}], "stop_reason": "tool_use", "stop_sequence": null, "usage": {"input_tokens": 602, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 26}}
  volatile: []
  time: [0.0352, 0.4206]
- method: POST
  url: http://127.0.0.1:46703/v1/messages
  digest: c23cc90ab956ceb495d9df5df88ca286
  scopes: [librarian]
  request: {max_tokens: 1024, model: claude-haiku-4-5, system: Find the policy that applies.}
  parts: {messages: '4..4', tools: '5..5'}
  new:
    4:
      role: user
      content: Can a kettle be returned after a week?
    5:
      name: search
      input_schema:
        type: object
        properties:
          text:
            type: string
        required:
        - text
  request_headers: {}
  status: 200
  headers: {content-type: application/json}
  body: &text2 |-
    {"id": "msg_9f4b5c1af3724fba9b70", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "content": [{"type": "tool_use", "id": "toolu_35c6cb2053354b96a416", "name": "search", "input": {"text": "refund within days of delivery"}}], "stop_reason": "tool_use", "stop_sequence": null, "usage": {"input_tokens": 558, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 21}}
  volatile: []
  time: [0.5058, 0.0061]
- method: POST
  url: http://127.0.0.1:46703/v1/embeddings
  digest: b48280543e23c19f17e733338746b842
  scopes: [librarian]
  request: {model: text-embedding-3-small, input: [refund within days of delivery], encoding_format: base64}
  request_headers: {accept: application/json}
  status: 200
  headers: {content-type: application/json}
  body: |-
    {
      "object": "list",
      "data": [
        {
          "object": "embedding",
          "index": 0,
          "embedding": "TMvYvCJqCrxJeLU6Hatiu/CZST3AtWK5XxzVPA+i2Tusq8C7EsDPvJAA6bw398G7AVYsPC7vaDwGNkQ8JdW0vMInebqGtes7ypAJOoXsrztTO4486QilPL0VPz0JPmA8NrelOzWfobwJIYA7gIYku/dzZbwLqfq89ZwePVaZW7s="
        }
      ],
      "model": "text-embedding-3-small",
      "usage": {
        "prompt_tokens": 5,
        "total_tokens": 5
      }
    }
  time: [0.5449, 0.0015]
- method: POST
  url: http://127.0.0.1:46703/v1/messages
  digest: d788df614756103f2098c13c369b4e65
  scopes: [librarian]
  request: {max_tokens: 1024, model: claude-haiku-4-5, system: Find the policy that applies.}
  parts: {messages: '4..4 6..7', tools: '5..5'}
  new:
    6:
      role: assistant
      content:
      - id: toolu_35c6cb2053354b96a416
        input:
          text: refund within days of delivery
        name: search
        type: tool_use
    7:
      role: user
      content:
      - type: tool_result
        tool_use_id: toolu_35c6cb2053354b96a416
        content: &text3 'Refund policy. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. A refund is given within 30 days of delivery. '
  request_headers: {}
  status: 200
  headers: {content-type: application/json}
  body: |-
    {"id": "msg_532ff0b159c94243b655", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "content": [{"type": "text", "text": "A refund is given within 30 days."}], "stop_reason": "end_turn", "stop_sequence": null, "usage": {"input_tokens": 742, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 9}}
  volatile: []
  time: [0.55, 0.0047]
- method: POST
  url: http://127.0.0.1:46703/v1/messages
  digest: '664f93f9d74d678dc19025bfab9c1091'
  request: {max_tokens: 1024, model: claude-sonnet-4-6, system: You run a help desk. Delegate.}
  parts: {messages: '1..1 8..9', tools: '2..3'}
  new:
    8:
      role: assistant
      content:
      - id: toolu_5fb025dde0f94478be37
        input:
          text: Can a kettle be returned after a week?
        name: look_up
        type: tool_use
    9:
      role: user
      content:
      - type: tool_result
        tool_use_id: toolu_5fb025dde0f94478be37
        content: A refund is given within 30 days.
  request_headers: {}
  status: 200
  headers: {content-type: application/json}
  body: &text4 |-
    {"id": "msg_71446ea851414db19ab2", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6", "content": [{"type": "tool_use", "id": "toolu_11ef9d312d42410494b1", "name": "write", "input": {"text": "Tell them that a refund is given within 30 days."}}], "stop_reason": "tool_use", "stop_sequence": null, "usage": {"input_tokens": 664, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 28}}
  volatile: []
  time: [0.5579, 0.0013]
- method: POST
  url: http://127.0.0.1:46703/v1/messages
  digest: d4f0781a7c496e3ce78e316963123cb9
  scopes: [writer]
  request: {max_tokens: 1024, model: claude-haiku-4-5, system: 'Write a short, kind reply.'}
  parts: {messages: '10..10'}
  new:
    10:
      role: user
      content: Tell them that a refund is given within 30 days.
  request_headers: {}
  status: 200
  headers: {content-type: application/json}
  body: |-
    {"id": "msg_7831bf78c03f43cd9ef7", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "content": [{"type": "text", "text": "Yes, gladly: we refund anything within 30 days of delivery."}], "stop_reason": "end_turn", "stop_sequence": null, "usage": {"input_tokens": 28, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 14}}
  volatile: []
  time: [0.5882, 0.0034]
- method: POST
  url: http://127.0.0.1:46703/v1/messages
  digest: ff0cfec2e333eeab0b3a5d5774606afa
  request: {max_tokens: 1024, model: claude-sonnet-4-6, system: You run a help desk. Delegate.}
  parts: {messages: '1..1 8..9 11..12', tools: '2..3'}
  new:
    11:
      role: assistant
      content:
      - id: toolu_11ef9d312d42410494b1
        input:
          text: Tell them that a refund is given within 30 days.
        name: write
        type: tool_use
    12:
      role: user
      content:
      - type: tool_result
        tool_use_id: toolu_11ef9d312d42410494b1
        content: 'Yes, gladly: we refund anything within 30 days of delivery.'
  request_headers: {}
  status: 200
  headers: {content-type: application/json}
  body: |-
    {"id": "msg_a3df10e2dd7d4977914a", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6", "content": [{"type": "text", "text": "Yes, gladly: we refund anything within 30 days of delivery."}], "stop_reason": "end_turn", "stop_sequence": null, "usage": {"input_tokens": 733, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 14}}
  volatile: []
  time: [0.5934, 0.0055]
- method: POST
  url: http://127.0.0.1:46703/v1/messages
  digest: '57b0e3c1beb51e2aea0fe8126fdd72f5'
  scopes: [judge]
  uncounted: [judge]
  request: {max_tokens: 1024, model: claude-sonnet-4-6, system: 'Is this reply polite? Say yes or no.'}
  parts: {messages: '13..13'}
  new:
    13:
      role: user
      content: 'Yes, gladly: we refund anything within 30 days of delivery.'
  request_headers: {}
  status: 200
  headers: {content-type: application/json}
  body: |-
    {"id": "msg_6ff0d7e404d8498b8fd1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6", "content": [{"type": "text", "text": "yes"}], "stop_reason": "end_turn", "stop_sequence": null, "usage": {"input_tokens": 33, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 1}}
  volatile: []
  time: [0.6265, 0.0023]
end: 8 calls
