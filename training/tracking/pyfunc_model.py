"""The bundle as an MLflow model. MLflow stores this file as it is, and runs it on loading."""

from typing import Any

import pandas
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from router_model import Router


class RouterModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self._router = Router.load(context.artifacts["bundle"])

    # MLflow would read annotations here as a schema, and several shapes of input are taken.
    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        """A text, a `/route` body, a list of either or a table of bodies; one decision for each."""
        return [self._router.route(request).to_dict() for request in _requests(model_input)]


def _requests(given: Any) -> list[Any]:
    if isinstance(given, dict) and pandas.api.types.is_list_like(given.get("text")):
        given = pandas.DataFrame(given)
    if isinstance(given, pandas.DataFrame):
        if len(given.columns) == 1 and "messages" not in given:
            return list(given.iloc[:, 0].fillna(""))
        return [row.dropna().to_dict() for _, row in given.iterrows()]
    return [given] if isinstance(given, str | dict) else list(given)


set_model(RouterModel())
