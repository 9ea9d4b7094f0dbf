"""Walks and skip-gram updates on a GPU, with the same distributions and objective as on a CPU.

`walk`, `make_windows` and `learn` mirror their numba namesakes, and take tensors.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from embedlab.kernels.skipgram import Sampler, Windows
from embedlab.kernels.walks import END, PATIENCE, WalkGraph, WalkRule

_WALKS_A_PROGRAM = 64


def walk(graph: WalkGraph, rule: WalkRule, starts: Tensor, key: int) -> Tensor:
    walks = starts.new_full((len(starts), rule.length), END)
    walks[:, 0] = starts
    is_weighted = len(graph.weights) > 0
    # Triton takes no empty tensors.
    arrays = graph if is_weighted else (graph.offsets, *[graph.neighbours] * 4)
    _walk[(triton.cdiv(len(starts), _WALKS_A_PROGRAM),)](
        *arrays,
        walks,
        len(starts),
        rule.length,
        1 / rule.p,
        1 / rule.q,
        key | 2**62,  # always a 64-bit argument, so that it is compiled once
        WEIGHTED=is_weighted,
        BIASED=rule.p != 1 or rule.q != 1,
        AVOIDING=rule.self_avoiding,
        PATIENCE=0 if rule.self_avoiding else PATIENCE,
        LANES=_WALKS_A_PROGRAM,
        num_warps=_WALKS_A_PROGRAM // 32,
    )
    return walks


def make_windows(walks: Tensor, sampler: Sampler, key: int) -> Windows:
    """A slot for every step of every walk. Those left over have an empty window."""
    count, length = walks.shape
    generator = torch.Generator(walks.device).manual_seed(key)
    draw: dict[str, Any] = {"generator": generator, "device": walks.device}
    kept = (torch.rand(walks.shape, **draw) < sampler.keep[walks]) & (walks != END)
    places = torch.where(kept, kept.cumsum(1) - 1, length)
    tokens = walks.new_zeros(count, length + 1).scatter_(1, places, walks)[:, :length].flatten()

    steps = torch.arange(length, device=walks.device)
    sizes = kept.sum(1, keepdim=True)
    reach = torch.randint(1, sampler.window + 1, walks.shape, **draw) * (steps < sizes)
    begin = torch.arange(count, device=walks.device)[:, None] * length
    first = begin + (steps - reach).clamp_min(0)
    stop = begin + torch.minimum(steps + reach + 1, sizes.maximum(steps + 1))

    shape = len(tokens), sampler.negatives
    slots = torch.randint(len(sampler.noise), shape, dtype=torch.int32, **draw)
    chances, aliases = sampler.noise[:, 0].long() & 0xFFFFFFFF, sampler.noise[:, 1]
    noise = torch.where(torch.randint(2**32, shape, **draw) < chances[slots], slots, aliases[slots])
    return Windows(tokens, first.flatten(), stop.flatten(), torch.cat([tokens[:, None], noise], 1))


def learn(
    vectors: Tensor,
    contexts: Tensor,
    windows: Windows,
    reach: int,
    rates: tuple[float, float],
    programs: int,
) -> tuple[Tensor, Tensor]:
    """Each program takes a stretch of the windows in order, as the rate runs between `rates`."""
    size, outputs = windows.outputs.shape
    losses = vectors.new_empty(programs)
    _learn[(programs,)](
        vectors,
        contexts,
        *windows,
        losses,
        size,
        triton.cdiv(size, programs),
        *rates,
        WIDTH=vectors.shape[1],
        OUTPUTS=outputs,
        ROWS=max(16, triton.next_power_of_2(2 * reach)),
        COLUMNS=max(16, triton.next_power_of_2(outputs)),
        STRIP=min(128, triton.next_power_of_2(vectors.shape[1])),
    )
    return losses.sum(dtype=torch.float64), (windows.stop - windows.first - 1).sum()


@triton.jit
def _find_edge(offsets, neighbours, source, target, live):
    place = tl.load(offsets + source, live, 0)
    size = tl.load(offsets + source + 1, live, 0) - place
    while tl.max(size, 0) > 1:
        half = size // 2
        middle = tl.load(neighbours + place + half, live, 0)
        place += tl.where(middle <= target, half, 0)
        size -= half
    return tl.where(tl.load(neighbours + place, live, -2) == target, place, -1)


@triton.jit
def _bias(
    offsets,
    neighbours,
    row,
    step,
    back,
    candidate,
    live,
    inverse_p,
    inverse_q,
    BIASED: tl.constexpr,
    AVOIDING: tl.constexpr,
):
    bias = tl.full(candidate.shape, 1.0, tl.float32)
    if BIASED:
        later = live & (back >= 0)
        far = later & (_find_edge(offsets, neighbours, back, candidate, later) < 0)
        bias = tl.where(candidate == back, inverse_p, tl.where(far, inverse_q, 1.0))
    if AVOIDING:
        earlier = 0
        while earlier < step:
            bias = tl.where(tl.load(row + earlier, live, -1) == candidate, 0.0, bias)
            earlier += 1
    return bias


@triton.jit
def _unit(bits):
    return (bits.to(tl.uint32) >> 8).to(tl.float32) / 16777216.0


@triton.jit(do_not_specialize=["count", "length", "key"])
def _walk(
    offsets,
    neighbours,
    weights,
    totals,
    aliases,
    walks,
    count,
    length,
    inverse_p,
    inverse_q,
    key,
    WEIGHTED: tl.constexpr,
    BIASED: tl.constexpr,
    AVOIDING: tl.constexpr,
    PATIENCE: tl.constexpr,
    LANES: tl.constexpr,
):
    lane = tl.program_id(0) * LANES + tl.arange(0, LANES)
    row = walks + lane.to(tl.int64) * length
    here = tl.load(row, lane < count, -1)
    back = tl.full([LANES], -1, tl.int32)
    drawn = key
    step = 1
    while step < length:
        start = tl.load(offsets + here, here >= 0, 0)
        degree = tl.load(offsets + here + 1, here >= 0, 0) - start
        pending = degree > 0
        chosen = tl.full([LANES], -1, tl.int32)
        ceiling = tl.where(back >= 0, tl.maximum(1.0, inverse_q), 1.0)
        return_chance = tl.zeros([LANES], tl.float32)
        if BIASED and not AVOIDING:
            edge = _find_edge(offsets, neighbours, here, back, pending & (inverse_p > ceiling))
            excess = tl.where(edge >= 0, inverse_p - ceiling, 0.0)
            total = tl.maximum(degree, 1).to(tl.float32)
            if WEIGHTED:
                excess *= tl.load(weights + edge, edge >= 0, 0.0)
                total = tl.load(totals + here, pending, 1.0).to(tl.float32)
            return_chance = excess / (excess + total * ceiling)

        attempt = 0
        trying = pending
        while tl.max(trying.to(tl.int32), 0) > 0:
            drawn += 1
            pick, keep, returns, height = tl.randint4x(drawn, lane)
            slot = (pick.to(tl.uint32).to(tl.int64) * degree) >> 32
            if WEIGHTED:
                chance = tl.load(aliases + 2 * (start + slot), trying, 0).to(tl.uint32)
                alias = tl.load(aliases + 2 * (start + slot) + 1, trying, 0).to(tl.int64)
                slot = tl.where(keep.to(tl.uint32) < chance, slot, alias)
            candidate = tl.load(neighbours + start + slot, trying, 0)
            bias = _bias(
                offsets,
                neighbours,
                row,
                step,
                back,
                candidate,
                trying,
                inverse_p,
                inverse_q,
                BIASED,
                AVOIDING,
            )
            goes_back = _unit(returns) < return_chance
            accepted = trying & (goes_back | (_unit(height) * ceiling < bias))
            chosen = tl.where(accepted, tl.where(goes_back, back, candidate), chosen)
            pending = pending & (chosen < 0)
            attempt += 1
            trying = pending & (attempt < degree + PATIENCE)

        # What rejection left is drawn from the exact distribution, in one pass.
        attempt = 0
        seen = tl.zeros([LANES], tl.float32)
        while tl.max(pending.to(tl.int32), 0) > 0:
            drawn += 1
            candidate = tl.load(neighbours + start + attempt, pending, 0)
            mass = _bias(
                offsets,
                neighbours,
                row,
                step,
                back,
                candidate,
                pending,
                inverse_p,
                inverse_q,
                BIASED,
                AVOIDING,
            )
            if WEIGHTED:
                mass *= tl.load(weights + start + attempt, pending, 0.0)
            seen += mass
            takes = pending & (_unit(tl.randint(drawn, lane)) * seen < mass)
            chosen = tl.where(takes, candidate, chosen)
            attempt += 1
            pending = pending & (attempt < degree)

        tl.store(row + step, chosen, lane < count)
        tl.debug_barrier()
        back = here
        here = chosen
        step += 1


@triton.jit(do_not_specialize=["size", "stretch"])
def _learn(
    vectors,
    contexts,
    tokens,
    firsts,
    stops,
    outputs,
    losses,
    size,
    stretch,
    first_rate,
    last_rate,
    WIDTH: tl.constexpr,
    OUTPUTS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    STRIP: tl.constexpr,
):
    rows, columns, strip = tl.arange(0, ROWS), tl.arange(0, COLUMNS), tl.arange(0, STRIP)
    sign = tl.where(columns == 0, 1.0, -1.0)[None, :]
    loss = tl.zeros([ROWS, COLUMNS], tl.float32)
    begin = tl.program_id(0).to(tl.int64) * stretch
    t = begin
    while t < tl.minimum(begin + stretch, size):
        place = tl.load(firsts + t) + rows
        place += (place >= t).to(place.dtype)
        is_input = place < tl.load(stops + t)
        inputs = tl.load(tokens + place, is_input, 0).to(tl.int64)
        targets = tl.load(outputs + t * OUTPUTS + columns, columns < OUTPUTS, 0).to(tl.int64)
        used = tl.where(tl.load(stops + t) - tl.load(firsts + t) > 1, OUTPUTS, 0)
        is_output = (columns < used) & ((columns == 0) | (targets != tl.load(tokens + t)))
        xs = vectors + inputs[:, None] * WIDTH + strip[None, :]
        ys = contexts + targets[:, None] * WIDTH + strip[None, :]

        # ".cg" reads past the multiprocessor's own cache, which others' updates do not reach.
        scores = tl.zeros([ROWS, COLUMNS], tl.float32)
        for start in tl.static_range(0, WIDTH, STRIP):
            inside = (start + strip < WIDTH)[None, :]
            x = tl.load(xs + start, is_input[:, None] & inside, 0.0, cache_modifier=".cg")
            y = tl.load(ys + start, is_output[:, None] & inside, 0.0, cache_modifier=".cg")
            scores += tl.dot(x, tl.trans(y))
        odds = tl.exp(tl.minimum(-sign * scores, 20.0))
        odds = tl.where(is_input[:, None] & is_output[None, :], odds, 0.0)
        loss += tl.log(1 + odds)
        rate = first_rate + (last_rate - first_rate) * (t - begin).to(tl.float32) / stretch
        gradient = rate * sign * odds / (1 + odds)

        for start in tl.static_range(0, WIDTH, STRIP):
            inside = (start + strip < WIDTH)[None, :]
            if WIDTH > STRIP:
                x = tl.load(xs + start, is_input[:, None] & inside, 0.0, cache_modifier=".cg")
                y = tl.load(ys + start, is_output[:, None] & inside, 0.0, cache_modifier=".cg")
            tl.atomic_add(xs + start, tl.dot(gradient, y), is_input[:, None] & inside, "relaxed")
            change = tl.dot(tl.trans(gradient), x)
            tl.atomic_add(ys + start, change, is_output[:, None] & inside, "relaxed")
        t += 1
    tl.store(losses + tl.program_id(0), tl.sum(loss))
