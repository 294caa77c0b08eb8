"""Two asyncio tasks with different tenants. Each works in a function named after its tenant."""
import asyncio
import sys
import time
from typing import Any, Dict

END = time.process_time() + float(sys.argv[1])


def work_for_acme() -> None:
    for _ in range(20000):
        pass


def work_for_globex() -> None:
    for _ in range(20000):
        pass


class User:
    def __init__(self, name: str, number: int) -> None:
        self.number = number
        self.name = name


class Shop:
    async def handle(self, tenant: str, user: User, request: Dict[Any, Any]) -> None:
        captured = request["headers"]["x-städte"]
        nothing = None
        work = {"acme": work_for_acme, "globex": work_for_globex}[tenant]
        while (lambda: captured or nothing)() and time.process_time() < END:
            work()
            await asyncio.sleep(0)


async def main() -> None:
    materialized = User("Bob", -5)
    vars(materialized)
    await asyncio.gather(
        Shop().handle("acme", User("Ann", 1 << 62), {1: 2, "headers": {"x-städte": "Köln"}}),
        Shop().handle("globex", materialized, {"headers": {"x-städte": "東京"}}),
    )


asyncio.run(main())
