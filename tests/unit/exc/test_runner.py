import asyncio
import logging
from types import SimpleNamespace

import pytest

from zino_common import files, ops
from zino_common.wire.operation import Nothing
from zino_exc.runner import Runner


@pytest.fixture
def runner():
    factory = logging.getLogRecordFactory()
    yield Runner()
    logging.setLogRecordFactory(factory)


@pytest.mark.parametrize("has_server", [False, True])
def test_the_catalogue_may_be_cached_unless_an_mcp_server_can_change_it(
    runner, tmp_path, has_server
):
    if has_server:
        (tmp_path / "mcp").mkdir()
        (tmp_path / "mcp/down.yaml").write_text('command: ["false"]')

    async def catalogue():
        settings = ops.Configuration(str(tmp_path / "exc"), [str(files.shipped()), str(tmp_path)])
        request = SimpleNamespace(ticket_if_any=None)
        await runner.configure(request, settings)
        return await runner.catalogue(request, Nothing())

    found = asyncio.run(catalogue())
    assert "bash" in [tool.name for tool in found.tools]
    assert found.lasting != has_server
