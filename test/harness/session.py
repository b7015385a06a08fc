"""A connection with shorthands for tests."""

from typing import Any

import psycopg


class Session(psycopg.Connection[tuple[Any, ...]]):
    """Parameters follow the query, one for each %s. Without any, % needs no doubling."""

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.execute(query, parameters or None).fetchall()

    def row(self, query: str, *parameters: object) -> tuple[Any, ...]:
        rows = self.rows(query, *parameters)
        assert len(rows) == 1, f"{len(rows)} rows from: {query}"
        return rows[0]

    def value(self, query: str, *parameters: object) -> Any:
        (value,) = self.row(query, *parameters)
        return value

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self.rows(query, *parameters)]

    @property
    def pid(self) -> int:
        return self.info.backend_pid
