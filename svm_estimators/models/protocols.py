"""scikit-learn's protocols."""

import copy
from typing import TYPE_CHECKING, Any, ClassVar

from ..lesson import svm
from .training import KernelChoice

if TYPE_CHECKING:
    from typing_extensions import Self


class Estimator(svm.Estimator):
    """svm.py's, with kernel objects and metadata routing. Only scikit-learn's users reach the lines
    that import it."""

    _estimator_type: ClassVar[str] = ""
    kernel: KernelChoice

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name. With `deep`, a kernel object's own too, as kernel__name."""
        params = super().get_params()
        if deep and hasattr(self.kernel, "get_params"):
            params |= {f"kernel__{name}": v for name, v in self.kernel.get_params().items()}
        return params

    def set_params(self, **params: object) -> "Self":
        """Change parameters, by the names of get_params. Until the next fit, f stays as it is."""
        kernel: Any = params.get("kernel", self.kernel)
        nested = [name for name in params if name.startswith("kernel__")]
        if nested and hasattr(kernel, "set_params"):
            params["kernel"] = kernel = copy.deepcopy(kernel)  # a fitted model uses the original
            kernel.set_params(
                **{name.removeprefix("kernel__"): params.pop(name) for name in nested}
            )
        return super().set_params(**params)

    def __repr__(self) -> str:
        changed = (
            f"{name}={value!r}"
            for name, value in sorted(self.get_params(deep=False).items())
            if repr(value) != repr(getattr(type(self), name, None))
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _more_tags(self) -> dict[str, bool]:
        """What scikit-learn asks before its version 1.6."""
        return {"pairwise": self.kernel == "precomputed"}

    def get_metadata_routing(self) -> Any:
        """Which arguments one of scikit-learn's Pipelines or searches should pass on."""
        from sklearn.utils.metadata_routing import MetadataRequest  # type: ignore[import-untyped]

        request = MetadataRequest(owner=type(self).__name__)
        for method in "fit", "score":
            if hasattr(self, method):
                getattr(request, method).add_request(param="sample_weight", alias=None)
        return copy.deepcopy(getattr(self, "_metadata_request", request))  # clone copies that

    def set_fit_request(self, *, sample_weight: bool | str | None = "$UNCHANGED$") -> "Self":
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to fit."""
        return self._request("fit", sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None = "$UNCHANGED$") -> "Self":
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to score."""
        return self._request("score", sample_weight)

    def _request(self, method: str, alias: bool | str | None) -> "Self":
        from sklearn import get_config  # type: ignore[import-untyped]

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled. "
                "Call sklearn.set_config(enable_metadata_routing=True)."
            )
        request = self.get_metadata_routing()
        if alias != "$UNCHANGED$":  # scikit-learn's word for it
            getattr(request, method).add_request(param="sample_weight", alias=alias)
        vars(self)["_metadata_request"] = request
        return self
