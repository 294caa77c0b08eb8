"""Calls two functions a known number of times."""


def often() -> None:
    pass


def seldom() -> None:
    pass


for i in range(20000):
    often()
    if i % 100 == 0:
        seldom()
