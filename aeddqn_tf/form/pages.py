"""From what a page sent to the next page. Each request brings its whole case, so nothing is kept between them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from flask import render_template

from aeddqn_tf.errors import InputError
from aeddqn_tf.form.entries import column_of, write_value
from aeddqn_tf.form.fields import Field
from aeddqn_tf.form.history import History, Values
from aeddqn_tf.form.reasons import explain
from aeddqn_tf.form.uploads import classify
from aeddqn_tf.serving.model import Model

type Form = Mapping[str, str]

FEATURES_EXPLAINED = 12  # In one order.


@dataclass(frozen=True)
class Pages:
    model: Model
    terms: Mapping[str, Any]

    def start(self) -> str:
        description = self.model.description
        if description.image_shape:
            return self._render("upload")
        return self._render("start", fields=self._start_fields())

    def after(self, form: Form) -> str:
        """The button that was pressed is `do`, or `change` with the index of a feature."""
        if form.get("do") == "new" or self.model.description.image_shape:
            return self.start()
        if form.get("do") == "begin":
            return self._begin(form)
        history = History.from_json(self.model.description, form.get("case", ""))
        if "change" in form and form.get("do") != "cancel":
            return self._change(history, form)
        return self._next(history, form if form.get("do") == "enter" else None)

    def after_upload(self, content: bytes) -> str:
        try:
            image = classify(self.model, content, **self.terms)
        except InputError as error:
            return self._render("upload", error=error)
        return self._render("answer", image=image, step=image.answer, case=image.answer)

    def _start_fields(self) -> list[Field]:
        description = self.model.description
        offered = zip(description.features, description.market.costs.offered, strict=True)
        return [Field(description, feature) for feature, used in offered if used]

    def _begin(self, form: Form) -> str:
        fields = [field.filled(form, required=False) for field in self._start_fields()]
        if not all(field.settled for field in fields):
            return self._render("start", fields=fields)
        given: Values = {field.feature: field.value for field in fields if field.value is not None}
        return self._next(History(self.model.description, given))

    def _next(self, history: History, results: Form | None = None, notice: str = "") -> str:
        """What to order, or the answer. `results` answer the order that this case leads to."""
        case = history.case
        step = self.model.step(case, **self.terms)
        standing = {"history": history, "case": case, "step": step, "notice": notice}
        if not step.features:
            return self._render("answer", **standing)
        fields = [Field(history.description, feature) for feature in step.features]
        if results is not None:
            fields = [field.filled(results, required=True) for field in fields]
            if all(field.settled for field in fields):
                return self._next(history.with_order({field.feature: field.value for field in fields}))
        explained, known = step.features[:FEATURES_EXPLAINED], history.in_use
        reasons = [explain(self.model, known, step, feature, **self.terms) for feature in explained]
        own_cost = history.description.market.costs.own[history.description.find(step.features)].sum()
        return self._render("order", fields=fields, reasons=reasons, shared=step.cost - own_cost, **standing)

    def _change(self, history: History, form: Form) -> str:
        description = history.description
        feature = next((f for f in history.values if str(description.index[f]) == form["change"]), None)
        if feature is None:
            raise InputError("This page is damaged. Start a new case.")
        field, error = Field.holding(description, feature, history.values[feature]), ""
        if form.get("do") == "save" and (field := field.filled(form, required=True)).settled:
            try:
                corrected = history.corrected(feature, field.value, self._limit)
            except InputError as refusal:
                error = str(refusal)
            else:
                return self._next(corrected, notice=corrected.changes_since(history))
        return self._render("change", history=history, field=field, error=error)

    @property
    def _limit(self) -> float:
        return self.model.terms(**self.terms).max_cost

    def _render(self, page: str, **context: Any) -> str:
        description = self.model.description
        return render_template(
            f"{page}.html",
            description=description,
            limit=self.terms.get("max_cost"),
            recall_rules=description.recall_rules(self.model.terms(**self.terms).point),
            now=datetime.now().astimezone(),
            written=lambda feature, value: write_value(column_of(description, feature), value),
            **context,
        )
