"""Beam search over a phone graph, and what can be read from the trellis that it leaves."""

cimport cython
from cython.operator cimport dereference
from libc.math cimport INFINITY, exp, log1p
from libcpp.algorithm cimport nth_element
from libcpp.map cimport map as ordered_map
from libcpp.queue cimport priority_queue
from libcpp.utility cimport pair
from libcpp.vector cimport vector

import numpy as np

include "automaton.pxi"

cdef enum:
    STATES = 3  # in each phone, left to right
    USUAL_TOKENS = 300  # in a frame
    MOST_SPARES = 4
    MOST_SPARE_LINKS = 2_000_000
    NO_WORD = -1  # what precedes a whole sequence

cdef float SLACK = 1.1  # after a crowded frame, the beam is this much wider than what was kept

cdef struct Token:
    int node  # STATES * graph node + state
    int history  # state of the language model
    int place  # state of the pattern
    int sibling  # next token of this node in this frame
    int link  # newest link into this token
    int level  # 2t for hubs passed before frame t, 2t + 1 for the states that emit it
    float score  # of the best path here, less the best score of the frame before

cdef struct Link:
    int source
    int label  # pronunciation, or -1
    int older  # next link into the same token
    float score  # with which it arrived

cdef struct Step:  # a token on the way back from the end
    int token
    int label  # on the link to the later step
    int later
    float loss  # against the best path, of the best path that ends with these steps

cdef cppclass Room:
    vector[Token] tokens
    vector[Link] links

# The memory of finished searches, guarded by the GIL. Fresh pages would cost a third of a search.
cdef vector[Room] spares


cdef as_array(vector[int]& numbers):
    array = np.empty(numbers.size(), np.intp)
    cdef Py_ssize_t[::1] view = array
    cdef Py_ssize_t index
    for index in range(view.shape[0]):
        view[index] = numbers[index]
    return array


