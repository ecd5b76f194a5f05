"""Small pieces of the sentences that users read."""


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * int(number != 1)
