"""Small turns of phrase that many messages share."""


def cut(text: str, most_chars: int) -> str:
    return text if len(text) <= most_chars else f"{text[: most_chars - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def and_more(total: int, named: int) -> str:
    return f" and {total - named} more" if total > named else ""