@cython.final
cdef class Trellis:
    """Every path within the beam. Tokens are stored in the order of their levels."""

    cdef vector[Token] tokens
    cdef vector[Link] links
    cdef vector[int] newest  # by node, the head of its list of siblings
    cdef const int[::1] offsets, targets, labels, word_of, columns, finals
    cdef const float[::1] arc_scores, ceilings
    cdef const float[:, ::1] scores
    cdef const unsigned char[::1] is_pause
    cdef Automaton language, pattern
    cdef bint has_language, has_pattern
    cdef int n_phones, n_frames, level, level_start
    cdef float weight, beam, margin, best, shift
    cdef readonly double score

    def __init__(self, graph, columns, word_of, scores, language, pattern,
                 float weight, float beam, float margin, int max_active):
        cdef int start = graph.start
        self.offsets, self.targets, self.labels = graph.offsets, graph.targets, graph.labels
        self.arc_scores, self.columns, self.word_of = graph.scores, columns, word_of
        self.scores, self.n_frames, self.n_phones = scores, len(scores), len(graph.triphones)
        self.has_language, self.has_pattern = language is not None, pattern is not None
        self.language = Automaton(language) if self.has_language else None
        self.ceilings = language.ceilings if self.has_language else None
        self.finals, self.is_pause = graph.finals, graph.is_pause
        self.pattern = Automaton(pattern) if self.has_pattern else None
        self.weight, self.beam, self.margin = weight, beam, margin
        if not spares.empty():
            self.exchange(spares.back())
            spares.pop_back()
        self.tokens.reserve(USUAL_TOKENS * self.n_frames)  # growing would copy them over and over
        self.links.reserve(2 * USUAL_TOKENS * self.n_frames)
        self.newest.assign(STATES * self.offsets.shape[0], -1)
        with nogil:
            self.forward(start, max_active)
            self.finish()

    def __dealloc__(self):
        if spares.size() < MOST_SPARES and self.links.capacity() <= MOST_SPARE_LINKS:
            self.tokens.clear()
            self.links.clear()
            spares.resize(spares.size() + 1)
            self.exchange(spares.back())

    cdef void exchange(self, Room& room) noexcept:
        self.tokens.swap(room.tokens)
        self.links.swap(room.links)

    cdef inline void arrive(self, int source, int node, int history, int place, int label,
                            float score) noexcept nogil:
        cdef int head = self.newest[node], found
        if head < self.level_start:
            head = -1
        found = head
        while found >= 0 and (self.tokens[found].history != history
                              or self.tokens[found].place != place):
            found = self.tokens[found].sibling
        if found < 0:
            found = self.newest[node] = self.tokens.size()
            self.tokens.push_back(Token(node, history, place, head, -1, self.level, score))
        elif score > self.tokens[found].score:
            self.tokens[found].score = score
        elif score <= self.tokens[found].score - self.margin:
            return
        self.links.push_back(Link(source, label, self.tokens[found].link, score))
        self.tokens[found].link = self.links.size() - 1

    cdef inline void emit(self, int source, int node, int label, float score) noexcept nogil:
        """Take the next frame in `node`, unless that falls outside the beam."""
        cdef int history = self.tokens[source].history, place = self.tokens[source].place
        score += self.tokens[source].score - self.shift
        score += self.scores[self.level >> 1, self.columns[node]]
        if label >= 0:
            if score <= self.best - self.beam:
                return
            if self.has_pattern:
                score += self.pattern.advance(&place, self.word_of[label])
            if self.has_language:
                score += self.weight * self.language.advance(&history, self.word_of[label])
        if score > self.best - self.beam:
            if score > self.best:
                self.best = score
            self.arrive(source, node, history, place, label, score)

    cdef void extend(self, int source) noexcept nogil:
        cdef int node = self.tokens[source].node, arc
        if node < STATES * self.n_phones:
            self.emit(source, node, -1, 0)
            if node % STATES < STATES - 1:
                self.emit(source, node + 1, -1, 0)
                return
        for arc in range(self.offsets[node // STATES], self.offsets[node // STATES + 1]):
            if self.targets[arc] < self.n_phones:
                self.emit(source, STATES * self.targets[arc], self.labels[arc],
                          self.weight * self.arc_scores[arc])

    cdef void pass_hubs(self, int first, float cutoff) noexcept nogil:
        """A path that could not pay for any word and stay in the beam may only go on to silence."""
        cdef int source, arc, hub
        cdef bint can_pay
        cdef Token token
        self.level += 1
        self.level_start = self.tokens.size()
        for source in range(first, self.level_start):
            token = self.tokens[source]
            if token.node % STATES == STATES - 1 and token.score >= cutoff:
                can_pay = not self.has_language or (
                    token.score + self.weight * self.ceilings[token.history] >= cutoff)
                for arc in range(self.offsets[token.node // STATES],
                                 self.offsets[token.node // STATES + 1]):
                    hub = self.targets[arc]
                    if hub >= self.n_phones and (can_pay or self.is_pause[hub]):
                        self.arrive(source, STATES * hub, token.history, token.place, -1,
                                    token.score)

    cdef void forward(self, int start, int max_active) noexcept nogil:
        cdef int frame, source, leader = 0, first = 0
        cdef float cutoff = -INFINITY, width = self.beam
        cdef vector[float] ranked
        self.tokens.push_back(Token(STATES * start, 0, 0, -1, -1, 0, 0))
        for frame in range(self.n_frames):
            self.level += 1
            self.level_start = self.tokens.size()
            self.best = -INFINITY
            self.extend(leader)  # first, so that the beam is tight from the outset
            for source in range(first, self.level_start):
                if source != leader and self.tokens[source].score >= cutoff:
                    self.extend(source)
            first = self.level_start
            if first == <int>self.tokens.size():
                return
            self.shift = self.best
            self.score += self.shift
            cutoff, self.beam = self.best - width, width
            for source in range(first, <int>self.tokens.size()):
                if self.tokens[source].score == self.best:
                    leader = source
                    break
            if <int>self.tokens.size() - first > max_active:
                ranked.clear()
                for source in range(first, <int>self.tokens.size()):
                    ranked.push_back(-self.tokens[source].score)
                nth_element(ranked.begin(), ranked.begin() + max_active, ranked.end())
                cutoff = max(cutoff, -ranked[max_active])
                self.beam = min(width, SLACK * (self.best - cutoff))
            self.pass_hubs(first, cutoff if frame < self.n_frames - 1 else -INFINITY)

    cdef void finish(self) noexcept nogil:
        """Join the paths that may end here in one last token."""
        cdef int index, source, hubs = self.level_start
        cdef float score
        self.level += 1
        self.level_start = self.tokens.size()
        for index in range(self.finals.shape[0]):
            source = self.newest[STATES * self.finals[index]]
            while source >= hubs:
                score = self.tokens[source].score - self.shift
                if self.has_language:
                    score += self.weight * self.language.final_score[self.tokens[source].history]
                if self.has_pattern:
                    score += self.pattern.final_score[self.tokens[source].place]
                if score > -INFINITY:
                    self.arrive(source, self.newest.size() - 1, 0, 0, -1, score)
                source = self.tokens[source].sibling
        if <int>self.tokens.size() > self.level_start:
            self.score += self.tokens.back().score
        else:
            self.score = -INFINITY

    def best_paths(self, int n):
        """The `n` best distinct word sequences within the margin, best first.

        Returns their scores, their language scores, their nodes (n, n_frames), their
        pronunciations end to end, and a column (path, graph phone, start, end) for each phone.
        """
        cdef vector[Step] steps
        cdef vector[int] ends, labels, phones
        cdef int rank, step, history, frame, before
        if self.score > -INFINITY:
            with nogil:
                self.search_back(n, steps, ends)
        scores, language = np.empty(ends.size()), np.zeros(ends.size())
        nodes = np.empty((ends.size(), self.n_frames), np.int32)
        cdef double[::1] score_of = scores, language_of = language
        cdef int[:, ::1] node_of = nodes
        cdef Token* token
        for rank in range(<int>ends.size()):
            step, history, before = ends[rank], 0, -1
            score_of[rank] = self.score - steps[step].loss
            while steps[step].later >= 0:
                token = &self.tokens[steps[step].token]
                if token.level & 1:
                    frame = token.level >> 1
                    if token.node % STATES == 0 and token.node != before:
                        phones.push_back(rank)
                        phones.push_back(token.node // STATES)
                        phones.push_back(frame)
                        phones.push_back(frame)
                    phones[phones.size() - 1] = frame + 1
                    node_of[rank, frame] = before = token.node
                if steps[step].label >= 0:
                    labels.push_back(steps[step].label)
                    if self.has_language:
                        language_of[rank] += self.language.advance(
                            &history, self.word_of[steps[step].label])
                step = steps[step].later
            if self.has_language:
                language_of[rank] += self.language.final_score[history]
        return scores, language, nodes, as_array(labels), as_array(phones).reshape(-1, 4).T

    cdef void search_back(self, int n, vector[Step]& steps, vector[int]& ends) noexcept nogil:
        """Best-first search over word suffixes (Soong and Huang's tree-trellis search).

        The forward scores are an exact estimate of what lies before a suffix, so each queued
        suffix promises one sequence of its own. That gives a tight limit on the loss early on.
        """
        cdef vector[vector[Step]] suffixes  # the steps from which each goes on; none if it is whole
        cdef vector[int] whole  # by suffix, its first step if it is a whole sequence
        cdef priority_queue[pair[float, int]] queue  # (-loss, suffix), the newest first among ties
        cdef priority_queue[float] promised  # the n smallest losses
        cdef ordered_map[int, vector[Step]] longer  # by word
        cdef ordered_map[int, vector[int]] waiting  # steps by -level
        cdef vector[int] step_of = vector[int](self.tokens.size(), -1), batch
        cdef pair[int, vector[Step]] child
        cdef Step step, seed
        cdef Link link
        cdef int suffix, first, index, at
        cdef float limit = self.margin, loss, own
        cdef bint inherited

        suffixes.push_back(vector[Step](1, Step(self.tokens.size() - 1, -1, -1, 0)))
        whole.push_back(-1)
        queue.push(pair[float, int](0, 0))
        promised.push(0)
        while not queue.empty() and <int>ends.size() < n:
            own, suffix = -queue.top().first, queue.top().second
            queue.pop()
            if whole[suffix] >= 0:
                ends.push_back(whole[suffix])
                continue
            first = steps.size()
            for seed in suffixes[suffix]:
                if seed.loss <= limit:
                    self.step_back(seed, first, steps, step_of, waiting)
            while not waiting.empty():
                batch.swap(dereference(waiting.begin()).second)
                waiting.erase(waiting.begin())
                for index in batch:
                    step = steps[index]
                    if step.token == 0:
                        longer[NO_WORD].push_back(Step(0, -1, index, step.loss))
                    at = self.tokens[step.token].link
                    while at >= 0:
                        link = self.links[at]
                        at = link.older
                        loss = self.tokens[step.token].score - link.score
                        seed = Step(link.source, link.label, index, step.loss + loss)
                        if seed.loss > limit:
                            continue
                        if link.label >= 0:
                            longer[self.word_of[link.label]].push_back(seed)
                        else:
                            self.step_back(seed, first, steps, step_of, waiting)
            inherited = False
            for child in longer:
                loss = INFINITY
                for seed in child.second:
                    loss = min(loss, seed.loss)
                queue.push(pair[float, int](-loss, suffixes.size()))
                whole.push_back(child.second[0].later if child.first == NO_WORD else -1)
                suffixes.push_back(child.second)
                if loss <= own and not inherited:
                    inherited = True  # this one keeps its parent's promise
                    continue
                promised.push(loss)
                if <int>promised.size() > n:
                    promised.pop()
            if <int>promised.size() == n:
                limit = min(limit, promised.top())
            longer.clear()

    cdef inline void step_back(self, Step step, int first, vector[Step]& steps,
                               vector[int]& step_of,
                               ordered_map[int, vector[int]]& waiting) noexcept nogil:
        """Keep the better of `step` and any step to the same token since step `first`."""
        cdef int known = step_of[step.token]
        if known < first:
            step_of[step.token] = steps.size()
            waiting[-self.tokens[step.token].level].push_back(steps.size())
            steps.push_back(step)
        elif step.loss < steps[known].loss:
            steps[known] = step

    def occupancies(self):
        """Frame, node and posterior probability of each emitting token, summed over paths."""
        cdef int count = self.tokens.size(), index, at
        cdef vector[double] extra = vector[double](count, -INFINITY)  # all paths over the best
        cdef Link link
        levels, nodes, weights = np.empty(count, np.int32), np.empty(count, np.int32), np.zeros(count)
        cdef int[::1] level_of = levels, node_of = nodes
        cdef double[::1] weight_of = weights
        cdef double share
        with nogil:
            extra[0] = 0
            for index in range(count):
                level_of[index], node_of[index] = self.tokens[index].level, self.tokens[index].node
                at = self.tokens[index].link
                while at >= 0:
                    link = self.links[at]
                    share = extra[link.source] + link.score - self.tokens[index].score
                    extra[index] = max(share, extra[index]) + log1p(exp(-abs(share - extra[index])))
                    at = link.older
            weight_of[count - 1] = self.score > -INFINITY
            for index in range(count - 1, 0, -1):
                at = self.tokens[index].link
                while at >= 0:
                    link = self.links[at]
                    share = extra[link.source] + link.score - self.tokens[index].score
                    weight_of[link.source] += weight_of[index] * exp(share - extra[index])
                    at = link.older
        emitting = (levels % 2 == 1) & (levels < 2 * self.n_frames)
        return levels[emitting] // 2, nodes[emitting], weights[emitting]
