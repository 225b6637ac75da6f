"""The demo's project: a small shop whose totals are a cent off."""

import subprocess
from pathlib import Path

CART = '''\
"""A shopping cart."""

from decimal import Decimal

from shop.tax import with_tax


class Cart:
    def __init__(self):
        self.lines = []

    def add(self, name, price, quantity=1):
        self.lines.append((name, Decimal(price), quantity))

    def total(self):
        amounts = [round(with_tax(p * q), 2) for _, p, q in self.lines]
        return sum(amounts)

    def count(self):
        return sum(quantity for _, _, quantity in self.lines)

    def is_empty(self):
        return not self.lines

    def receipt(self):
        rows = [f"{q} x {name}" for name, _, q in self.lines]
        return "\\n".join([*rows, f"Total {self.total()}"])
'''
TAX = '''\
"""Sales tax."""

from decimal import Decimal

RATE = Decimal("0.055")


def with_tax(amount):
    return amount * (1 + RATE)


def tax_on(amount):
    return round(amount * RATE, 2)
'''
TEST = """\
import unittest

from shop.cart import Cart


class CartTest(unittest.TestCase):
    def test_count(self):
        cart = Cart()
        cart.add("tea", "0.99", 2)
        self.assertEqual(cart.count(), 2)
"""
COMMITTED = {
    "README.md": "# Shop\n\nRun the tests with `python3 -m unittest`.\n",
    ".gitignore": "__pycache__/\nexports/\n",
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/tax.py": TAX,
    "tests/__init__.py": "",
    "tests/test_cart.py": TEST,
}
IGNORED = {f"exports/totals-{month:02}.csv": "order,total\n1,3.12\n" * 40 * month for month in (1, 2, 3)}


def create_shop(root: Path) -> Path:
    for name, text in (COMMITTED | IGNORED).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git = [
        "git",
        "-c",
        "user.name=Demo",
        "-c",
        "user.email=demo@example.com",
        "-c",
        "init.defaultBranch=main",
    ]
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Open the shop"]):
        subprocess.run([*git, *step], cwd=root, check=True, capture_output=True)
    return root
