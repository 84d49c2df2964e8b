"""`aeddqn ask`."""

from argparse import Namespace

from aeddqn_tf.errors import InputError
from aeddqn_tf.report.formats import percent
from aeddqn_tf.serving.description import Description, find_version, read_description
from aeddqn_tf.serving.model import Step, load

CLASSES_SHOWN = 5


def run(options: Namespace) -> None:
    version = find_version(options.model)
    about = read_description(version)
    known = dict(_pair(about, text) for text in options.known)
    model = load(version)

    def watch(step: Step, spent: float) -> None:
        print(f"\nSo far: {_likeliest(step.probabilities)}. Spent: {spent:g}.")
        print(f"Next: {step.feature}, which costs {step.cost:g}.")

    def fetch(feature: str) -> str | None:
        while True:
            try:
                return _checked(about, feature, input(f"{feature} = "))
            except InputError as error:
                print(error)
            except EOFError:
                raise InputError(f"The input ended before {feature} had a value.") from None

    print('Type each value. "unknown", or a blank, moves on at no cost.')
    answer = model.acquire(fetch, known, watch, **options.terms)
    print(f"\nAnswer: {answer.prediction} (confidence {percent(answer.confidence)})")
    print(f"Probabilities: {_likeliest(answer.probabilities)}")
    print(f"Bought: {'|'.join(answer.features) or 'nothing'}. Total cost: {answer.cost:g}.")


def _pair(about: Description, text: str) -> tuple[str, str | None]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise InputError(f"--known got {text!r}. Write FEATURE=VALUE.")
    feature = about.features[about.find([name.strip()])[0]]
    return feature, _checked(about, feature, value)


def _checked(about: Description, feature: str, text: str) -> str | None:
    """At a keyboard, an unseen category is far likelier a slip than news."""
    categories = about.categories[about.features.index(feature)] if about.categories else []
    word = text.strip().lower()
    if word == "unknown" and word not in categories:
        return None
    if (about.parse(feature, text) == -1).all() and categories and word != "other":
        choices = f'one of {", ".join(categories)}; "other" for a new category; or "unknown"'
        raise InputError(f"{feature} cannot be {text.strip()!r}. Type {choices}.")
    return text


def _likeliest(probabilities: dict[str, float]) -> str:
    ranked = sorted(probabilities.items(), key=lambda item: -item[1])
    return ", ".join(f"{name}: {percent(p)}" for name, p in ranked[:CLASSES_SHOWN])
