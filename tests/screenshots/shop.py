"""The small project in the pictures, and what the scripted model does in it."""

from tests.support.fake_api import Reply, call
from tests.support.git import commit, git

CART = '''"""A shopping cart and its totals."""

from dataclasses import dataclass, field

from shop.tax import rate_for


@dataclass
class Line:
    name: str
    price: float
    quantity: int = 1


@dataclass
class Cart:
    country: str
    lines: list[Line] = field(default_factory=list)

    def add(self, name, price, quantity=1):
        self.lines.append(Line(name, price, quantity))

    def subtotal(self):
        amounts = (x.price * x.quantity for x in self.lines)
        return sum(round(amount, 2) for amount in amounts)

    def remove(self, name):
        self.lines = [x for x in self.lines if x.name != name]

    def is_empty(self):
        return not self.lines

    def total(self):
        rate = rate_for(self.country)
        return round(self.subtotal() * (1 + rate), 2)
'''
MONEY = '''"""Amounts of money."""

from decimal import ROUND_HALF_UP, Decimal

CENT = Decimal("0.01")


def to_cents(amount):
    exact = Decimal(str(amount))
    return float(exact.quantize(CENT, ROUND_HALF_UP))
'''
TEST = """from shop.cart import Cart


def test_total():
    cart = Cart("FR")
    cart.add("tea", 10.003)
    assert cart.total() == round(12.004, 2)
"""
FILES = {
    "README.md": "# shop\n",
    ".gitignore": "build/\n__pycache__/\n.pytest_cache/\n",
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/tax.py": 'def rate_for(country):\n    return round({"FR": 20, "DE": 19}[country] / 100, 4)\n',
    "shop/invoice.py": 'def line(name, amount):\n    return f"{name}: {round(amount, 2)}"\n',
    "tests/test_cart.py": TEST,
    "exports/2025.csv": "order,total\n" + "1041,12.00\n" * 900,
}
UNCOMMITTED = {
    "exports/2026-draft.csv": "order,total\n" + "2210,48.10\n" * 4200,
    "exports/notes.txt": "Ask about the March refunds.\n",
    "build/shop.zip": "x" * 310_000,
}

REQUEST = "Totals are sometimes a cent off. Find out why and fix it."
DIAGNOSIS = """\
The cents drift for two reasons:

1. `subtotal` rounds **each line** before adding, so the errors pile up.
2. `round` works on binary floats and sends halves to the even digit:

```python
>>> round(2.675, 2)
2.67
```

I'll round once, at the end, with `Decimal`."""


def _edit(old, new):
    return call("Edit", file_path="shop/cart.py", old_string=old, new_string=new)


FIX = [
    Reply(content, usage={"input_tokens": tokens, "output_tokens": 240})
    for tokens, content in (
        (
            3100,
            [
                "I'll look at where amounts are rounded.",
                call("Grep", pattern=r"round\(", output_mode="content"),
            ],
        ),
        (3900, [call("Read", file_path="shop/cart.py"), call("Read", file_path="shop/tax.py")]),
        (
            6200,
            [
                DIAGNOSIS,
                _edit("from shop.tax", "from shop.money import to_cents\nfrom shop.tax"),
                _edit("sum(round(amount, 2) for amount in amounts)", "sum(amounts)"),
                _edit("round(self.subtotal() * (1 + rate), 2)", "to_cents(self.subtotal() * (1 + rate))"),
                call("Write", file_path="shop/money.py", content=MONEY),
            ],
        ),
        (7000, call("Bash", command="python -m pytest -q")),
        (7400, "Totals are now rounded once, half up, in `to_cents`."),
    )
]
CLEAN_UP = [
    Reply(call("Bash", command="git status --short && rm -rf build exports"), usage={"input_tokens": 7700}),
    "I left them in place.",
]
PLAN = """\
# Prices in several currencies

1. Add `Money(amount, currency)` to **shop/money.py**, on `Decimal`.
2. Give `Cart` one currency, and refuse a line in another.
3. Print the currency's sign in **shop/invoice.py**.
4. Test a cart in yen, which has no cents.

Saved carts have no currency, so they are read as euros."""
CURRENCIES = {
    "question": "May one cart mix currencies?",
    "options": [
        {"label": "One currency a cart", "description": "No exchange rates are needed"},
        {"label": "Mixed, converted at checkout", "description": "Needs a source of rates"},
    ],
}
PLANNING = [
    [call("Grep", pattern="price"), call("ToolSearch", query="select:AskUserQuestion,ExitPlanMode")],
    [call("Read", file_path="shop/cart.py"), call("Read", file_path="shop/invoice.py")],
    call("AskUserQuestion", questions=[CURRENCIES]),
    call("ExitPlanMode", plan=PLAN),
]


def make(root):
    root.mkdir()
    git(root, "init", "-q", "-b", "main")
    _write(root, FILES)
    commit(root)
    _write(root, UNCOMMITTED)
    return root


def _write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
