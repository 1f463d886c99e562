"""National Provider Identifiers: nine digits, then a Luhn check digit over 80840 and those nine."""

import re


def with_check_digit(nine_digits: str) -> str:
    digits = [int(digit) for digit in reversed("80840" + nine_digits)]
    total = sum(sum(divmod(digit * 2, 10)) for digit in digits[::2]) + sum(digits[1::2])
    return f"{nine_digits}{-total % 10}"


def is_valid(npi: str) -> bool:
    return re.fullmatch(r"[12][0-9]{9}", npi) is not None and with_check_digit(npi[:9]) == npi
