"""`aeddqn ask`."""

import sys
from argparse import Namespace
from collections.abc import Collection

from aeddqn_tf.data.tables.categories import YES_NO
from aeddqn_tf.data.tables.names import match_names
from aeddqn_tf.errors import InputError
from aeddqn_tf.form.entries import Value, column_of, doubt, read_value
from aeddqn_tf.form.history import History, Values
from aeddqn_tf.report.formats import percent
from aeddqn_tf.serving.description import Description
from aeddqn_tf.serving.model import Step, load

CLASSES_SHOWN = 5


class _InputEndedError(InputError):
    pass


def run(options: Namespace) -> None:
    model = load(options.model)
    model.remark_on(**options.terms)
    pairs = [_known_pair(model.description, text) for text in options.known]
    given: Values = {f: value for f, value in pairs if value is not None and _confirmed(model.description, f, value)}
    interview = _Interview(History(model.description, given), model.terms(**options.terms).max_cost)
    print('Type each value. "unknown", or a blank, moves on at no cost. FEATURE=VALUE corrects an earlier one.')
    while True:
        while (step := model.step(interview.history.case, **options.terms)).features:
            interview.order(step)
        interview.conclude(step)
        if not (sys.stdin.isatty() and interview.last_correction()):
            return


class _Interview:
    def __init__(self, history: History, limit: float) -> None:
        self.history, self._description, self._limit = history, history.description, limit

    def order(self, step: Step) -> None:
        """Take the results of one order. A correction before its first result cancels it, to choose again."""
        case, features = self.history.case, step.features
        print(f"\nSo far: {_likeliest(step.probabilities)}. Spent: {case.cost:g}.")
        print(f"Next: {', '.join(features)}, which {'cost' if features[1:] else 'costs'} {step.cost:g}.")
        if self._description.delayed.intersection(features):
            print(f"This is round {case.rounds + 1}.{' Order them together.' * (len(features) > 1)}")
        results: Values = {}
        corrections: Values = {}  # They wait until an order that has been placed is on the bill.
        while awaited := [feature for feature in features if feature not in results]:
            feature, value = self._entry(awaited[0], [*self.history.values, *results])
            if feature in features:
                results[feature] = value
            elif results:
                corrections[feature] = value
            elif self._correct(feature, value):
                return
        self.history = self.history.with_order(results)
        for feature, value in corrections.items():
            self._correct(feature, value)

    def conclude(self, step: Step) -> None:
        case, likeliest = self.history.case, f"{step.prediction} (confidence {percent(step.confidence)})"
        print("\nRefer this case: it is too unclear. Likeliest:" if step.refer else "\nAnswer:", likeliest)
        if step.confidence < max(step.probabilities.values()):
            print("It is not the likeliest, but the model was told that missing it is the worse mistake.")
        if not self.history.in_use:
            print("This answer rests on nothing: no value of this case is known, so any other case would get it too.")
        if step.warning:
            print(f"Warning: {step.warning} is far outside what training saw, so the answer may be wrong.")
        print(f"Probabilities: {_likeliest(step.probabilities)}")
        rounds = f" Rounds: {case.rounds}." if self._description.delayed else ""
        print(f"Bought: {'|'.join(case.features) or 'nothing'}. Total cost: {case.cost:g}.{rounds}")

    def last_correction(self) -> bool:
        while self.history.values:
            try:
                if not (text := _input("\nEnter to finish, or FEATURE=VALUE to correct: ", "")).strip():
                    break
                if not (pair := _split(text, self.history.values)):
                    raise InputError(f"Write FEATURE=VALUE, with one of: {', '.join(self.history.values)}.")
                feature, value = pair[0], read_value(self._description, *pair)
                if _confirmed(self._description, feature, value) and self._correct(feature, value):
                    return True
            except _InputEndedError:
                break
            except InputError as error:
                print(error)
        return False

    def _entry(self, asked: str, earlier: list[str]) -> tuple[str, Value]:
        """The value of the feature that is asked for, or of an earlier one."""
        while True:
            text = _input(f"{asked} = ", f"{asked} had a value")
            is_category = text.strip().lower() in map(str.lower, column_of(self._description, asked).categories)
            feature, text = (None if is_category else _split(text, earlier)) or (asked, text)
            try:
                value = read_value(self._description, feature, text)
            except InputError as error:
                print(error)
                continue
            if _confirmed(self._description, feature, value):
                return feature, value

    def _correct(self, feature: str, value: Value) -> bool:
        try:
            corrected = self.history.corrected(feature, value, self._limit)
        except InputError as error:
            print(error)
            return False
        print(f"Corrected {feature}. {corrected.changes_since(self.history)}".strip())
        self.history = corrected
        return True


def _input(prompt: str, awaited: str) -> str:
    try:
        return input(prompt)
    except EOFError:
        raise _InputEndedError(f"The input ended before {awaited}.") from None


def _split(text: str, features: Collection[str]) -> tuple[str, str] | None:
    """FEATURE=VALUE, if it names one of `features`. The name and the value may each hold an equals sign."""
    for place in reversed([place for place, mark in enumerate(text) if mark == "="]):
        for feature in match_names([text[:place].strip()], features).values():
            return feature, text[place + 1 :]
    return None


def _known_pair(description: Description, text: str) -> tuple[str, Value]:
    if "=" not in text:
        raise InputError(f"--known got {text!r}. Write FEATURE=VALUE.")
    name, value = _split(text, description.features) or text.split("=", 1)
    feature = description.features[description.find([name.strip()])[0]]
    return feature, read_value(description, feature, value)


def _confirmed(description: Description, feature: str, value: Value) -> bool:
    """True unless the value lies far outside what training saw, and the user does not stand by it."""
    if not (reason := doubt(column_of(description, feature), value)):
        return True
    print(reason)
    return YES_NO.get(_input("Confirm this value? [y/N] ", f"{feature} was confirmed").strip().lower()) == "yes"


def _likeliest(probabilities: dict[str, float]) -> str:
    ranked = sorted(probabilities.items(), key=lambda item: -item[1])
    return ", ".join(f"{name}: {percent(p)}" for name, p in ranked[:CLASSES_SHOWN])
