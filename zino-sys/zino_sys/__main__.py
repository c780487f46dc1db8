from functools import partial

import zino_common.service.without_tls  # noqa: F401
from zino_common import api, ops
from zino_common.service.skeleton import serve

from . import listings
from .builder import Builder
from .library import Library

library = Library()
builder = Builder(library)
serve(
    "sys",
    {
        ops.CONFIGURE: builder.configure,
        ops.BUILD_SYSTEM: builder.build,
        ops.FIND_ROLE: library.find,
        ops.EXECUTE: partial(listings.find_skill, library),
        api.ROLE_LIST: library.listing,
    },
)
