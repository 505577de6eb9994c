# What each test is held to. Change it with `pytest --agentcost-update`.
# Drift compares `steady_cost`, in dollars; `cost` is from a cold cache.
# A step is [input tokens, tools that its reply called].
agentcost_baseline: 1
tests:

  examples/test_fixing.py::test_fixes_the_bug:
    input_tokens: 934
    output_tokens: 97
    cost: 0.003032
    steps:
    - [126, run_tests]
    - [156, read_file]
    - [189, write_file]
    - [226, run_tests]
    - [237]
    sources:
      assistant: 150
      instructions: 138
      tool:read_file: 56
      tool:run_tests: 84
      tool:write_file: 22
      tools: 410
      user: 74
    rates:
      gpt-5.6-terra: {input: 2.0, output: 12.0, input>272000: 4.0, output>272000: 18.0, cache_read: 0.2, cache_read>272000: 0.4, cache_write: 2.5, cache_write>272000: 5.0, web_searches: 10.0, storage_searches: 2.5, cache_write_1h: 5.0, cache_write_1h>272000: 10.0}
    breakpoints: [conversation]
    cache_findings:
      under floor:
      - 5
      - the prefix is 124 tokens, 900 under gpt-5.6-terra's cache floor (minimum) of 1,024, so it is not cached

  examples/test_research.py::test_research:
    input_tokens: 5157
    output_tokens: 53
    cost: 0.016266
    steps:
    - [584, scrape]
    - [1719, scrape]
    - [2854]
    sources:
      assistant: 164
      instructions: 54
      tool:scrape: 3241
      tools: 1656
      user: 42
    rates:
      claude-sonnet-4-6: {input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75, cache_write_1h: 6.0, web_searches: 10.0}

  examples/test_retry_with_less.py::test_retries_with_less:
    input_tokens: 4994
    output_tokens: 99
    cost: 0.016467
    steps:
    - [584, scrape]
    - [1719, scrape]
    - [584, scrape]
    - [897, scrape]
    - [1210]
    sources:
      assistant: 219
      instructions: 90
      tool:scrape: 1855
      tools: 2760
      user: 70
    rates:
      claude-sonnet-4-6: {input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75, cache_write_1h: 6.0, web_searches: 10.0}

  examples/test_support_team.py::index (fixture):
    input_tokens: 0
    output_tokens: 0
    cost: 7.48e-06
    steps: []
    sources: {}
    rates:
      text-embedding-3-small: {input: 0.02, output: 0.0}
    steady_cost: 7.48e-06
    embeddings:
      text-embedding-3-small: 374

  examples/test_support_team.py::test_refund:
    input_tokens: 3327
    output_tokens: 112
    cost: 0.0085651
    steps:
    - [602, look_up]
    - [558, search]
    - [742]
    - [664, write]
    - [28]
    - [733]
    sources:
      assistant: 194
      instructions: 37
      tool:look_up: 34
      tool:search: 131
      tool:write: 18
      tools: 2816
      user: 97
    rates:
      claude-haiku-4-5: {input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25, cache_write_1h: 2.0, web_searches: 10.0}
      claude-sonnet-4-6: {input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75, cache_write_1h: 6.0, web_searches: 10.0}
      text-embedding-3-small: {input: 0.02, output: 0.0}
    steady_cost: 0.0085651
    embeddings:
      text-embedding-3-small: 5
    scopes:
      librarian:
        input_tokens: 1300
        output_tokens: 30
        cost: 0.0014501
        steps:
        - [558, search]
        - [742]
        sources:
          assistant: 53
          instructions: 12
          tool:search: 131
          tools: 1076
          user: 28
        rates:
          claude-haiku-4-5: {input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25, cache_write_1h: 2.0, web_searches: 10.0}
          text-embedding-3-small: {input: 0.02, output: 0.0}
        steady_cost: 0.0014501
        embeddings:
          text-embedding-3-small: 5
      writer:
        input_tokens: 28
        output_tokens: 14
        cost: 9.8e-05
        steps:
        - [28]
        sources:
          instructions: 7
          user: 21
        rates:
          claude-haiku-4-5: {input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25, cache_write_1h: 2.0, web_searches: 10.0}
        steady_cost: 9.8e-05

end: baseline
