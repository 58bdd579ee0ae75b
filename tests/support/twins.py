"""Plain, slow versions of the kernels."""

from collections import Counter
from itertools import pairwise


def joined(word, pair, token):
    result, at = [], 0
    while at < len(word):
        hit = tuple(word[at : at + 2]) == pair
        result.append(token if hit else word[at])
        at += 1 + hit
    return result


def learn(languages, tokens, wanted, allowed=lambda text: True, judges=(), window=0, max_turns=0):
    """Each language and judge is a list of (ids, count). Extends `tokens`; returns the pairs."""
    groups, merges, turns, spent = [*languages, *judges], [], [], set()
    while len(merges) < wanted and len(spent) < len(languages):
        waiting = Counter(turns[-window:] if window else ())
        lengths = [
            sum(len(word) * count for word, count in group) for group in groups[-len(languages) :]
        ]
        language = max(
            (n for n in range(len(languages)) if n not in spent),
            key=lambda n: (waiting[n] <= max_turns, lengths[n], -n),
        )
        counts = Counter()
        for word, count in groups[language]:
            for pair in pairwise(word):
                if allowed(tokens[pair[0]] + tokens[pair[1]]):
                    counts[pair] += count
        if not counts:
            spent.add(language)
            continue
        pair = min(counts, key=lambda pair: (-counts[pair], pair))
        groups = [
            [(joined(word, pair, len(tokens)), count) for word, count in group] for group in groups
        ]
        tokens.append(tokens[pair[0]] + tokens[pair[1]])
        merges.append(pair)
        turns.append(language)
    return merges


def best_score(word, scores):
    best = [0.0] + [float("-inf")] * len(word)
    for end in range(1, len(word) + 1):
        for start in range(end):
            best[end] = max(best[end], best[start] + scores.get(word[start:end], float("-inf")))
    return best[-1]
