"""`swinunet3d` and `swinunet3d-2021` as forecasters."""

from foreframe.grids.published.forecaster import PublishedSwin

__all__ = ["PublishedSwin"]
