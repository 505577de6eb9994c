# What each test is held to. Change it with `pytest --agentcost-update`.
# Costs are dollars from a cold cache. A step is [input tokens, tools that its reply called].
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

end: baseline
