"""Whether a failure's first line names the edit that was made, or the larger of two."""

import re

# What the first line must say of each edit that can fail.
WORDS = {
    "longer prompt": r"instructions \(system prompt\) grew",
    "shorter prompt": r"instructions \(system prompt\) shrank",
    "longer question": "user messages grew",
    "shorter question": "user messages shrank",
    "longer results": "result of `search` grew",
    "shorter results": "result of `search` shrank",
    "tools added": "tool definitions added: `",
    "tools removed": "tool definitions removed: `",
    "tools reordered": "tool definitions reordered",
    "tools reworded": "tool definitions reworded: `",
    "window added": "history is now trimmed",
    "window removed": "history is no longer trimmed",
    "clearing added": "results are now cleared",
    "clearing removed": "results are no longer cleared",
    "breakpoint added": "breakpoint was added",
    "breakpoint removed": "breakpoint .* was removed",
    "breakpoint moved": "breakpoint (moved|was added|.* was removed)",
    "longer lifetime": "longer, dearer lifetime",
    "model swapped": "model changed",
    "clock added": "a clock was added",
    "id added": "an id was added",
    "keys of old calls re-sorted": "keys of earlier tool calls",
    "keys reordered": "keys of earlier tool calls",
    "tool_choice none on the last step": "tool_choice",
    "cache key added": "cache.key",
    "results indented": "result of `search` (grew, and )?is now indented",
    "links presigned": "result of `search` (grew, and )?now holds signed links",
    "compacting agent resized": "(instructions .*|result of `search`) grew|results are (now|no longer) cleared",
    "effort raised": "effort",
    "thinking raised": "thinking",
    "more choices": r"\bn went",
    "max_tokens raised on a cut reply": "max_.*tokens",
}


def names(edit, first_line):
    return edit in WORDS and bool(re.search(WORDS[edit], re.sub(r", first sent in step \d+,", "", first_line)))
