"""The config keys that are not limits. Apart from `settings`, since every pytest run declares them."""

PREFIX = "agentcost_"
DEFAULT_CASSETTE_DIR = "cassettes"
KEYS = {
    "cassette_dir": "where cassettes and the baseline are kept, under the rootdir (default: cassettes)",
    "meter_vcr_tests": "true to measure every test that has a vcr marker, leaving its own recorder in charge",
    "prices": "one line for each model: `name = input=3 output=15`, or `deployment = known-model`",
    "ignore_hosts": "hosts whose traffic, model calls aside, goes out unrecorded even on replay (* is a wildcard)",
    "unmetered_urls": "parts of URLs whose calls are recorded and replayed, but count in no budget",
    "redact": "more regular expressions to mask in cassettes, one to a line",
    "max_suite_drift": "most growth of all the compared tests together, such as 0.03 for 3%",
    "max_spend": "most US dollars that one recording or live run of pytest may pay",
    "runs_per_month": "how often each metered run happens in production, to show changes as dollars a month",
}
