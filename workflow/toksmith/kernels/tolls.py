"""Tolls that prove a lower bound on the tokens of any vocabulary.

An edge is one place where a candidate fits in a word. It costs one token and a toll of at least 0.
With any vocabulary, a word's tokens are its path's cost less that path's tolls. So all words
together have at least the cost of their cheapest paths, less the largest sums of tolls that so many
candidates can collect. That holds whatever the tolls are.

Good tolls are the dual solution of ConvexTok's linear programme (arXiv 2605.22821), in which a unit
of flow crosses each word and no edge carries more than its candidate's share in the vocabulary.
`step_flows` is one step of primal-dual hybrid gradient on it.
"""

from typing import NamedTuple

import numpy as np

from toksmith.kernels.lattice import NONE, Lattice
from toksmith.kernels.loader.jit import kernel
from toksmith.kernels.loader.machine import prefetch, u64
from toksmith.kernels.ragged import Array

UNIT = 1 << 12  # Costs and sums of tolls are integers, in these parts of a token.
# These are longer than theory allows. That pays where most edges are idle, as in real text.
_FLOW_STEP, _TOLL_STEP, _PRICE_STEP = np.float32(0.1), np.float32(0.8), np.float32(5.8)


class Edges(NamedTuple):
    """Of one lane's words, in the order of their starts. The lane's first byte is byte 0."""

    firsts: Array  # byte -> its first edge
    pieces: Array
    lengths: Array
    flows: Array
    tolls: Array
    prices: Array  # The multiplier of the flow's balance at each byte.
    strides: Array  # The step of each price: one over the number of edges that meet there.
    cuts: Array
    counts: Array


def count_edges(lattice: Lattice) -> Array:
    """For each byte of the lattice's words."""
    depths = np.zeros(len(lattice.links), np.int64)
    _count_prefixes(lattice.links, depths)
    return np.asarray(depths[lattice.longest[lattice.cuts[0] : lattice.cuts[-1]]])


def edges_of(lane: Lattice) -> Edges:
    firsts = np.append(0, np.cumsum(count_edges(lane)))
    size, places = int(firsts[-1]), len(firsts)
    edges = Edges(
        firsts,
        np.empty(size, np.int32),
        np.empty(size, np.uint16),
        np.zeros(size, np.float32),
        np.zeros(size, np.float32),
        np.zeros(places, np.float32),
        np.zeros(places, np.float32),
        lane.cuts - lane.cuts[0],
        lane.counts,
    )
    _list_edges(lane, edges)
    return edges


def step_flows(edges: Edges, shares: Array, pace: float) -> Array:
    """`shares` are extrapolated. Returns what each candidate collects with its new tolls."""
    room = np.empty(int(np.diff(edges.cuts).max(initial=0)) + 1, np.float32)
    _step(edges, shares, pace, room, sums := np.zeros(len(shares), np.int64))
    return sums


def cheapest_paths(edges: Edges, caps: Array, raises: Array, sums: Array) -> int:
    """The cost of all words, each at most its cap. `sums` gets the same tolls by candidate.

    Each toll is first raised by its candidate's item of `raises`.
    """
    room = np.empty(int(np.diff(edges.cuts).max(initial=0)) + 1, np.int64)
    return _cheapest(edges, caps, raises, room, sums)


@kernel
def _count_prefixes(links: Array, depths: Array) -> None:
    for candidate in range(len(depths)):
        piece = candidate
        while piece != NONE:
            depths[candidate] += 1
            piece = links[piece, 1]


@kernel
def _list_edges(lane: Lattice, edges: Edges) -> None:
    for word in range(len(edges.counts)):
        end = edges.cuts[word + 1]
        for at in range(edges.cuts[word], end):
            piece = lane.longest[lane.cuts[0] + at]
            for edge in range(edges.firsts[at], edges.firsts[at + 1]):
                edges.pieces[edge], edges.lengths[edge] = piece, lane.links[piece, 0]
                edges.strides[at] += 1
                if at + edges.lengths[edge] < end:
                    edges.strides[at + edges.lengths[edge]] += 1
                piece = lane.links[piece, 1]
            edges.strides[at] = 1 / edges.strides[at]


@kernel
def _step(edges: Edges, shares: Array, pace: float, room: Array, sums: Array) -> None:
    """A price is the cost from its byte to the word's end, so the end's own is 0."""
    firsts, pieces, lengths, flows, tolls, prices, strides, cuts, counts = edges
    zero, one, two = np.float32(0), np.float32(1), np.float32(2)
    flow_step = np.float32(pace * _FLOW_STEP)
    for word in range(len(counts)):
        start, end, weight = cuts[word], cuts[word + 1], np.float32(counts[word] * UNIT)
        following, prices[end] = prices[end], zero
        for at in range(end - start + 1):
            room[u64(at)] = zero
        room[0] = one  # The flow that enters each byte.
        for at in range(start, end):
            price, left = prices[u64(at)], room[u64(at - start)]
            for edge in range(firsts[u64(at)], firsts[u64(at + 1)]):
                later = pieces[u64(min(edge + 24, len(pieces) - 1))]
                prefetch(shares, later)
                prefetch(sums, later)
                to = at + lengths[u64(edge)]
                old, toll = flows[u64(edge)], tolls[u64(edge)]
                flow = max(zero, old - flow_step * (one + toll + prices[u64(to)] - price))
                piece, ahead = u64(pieces[u64(edge)]), two * flow - old
                toll = max(zero, toll + _TOLL_STEP * (ahead - shares[piece]))
                flows[u64(edge)], tolls[u64(edge)] = flow, toll
                room[u64(to - start)] += ahead
                left -= ahead
                sums[piece] += np.int64(toll * weight)
            prices[u64(at)] = price + _PRICE_STEP * strides[u64(at)] * left
        prices[end] = following


@kernel
def _cheapest(edges: Edges, caps: Array, raises: Array, room: Array, sums: Array) -> int:
    total = 0
    for word in range(len(edges.counts)):
        start, end = edges.cuts[word], edges.cuts[word + 1]
        room[end - start] = 0
        for at in range(end - 1, start - 1, -1):
            best = 1 << 62
            for edge in range(edges.firsts[at], edges.firsts[at + 1]):
                piece = edges.pieces[edge]
                toll = np.int64((edges.tolls[edge] + raises[piece]) * UNIT)
                best = min(best, UNIT + toll + room[at - start + edges.lengths[edge]])
                sums[piece] += toll * edges.counts[word]
            room[at - start] = best
        total += edges.counts[word] * min(room[0], caps[word] * UNIT)
    return total
