"""Another build of fastact. Its worker has loaded that build under fastact's name."""

from .with_fastact import configure, solutions, spellings, to_numpy

__all__ = ["configure", "solutions", "spellings", "to_numpy"]
