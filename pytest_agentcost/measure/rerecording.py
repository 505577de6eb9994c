"""Which calls `--record-changed-cassettes` would send, and about what they would cost."""

from ..core.messages import Usage
from ..pricing.rates import cost_of
from .bill import Bill, total
from .cache import Cached
from .call import Call
from .controls import changes
from .run import Run


def really_differs(bill: Bill) -> bool:
    """In more than ids, times and the settings that move no bill."""
    call, recorded = bill.call, bill.call.recorded
    if recorded is None:
        return False
    if (bill.resized and bill.resized.edited) or changes(call):
        return True
    return _outline(call) != _outline(recorded)


def _outline(call: Call) -> object:
    """Order and breakpoints, which cost no tokens."""
    prompt = call.prompt
    if prompt is None:
        return None
    blocks = [(block.source, block.kind, block.name, block.mark) for block in prompt.blocks]
    settings = [block.key for block in prompt.blocks if block.kind == "setting"]
    return blocks, settings, prompt.auto_mark, prompt.continues, call.tariff.key


def cost_to_record(run: Run) -> float | None:
    """From each first change to the end of its conversation, on a cold cache. With none to be seen, the whole run."""
    sent: dict[Call | None, float | None] = {}
    for bill in run.all_bills:
        follows_one = run.transcript.parent(bill.call) in sent
        if follows_one or really_differs(bill):
            usage = bill.usage if follows_one else Cached(0, bill.usage.read + bill.usage.write).applied_to(bill.usage)
            sent[bill.call.billed] = bill.cost(run.prices, usage)
    costs = [*sent.values(), *(call.cost(run.prices) for call in run.log.embedded)]
    costs += [_forecast(call, run) for call in run.log.unrecorded]
    return total(costs or [bill.cost(run.prices) for bill in run.all_bills])


def _forecast(call: Call, run: Run) -> float | None:
    rates = run.prices.rates(call.tariff, None)
    if rates is None or call.prompt is None:
        return None
    size = run.sizer.forecast(call.prompt, call.tariff, run.transcript.conversations.follows(call.prompt)).total
    output = run.output_tokens // max(1, len(run.steps))
    return cost_of(Usage(size, min(output, call.prompt.output_cap or output)), rates)
