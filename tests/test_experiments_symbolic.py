"""The Tomita, parentheses and melody experiments, and the tasks that they set."""

import itertools
import re
from collections import Counter

import numpy as np
import pytest

import potentia
from potentia.experiments import melody, parentheses, tomita


def odd_zeros_after_odd_ones(text):
    odd_runs = "".join(symbol for symbol, run in itertools.groupby(text) if len(list(run)) % 2)
    return "10" in odd_runs


LANGUAGES = [
    lambda text: "0" not in text,
    lambda text: re.fullmatch("(10)*", text),
    lambda text: not odd_zeros_after_odd_ones(text),
    lambda text: "000" not in text,
    lambda text: text.count("0") % 2 == text.count("1") % 2 == 0,
    lambda text: (text.count("0") - text.count("1")) % 3 == 0,
    lambda text: re.fullmatch("0*1*0*1*", text),
]
each_grammar = pytest.mark.parametrize(
    ("grammar", "language"), list(zip(tomita.GRAMMARS, LANGUAGES, strict=True)), ids=list("1234567")
)


def spelled(string):
    return "".join(map(str, string))


def every_text(alphabet, length):
    return map("".join, itertools.product(alphabet, repeat=length))


def is_balanced(tape):
    depths = np.cumsum([1 if symbol == "(" else -1 for symbol in tape])
    return depths.min() >= 0 and depths[-1] == 0


@each_grammar
def test_automaton_accepts_its_language(grammar, language):
    for text in every_text("01", 10):
        wanted = [bool(language(text[:stop])) for stop in range(1, 11)]
        assert grammar.verdicts(list(map(int, text))).tolist() == wanted


@each_grammar
def test_long_strings_are_members_and_near_misses_in_turn(grammar, language):
    strings = grammar.strings(20, tomita.TEST_LENGTH, np.random.default_rng(0))
    assert {len(string) for string in strings} == {10 * tomita.TRAINING_LENGTH}
    assert [bool(language(spelled(string))) for string in strings] == [True, False] * 10
    for miss in strings[1::2]:
        assert any(language(spelled(each)) for each in miss ^ np.eye(len(miss), dtype=int))


@each_grammar
def test_accepted_strings_are_drawn_evenly(grammar, language):
    members, random = set(filter(language, every_text("01", 4))), np.random.default_rng(0)
    drawn = Counter(spelled(grammar.accepted(4, random)) for _ in range(200 * len(members)))
    assert drawn.keys() == members
    assert all(150 < count < 250 for count in drawn.values())


def test_machine_tells_balanced_tapes():
    for tape in itertools.chain(*(every_text("()", length) for length in range(1, 11))):
        *work, verdict = (parentheses.ACTIONS[action] for _, action in parentheses.watch(tape))
        assert verdict == ("balanced" if is_balanced(tape) else "unbalanced")
        assert not {"balanced", "unbalanced"} & set(work)


def test_machine_needs_memory():
    steps = {step for tape in ("(())", "())", "(()") for step in parentheses.watch(tape)}
    actions_by_symbol = Counter(symbol for symbol, _ in steps)
    assert all(actions_by_symbol[parentheses.SYMBOLS.index(symbol)] > 1 for symbol in "(* ")


def test_random_tapes_reach_every_balanced_one():
    random = np.random.default_rng(0)
    drawn = {parentheses.random_tape(4, random, balanced=True) for _ in range(300)}
    assert drawn == set(filter(is_balanced, every_text("()", 8)))


def test_long_tapes_are_balanced_and_unbalanced_in_turn():
    tapes = parentheses.long_tapes(np.random.default_rng(0))
    assert {len(tape) for tape in tapes} == {10 * 2 * parentheses.TRAINING_PAIRS}
    assert list(map(is_balanced, tapes)) == [True, False] * (len(tapes) // 2)
    assert {tape.count("(") - tape.count(")") for tape in tapes[1::2]} == {-2, 2}


def test_each_fragment_comes_from_its_tune_alone():
    tunes = [bars.replace(" ", "") for bars in melody.TUNES.values()]
    heard, numbers = melody.fragments()
    assert len(heard) == sum(len(tune) - melody.FRAGMENT + 1 for tune in tunes)
    for fragment, number in zip(heard, numbers, strict=True):
        text = "".join(melody.NOTES[note] for note in fragment)
        assert [text in tune for tune in tunes] == [n == number for n in range(len(tunes))]


@pytest.mark.parametrize("name", ["melody", "parentheses", "tomita"])
def test_experiment_meets_its_target_on_the_core(name, tmp_path):
    experiment = potentia.run_experiment(name, tmp_path)
    assert experiment.passed, experiment
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
