"""Orders the best matches of an explicit search anew, by a model that reads each with the query.

It works in a thread of its own, outside any transaction, and never fails a search.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from statistics import fmean, pstdev

from zino_common import api

from . import choices, dates, ranking, words
from .candidates import Candidate
from .word import Role

log = logging.getLogger(__name__)

_SECONDS = 0.75
"""What is not read by then, on a slow or busy machine, keeps its place."""
_LONGEST_QUERY, _EXCERPT = 400, 900
"""Characters. The model was trained on short questions and passages."""
_LEAST_SPREAD = 2
"""Of its scores. Less than that is noise."""
_FIRST_SCORE, _DATE = 0.2, 2
_NEIGHBOURS = ((-1, 0.5), (1, 0.3))
"""An exchange often answers the question with which the one before it ends."""


class Reranker:
    depth = 20
    """How many matches it reads."""

    def __init__(self, folders: list[str]) -> None:
        self._folders, self._failed = folders, False
        self._scorer: Callable[[str, str], float] | None = None
        self._thread = ThreadPoolExecutor(max_workers=1)

    async def reordered(
        self, question: str, found: list[Candidate], matches: list[api.Match]
    ) -> list[Candidate]:
        """Those that the model has read change places, and take on the scores of those places."""
        deadline, loop = time.monotonic() + _SECONDS, asyncio.get_running_loop()
        read = await loop.run_in_executor(self._thread, self._read, question, matches, deadline)
        if len(read) < 2:
            return found
        joined = _joined(question, [found[place] for place in read], list(read.values()))
        scores, ordered = dict(zip(read, joined, strict=True)), list(found)
        for place, old in zip(read, sorted(read, key=lambda n: -scores[n]), strict=True):
            ordered[place] = replace(found[old], score=found[place].score)
        return ordered

    def _read(self, question: str, matches: list[api.Match], deadline: float) -> dict[int, float]:
        """The model's scores, by place. It knows only English."""
        if self._failed or len(question) > _LONGEST_QUERY or not words.is_english(question):
            return {}
        scores = {}
        try:
            self._scorer = self._scorer or choices.scorer(self._folders)
            for place, match in enumerate(matches[: self.depth]):
                if not self._scorer or time.monotonic() > deadline:
                    break
                if words.is_english(text := _excerpt(question, match)):
                    scores[place] = self._scorer(question, text)
        except Exception as error:  # Whatever a library makes of a damaged file.
            self._failed = True
            advice = "run `zino-cli embedder` again, and restart zino-mem"
            log.warning("the reranker failed with %s; %s", type(error).__name__, advice)
            return {}
        return scores


def _excerpt(question: str, match: api.Match) -> str:
    """Of a long text, the part with most of the question's words."""
    text = f"{match.user}\n{match.assistant}".strip()
    if len(text) > _EXCERPT:
        wanted = {word.terms[0] for word in words.of_query(question) if word.role > Role.STOP}
        starts = range(0, len(text) - _EXCERPT // 2, _EXCERPT // 2)
        parts = (text[start : start + _EXCERPT] for start in starts)
        text = max(parts, key=lambda part: len(wanted & {*map(words.stem, words.split(part))}))
    return f"{match.source}\n{text}" if match.kind == "knowledge" else text


def _joined(question: str, found: list[Candidate], read: list[float]) -> list[float]:
    """The model sees neither a memory's date nor its neighbours, so those are added."""
    own = _standardised(read, _LEAST_SPREAD)
    gains = [replace(each, score=max(score, 0)) for each, score in zip(found, own, strict=True)]
    ranking.add_neighbours(gains, _NEIGHBOURS)
    first = _standardised([each.score for each in found], 1e-9)
    named = set(dates.named(question, datetime.now(UTC).date()))
    return [
        min(score, 0)
        + each.score
        + _FIRST_SCORE * earlier
        + _DATE * len(named.intersection(dates.of_time(each.time)))
        for each, score, earlier in zip(gains, own, first, strict=True)
    ]


def _standardised(scores: list[float], least_spread: float) -> list[float]:
    mean, spread = fmean(scores), max(pstdev(scores), least_spread)
    return [(score - mean) / spread for score in scores]
