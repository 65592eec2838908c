"""What predicts from the components. To add a model, write its class and list it here."""

from pcabench.models import knn, linear
from pcabench.models.base import Model
from pcabench.models.forest import Forest
from pcabench.models.logistic import Logistic
from pcabench.models.svm.models import Svc, Svr

MODELS: list[Model] = [Svc(), linear.Lda(), knn.Knn("classify"), Logistic(), linear.PlsDa()]
MODELS += [linear.Linear(), Svr(), knn.Knn("regress"), linear.Ridge(), linear.Pls()]
MODELS += [Forest("classify"), Forest("regress")]


def models_for(task: str) -> dict[str, Model]:
    return {model.name: model for model in MODELS if model.task == task}


def rivals_for(task: str) -> dict[str, Model]:
    """The models that a preset may name as rivals: also one that --model does not offer."""
    return models_for(task) | {linear.SparseRidge.name: linear.SparseRidge(task)}
