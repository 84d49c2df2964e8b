import io

import pytest

from aeddqn_tf.cli import main

from .names import CLASSES, FLAG, FOLLOW_UP, LEFT, RIGHT


@pytest.fixture
def ask(rules_run, monkeypatch, capsys):
    def ask(*lines, terminal=False, age=0):
        keyboard = io.StringIO("".join(f"{line}\n" for line in lines))
        keyboard.isatty = lambda: terminal
        monkeypatch.setattr("sys.stdin", keyboard)
        assert main(["ask", str(rules_run.export), "--known", "colour=shade 1", f"age={age}"]) == 0
        assert not keyboard.read()
        return capsys.readouterr().out

    return ask


def test_a_round_is_one_order_and_an_unclear_case_is_referred(ask):
    printed = ask("no", "1", "-1")
    assert f"Next: {RIGHT}, {LEFT}, which cost 17.\nThis is round 1. Order them together." in printed
    assert FOLLOW_UP not in printed
    assert "Refer this case" in printed and printed.endswith("Total cost: 18. Rounds: 1.\n")


def test_a_correction_changes_what_is_ordered(ask):
    printed = ask("no", f"{FLAG}=maybe", f"{FLAG.upper()} = yes", "0.5", "2", "2")
    assert "cannot be 'maybe'" in printed
    assert printed.endswith(f"Bought: {FLAG}|{FOLLOW_UP}|{RIGHT}|{LEFT}. Total cost: 20. Rounds: 1.\n")


def test_corrections_within_a_round_do_not_cancel_it(ask):
    printed = ask("yes", "0.5", "2", f"{RIGHT}=-2", f"{FLAG}=no", "-2")
    assert f"no longer applies: {FOLLOW_UP}" in printed
    assert f"Answer: {CLASSES[1]}" in printed and printed.endswith("Total cost: 20. Rounds: 1.\n")


def test_a_result_that_was_set_aside_comes_back_and_is_paid_for_once(ask):
    printed = ask("yes", "0.5", f"{FLAG}=unknown", f"{FLAG}=yes", "2", "2")
    assert printed.count("Spent: 3.") == 3 and printed.count(f"{FOLLOW_UP} = ") == 1
    assert f"In use again: {FOLLOW_UP}." in printed and printed.endswith("Total cost: 20. Rounds: 1.\n")


def test_at_a_terminal_the_last_value_can_be_corrected_too(ask):
    printed = ask("no", "0", "2", "oops", f"{LEFT}=900", "n", f"{LEFT}=-2", f"{RIGHT}=unknown", "", terminal=True)
    answers = [line.split()[1] for line in printed.splitlines() if line.startswith("Answer")]
    assert answers[:2] == CLASSES
    assert "Write FEATURE=VALUE" in printed and "Check its unit" in printed and "Total cost: 18." in printed


@pytest.mark.parametrize("replies", [["y"], ["n", "0"]])
def test_a_known_value_that_is_far_out_is_confirmed_or_asked_for_again(ask, replies):
    printed = ask(*replies, "no", "2", "2", age=900)
    assert "age = 900 is far outside" in printed and ("Warning: age" in printed) == (replies == ["y"])


def test_a_budget_that_cannot_be_kept_gets_a_remark(rules_run, monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda _: "")
    assert main(["ask", str(rules_run.export), "--budget", "0.1"]) == 0
    assert "A budget of 0.1 cannot be kept" in capsys.readouterr().err
