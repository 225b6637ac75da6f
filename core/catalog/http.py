"""HTTP clients that share one TLS context, since loading the certificates blocks for tens of milliseconds."""

from __future__ import annotations

from functools import cache
from typing import Any

import httpx2

tls_context = cache(httpx2.create_ssl_context)


def http_client(*arguments: Any, **options: Any) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(*arguments, verify=tls_context(), **options)
