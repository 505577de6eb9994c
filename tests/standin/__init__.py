"""A stand-in model provider on loopback: real HTTP, event streams, tool calls and cache rules.

It shares no code with the plugin. Its answers are scripted and its token counts are its own, so it shows that the
plugin's parts work together; how close the plugin comes to real bills is measured on the public corpus alone.
"""

from .script import Answer, Ask, call, loop
from .server import StandIn

__all__ = ["Answer", "Ask", "StandIn", "call", "loop"]
