"""The scheduler against cases worked out by hand, and against queueing theory."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import brentq

from advisor.performance.scheduler import Engine, Feed, Limits, Requests, run_schedule
from advisor.performance.traffic import unit_gaps

LONG_RUN = 400_000
NO_LIMITS = Limits()


def judged(
    gaps_s,
    *,
    clients=0,
    output_tokens=1,
    max_sequences=99,
    budget_bytes=99.0,
    prompt_tokens=(100,),
    histories=0.0,
    limits=NO_LIMITS,
):
    """A step holds at most 100 tokens. A prompt token takes 2 ms, and a decode step 10 ms."""
    count = len(gaps_s)
    prompts = np.outer(prompt_tokens, np.ones(count, dtype=np.int64))
    zeros, draws = np.zeros(count), np.random.default_rng(2).random(count)
    outputs = np.full(count, output_tokens)
    requests = Requests(prompts, np.zeros(prompts.shape), outputs, zeros, np.ones(count), zeros, draws)
    engine = Engine(np.full(max_sequences + 1, 0.01), np.arange(101) * 0.002, budget_bytes, 1.0)
    feed = Feed(np.arange(count), np.array(gaps_s, dtype=float), 1.0, clients, histories)
    return run_schedule(requests, engine, feed, limits)


def schedule(gaps_s, **options):
    return judged(gaps_s, **options)[1][:3]


def geometric_outputs():
    """With a one-token prompt, replies that take a nearly exponential time, of 1 s on average."""
    return {"prompt_tokens": (1,), "output_tokens": np.random.default_rng(3).geometric(1 / 100.8, LONG_RUN)}


def test_a_burst_queues_without_a_cap():
    arrived_s, first_s, _ = schedule([0] * 16)
    assert (first_s - arrived_s).mean() == pytest.approx(1.7)
    assert first_s.max() == pytest.approx(3.2)


def test_a_long_prompt_is_read_in_chunks():
    _, first_s, ended_s = schedule([0], prompt_tokens=(250,), output_tokens=11)
    assert (first_s[0], ended_s[0]) == pytest.approx((0.5, 0.6))


@pytest.mark.parametrize("limit", [{"max_sequences": 1}, {"budget_bytes": 1.5}])
def test_a_request_waits_for_a_slot_and_for_memory(limit):
    _, first_s, ended_s = schedule([0, 0], output_tokens=11, **limit)
    assert [*first_s, *ended_s] == pytest.approx([0.2, 0.5, 0.3, 0.6])


def test_a_batchs_requests_end_in_the_order_of_their_lengths():
    outputs = np.random.default_rng(4).permutation(np.arange(1, 100))
    _, _, ended_s = schedule([0] * 99, prompt_tokens=(1,), output_tokens=outputs)
    assert ended_s == pytest.approx(99 * 0.002 + (outputs - 1) * 0.01)


def test_a_client_pauses_from_the_end_of_its_reply():
    arrived_s, _, _ = schedule([1, 1, 1], clients=1, output_tokens=11)
    assert np.diff(arrived_s) == pytest.approx([1.3, 1.3])


def test_a_run_fails_at_the_first_miss_too_many():
    # Of 16 at once, the last six have their first token after 2.1 s.
    assert judged([0] * 16, limits=Limits(0, 16, ttft_s=2.1, ttft_misses=6))[0]
    assert not judged([0] * 16, limits=Limits(0, 16, ttft_s=2.1, ttft_misses=5))[0]
    assert judged([0] * 16, limits=Limits(0, 15, ttft_s=2.1, ttft_misses=5))[0]


def test_one_slot_matches_the_md1_queue():
    gaps_s = np.random.default_rng(1).exponential(0.5, 200_000)
    arrived_s, _, ended_s = schedule(gaps_s, output_tokens=11, max_sequences=1)
    utilisation, service_s = 0.6, 0.3
    wait_s = utilisation * service_s / (2 * (1 - utilisation))
    assert (ended_s - arrived_s).mean() == pytest.approx(service_s + wait_s, rel=0.02)


def test_varied_replies_match_pollaczek_khinchine():
    outputs = np.random.default_rng(1).choice([1, 181], LONG_RUN, p=[0.9, 0.1])
    arrived_s, first_s, _ = schedule(0.6 * unit_gaps(LONG_RUN, 1), output_tokens=outputs, max_sequences=1)
    mean_s, mean_square = 0.9 * 0.2 + 0.1 * 2, 0.9 * 0.2**2 + 0.1 * 2**2
    wait_s = mean_square / 0.6 / (2 * (1 - mean_s / 0.6))
    assert (first_s - arrived_s).mean() == pytest.approx(wait_s + 0.2, rel=0.03)


@pytest.mark.parametrize("burstiness", [0.5, 1, 3])
def test_bursts_match_the_gm1_queue_in_mean_and_tail(burstiness):
    gaps_s = 2 * unit_gaps(LONG_RUN, burstiness)
    arrived_s, _, ended_s = schedule(gaps_s, max_sequences=1, **geometric_outputs())
    # A reply's time is exponential at the rate 1 - x, where x is the gaps' Laplace transform at 1 - x.
    shape = burstiness**-2
    root = brentq(lambda x: (1 + 2 * (1 - x) / shape) ** -shape - x, 0, 0.999)
    assert (ended_s - arrived_s).mean() == pytest.approx(1 / (1 - root), rel=0.04)
    assert np.percentile(ended_s - arrived_s, 95) == pytest.approx(math.log(20) / (1 - root), rel=0.05)


@pytest.mark.parametrize("users", [3, 10, 30])
def test_users_who_pause_match_the_machine_repairman(users):
    pauses_s = 10 * unit_gaps(LONG_RUN, 1)
    arrived_s, _, ended_s = schedule(pauses_s, clients=users, max_sequences=1, **geometric_outputs())
    idle_share = 1 / sum(math.perm(users, waiting) / 10**waiting for waiting in range(users + 1))
    assert LONG_RUN / ended_s.max() == pytest.approx(1 - idle_share, rel=0.01)
    assert (ended_s - arrived_s).mean() == pytest.approx(users / (1 - idle_share) - 10, rel=0.03)


@pytest.mark.parametrize(("room", "hit_share"), [(40.0, 1), (10.0, 0.25)])
def test_an_idle_history_holds_memory_or_is_prefilled_again(room, hit_share):
    options = {"clients": 40, "histories": 40.0, "budget_bytes": room, "prompt_tokens": (100, 10)}
    arrived_s, first_s, _ = schedule(1e5 * unit_gaps(20_000, 1), **options)
    assert (first_s - arrived_s).mean() == pytest.approx(hit_share * 0.02 + (1 - hit_share) * 0.2, rel=0.02)


def test_running_requests_take_their_memory_from_the_histories():
    # Room for ten, and ten idle users: the k-th of these long replies leaves room for 10 - k histories.
    gaps_s = np.tile([*[1] * 9, 1e4], 2000)
    options = {"histories": 10.0, "budget_bytes": 10.0, "prompt_tokens": (100, 10), "output_tokens": 5000}
    assert judged(gaps_s[:-1], **options)[1][3].mean() == pytest.approx(0.55, abs=0.02)


def test_a_second_process_runs_the_kept_code_without_the_compiler(tmp_path):
    program = (
        "import sys, numpy; from advisor.performance.replay import _sum_before as total;"
        "from advisor.performance.scheduler import _empty_heap as heap;"
        "print(total(numpy.arange(5), 3), heap(1, 9), 'numba.np.linalg' in sys.modules)"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, text=True
        )
        for _ in range(2)
    )
    assert (first, second) == ("5 [-9  9  9] True\n", "5 [-9  9  9] False\n")
