"""The cross frame inside DuckDB or Spark. It needs the extra `sql`."""

from crossfn.sql.cross import SqlCrossFit, cross_fit

__all__ = ["SqlCrossFit", "cross_fit"]
