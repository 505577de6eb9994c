"""An agent on the openai SDK that fixes a failing test in a small in-memory project."""

import json

import openai

INSTRUCTIONS = "You fix failing tests. Run them, read what you need, make the smallest change, and run them again."


class Workspace:
    def __init__(self):
        self.files = {"calc.py": "def mean(values):\n    return sum(values) / (len(values) + 1)\n"}

    def run_tests(self):
        """Run the test suite."""
        return "FAILED test_mean: assert mean([2, 4]) == 3, got 2.0" if "+ 1" in self.files["calc.py"] else "1 passed"

    def read_file(self, path):
        """Return a file's text."""
        return self.files[path]

    def write_file(self, path, text):
        """Replace a file's text."""
        self.files[path] = text
        return "written"


def tool(function, *parameters):
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in parameters}, "required": parameters}
    return {"type": "function", "name": function.__name__, "description": function.__doc__, "parameters": schema}


TOOLS = [tool(Workspace.run_tests), tool(Workspace.read_file, "path"), tool(Workspace.write_file, "path", "text")]


def fix(workspace, most_steps=10):
    client = openai.OpenAI()
    items = [{"role": "user", "content": "The tests fail. Please fix them."}]
    for _ in range(most_steps):
        reply = client.responses.create(model="gpt-5.6-terra", instructions=INSTRUCTIONS, tools=TOOLS, input=items)
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            return reply.output_text
        items += reply.output
        for call in calls:
            output = getattr(workspace, call.name)(**json.loads(call.arguments))
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": output})
    return None
