from zino_common import api, ops
from zino_common.service.skeleton import serve
from zino_common.wire.peer import Request

from .runner import Runner

runner = Runner()


async def parse(request: Request, kind: str) -> ops.Parsed:
    from .parsing import confined

    return await confined.parse(request, kind)


serve(
    "exc",
    {
        ops.CONFIGURE: runner.configure,
        ops.HEALTH: runner.health,
        ops.CATALOGUE: runner.catalogue,
        ops.NAMED_GRANTS: runner.named_grants,
        ops.EXECUTE: runner.execute,
        ops.DELIVER: runner.deliver,
        ops.EXTEND: runner.extend,
        ops.CHECK_TOOLS: runner.check,
        ops.END_TURN: runner.end_turn,
        ops.PARSE_DOCUMENT: parse,
        ops.UPLOAD: runner.workspace_ops.upload,
        api.BUNDLE_CHECK: runner.check_bundles,
        api.FILE_LIST: runner.workspace_ops.list_files,
        api.FILE_GET: runner.workspace_ops.get_file,
        api.MCP_LIST: runner.list_mcp,
        api.MCP_APPROVE: runner.approve_mcp,
        api.DIFF: runner.workspace_ops.diff,
        api.UNDO: runner.workspace_ops.undo,
        api.RENAME: runner.rename_channel,
        api.CHANNEL_DELETE: runner.delete_channel,
        api.PROJECT_RENAME: runner.workspace_ops.rename_project,
        api.PROJECT_DELETE: runner.workspace_ops.delete_project,
        ops.SWEEP_FILES: runner.workspace_ops.sweep,
        ops.COPY_WORKSPACE: runner.workspace_ops.fork,
    },
)
