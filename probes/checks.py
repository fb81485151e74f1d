"""Whether a level measured what it was meant to. A fault keeps it out of comparisons and estimates."""

from collections.abc import Iterator, Sequence
from statistics import median

from probes.load.metrics import Metrics, Reply, percentiles
from probes.spec import Load, Spec
from probes.state import Usage

FEWEST_TOKENS_PER_PIECE = 0.98
MOST_CACHED_SHARE, TEMPLATE_TOKENS = 0.1, 128  # a chat template is the same each time, and may be cached
CLIENT_CPU_SHARE, CLIENT_STALLED_SHARE = 0.8, 0.2
SEND_LAG_MS, SEND_LAG_SHARE_OF_TTFT = 20, 0.1
BUSY_CORES, BUSY_SHARE_ON_CPU, BUSY_SHARE_ELSEWHERE, BUSY_GPU_SHARE = 0.15, 0.1, 0.5, 0.2
SHORT_REPLY_SHARE = 0.9
BURST_CHUNKS, BURST_SHARE, QUICKEST_TPOT_MS = 4, 0.1, 0.2
QUEUE_GROWTH = 3
FULL_BATCH_SHARE = 0.9
SMALLEST_CHUNK_TOKENS = 256  # of a prompt, that an engine reads in one step


def reply_faults(metrics: Metrics, replies: Sequence[Reply]) -> Iterator[str]:
    good = [reply for reply in replies if not reply.error]
    cut = [
        each for each in good if 0 < (each.input_tokens or 0) < FEWEST_TOKENS_PER_PIECE * each.prompt_pieces
    ]
    if cut:
        read, sent = cut[0].input_tokens or 0, cut[0].prompt_pieces
        yield (
            f"the server truncated {len(cut)} prompts, reading {read:,} of at least "
            f"{sent:,} tokens ({read / sent:.0%})"
        )
    if metrics.tokens_are_chunks:
        yield "the server gave no token counts, so TPOT and throughput are estimated from its chunks"
    template_tokens = min(TEMPLATE_TOKENS, (metrics.input_tokens or 0) / 2)
    if (metrics.cached_tokens or 0) > max(MOST_CACHED_SHARE * (metrics.input_tokens or 0), template_tokens):
        yield f"{metrics.cached_tokens:.0f} tokens of each prompt came from the server's cache"
    if any(reply.hides_reasoning for reply in good):
        yield "the server does not stream its reasoning tokens, so TTFT is too high and TPOT too low"
    if 2 * sum(map(_was_held_back, good)) > len(good):
        yield "tokens arrived in a burst, so TTFT is too high and TPOT too low; a proxy may be buffering them"


def _was_held_back(reply: Reply) -> bool:
    if reply.first_read_chunks > max(BURST_CHUNKS, BURST_SHARE * reply.text_chunks):
        return True
    return reply.tokens > 1 and (reply.tpot_ms or 0) < QUICKEST_TPOT_MS


def load_faults(
    load: Load, metrics: Metrics, repeats: Sequence[Sequence[Reply]], cut_off: int
) -> Iterator[str]:
    if cut_off:
        yield f"the time limit cut off {cut_off} requests, so the figures are those of the quicker ones"
    elif metrics.completed and metrics.most_in_flight < (load.concurrency or 0):
        yield f"only {metrics.most_in_flight} requests were in flight at once, not {load.concurrency}"
    if load.requests_per_s and any(map(_fell_behind, repeats)):
        yield f"the server fell behind {load.label}, so its latencies grow with the length of the run"


def _fell_behind(replies: Sequence[Reply]) -> bool:
    waits_ms = [each.ttft_ms for each in sorted(replies, key=lambda each: each.sent_s) if not each.error]
    quarter = len(waits_ms) // 4
    return quarter > 2 and median(waits_ms[-quarter:]) > QUEUE_GROWTH * median(waits_ms[:quarter])


def client_faults(metrics: Metrics, usage: Usage, replies: Sequence[Reply]) -> Iterator[str]:
    lag_ms = percentiles([1000 * (reply.sent_s - reply.due_s) for reply in replies])[94]
    ttft_ms = metrics.ttft.mean_ms if metrics.ttft else 0
    if lag_ms > max(SEND_LAG_MS, SEND_LAG_SHARE_OF_TTFT * ttft_ms):
        yield f"the client was the bottleneck: it sent requests up to {lag_ms:.0f} ms late"
    elif usage.client_cpu_share > CLIENT_CPU_SHARE and metrics.completed:
        yield f"the client was the bottleneck: it used {usage.client_cpu_share:.0%} of a core"
    elif usage.client_stalled_share > CLIENT_STALLED_SHARE:
        yield f"the client was the bottleneck: it was stalled {usage.client_stalled_share:.0%} of the time"


def machine_faults(usage: Usage, logical_cores: int, may_be_on_cpu: bool) -> Iterator[str]:
    share = BUSY_SHARE_ON_CPU if may_be_on_cpu else BUSY_SHARE_ELSEWHERE
    if (usage.other_cores or 0) > max(BUSY_CORES, share * logical_cores):
        yield f"the machine was busy: other programs used {usage.other_cores:.1f} of its {logical_cores} CPUs"
    if (usage.gpu_utilisation_before or 0) > BUSY_GPU_SHARE:
        yield (
            f"the machine was busy: its GPU was {usage.gpu_utilisation_before:.0%} "
            "in use before the engine started"
        )


def queueing(load: Load, metrics: Metrics) -> str | None:
    """A server with fewer slots than clients is sound, but did not run the batch that its level names."""
    if not (load.concurrency and metrics.tpot and metrics.input_tokens and metrics.output_tokens):
        return None
    # With long prompts and short replies, the first replies end before the last prompts are read.
    overlapping = metrics.output_tokens * SMALLEST_CHUNK_TOKENS / metrics.input_tokens
    is_queued = metrics.most_generating < FULL_BATCH_SHARE * min(metrics.most_in_flight, overlapping / 2)
    return f"the server generated at most {metrics.most_generating} at once" if is_queued else None


def remarks(spec: Spec, load: Load, metrics: Metrics) -> Iterator[str]:
    sent = metrics.completed + metrics.failed
    if sent < load.requests * load.repeats:
        yield f"the time allowed {sent} of {load.requests * load.repeats} requests"
    if metrics.output_tokens and metrics.output_tokens < SHORT_REPLY_SHARE * spec.output_tokens:
        yield f"replies ended after {metrics.output_tokens:.0f} of the {spec.output_tokens} tokens asked for"
    if load.requests_per_s:
        yield (
            f"{metrics.completed / metrics.duration_s:.3g} requests a second were "
            "completed, the last replies' time included"
        )
    for error, count in metrics.errors.items():
        yield f"{count} failed: {error}"
